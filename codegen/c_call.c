/* A call lies in memory as the KernelCall, its tensors, and the values of attributes that are
 * sizes. Positions count words. */
#include "codegen/c_call.h"

#include <string.h>

#include "ir/core/kernel_attrs.h"

typedef struct CallWriter {
    LoopFunction *f;
    Inst *call;
    int next_tensor, next_size;
} CallWriter;

static int end_of_tensors(const Op *op) {
    int tensors = op_operand_count(op) + op_result_count(op) + op_attr_count(op);
    return WORDS(KernelCall) + tensors * WORDS(KernelTensor);
}

bool op_runs_as_c(const Op *op, const Target *target) {
    return op_class(op) == CLASS_C_KERNEL && !(target->gpu_arch && op_is(op, "gather_grad"));
}

int launch_buffer_count(const Op *op) { return op_operand_count(op) + op_result_count(op); }

const Value *launch_buffer(const Op *op, int index) {
    int operands = op_operand_count(op);
    return index < operands ? op_operand(op, index) : op_result(op, index - operands);
}

int launch_words(const Op *op, const Target *target) {
    if (!op_runs_as_c(op, target)) return launch_buffer_count(op);
    return end_of_tensors(op) + op_attr_count(op) * MAX_RANK;
}

int launch_buffer_word(const Op *op, const Target *target, int index) {
    if (!op_runs_as_c(op, target)) return index;
    return WORDS(KernelCall) + index * WORDS(KernelTensor) + FIELD(KernelTensor, data);
}

static void put(const CallWriter *w, int position, Inst *value) {
    loop_store_item(w->f, w->call, position, value);
}

static void put_size(const CallWriter *w, int position, Dim value) {
    put(w, position, loop_index(w->f, value));
}

static Inst *address_of(const CallWriter *w, int position) {
    return loop_address(w->f, w->call, I64, dim_of(position));
}

static Inst *table_of(const CallWriter *w, const void *data, size_t size) {
    return loop_table(w->f, data, (int64_t)size);
}

static void add_tensor(CallWriter *w, Inst *data, Type type, const char *name) {
    int at = w->next_tensor;
    w->next_tensor += WORDS(KernelTensor);
    if (data) put(w, at + FIELD(KernelTensor, data), data);
    put_size(w, at + FIELD(KernelTensor, dtype), dim_of(type.dtype));
    put_size(w, at + FIELD(KernelTensor, rank), dim_of(type.shape.count));
    put_size(w, at + FIELD(KernelTensor, count), dims_product(type.shape));
    for (int axis = 0; axis < MAX_RANK; axis++)
        put_size(w, at + FIELD(KernelTensor, shape) + axis,
                 axis < type.shape.count ? type.shape.at[axis] : dim_of(0));
    put(w, at + FIELD(KernelTensor, name),
        name ? table_of(w, name, strlen(name) + 1) : loop_int(w->f, I64, 0));
}

static void add_attr(CallWriter *w, const Attr *attr) {
    if (attr->kind == ATTR_DIMS) {
        add_tensor(w, address_of(w, w->next_size), (Type){I64, DIMS(dim_of(attr->dims.count))},
                   attr->name);
        for (int i = 0; i < attr->dims.count; i++) put_size(w, w->next_size++, attr->dims.at[i]);
        return;
    }
    Tensor tensor = attr_as_tensor(w->f->arena, attr);
    add_tensor(w, table_of(w, tensor.data, tensor_bytes(&tensor)), tensor_type(&tensor),
               attr->name);
}

void emit_c_call(LoopFunction *f, const Op *op, Inst *call) {
    CallWriter w = {f, call, WORDS(KernelCall), end_of_tensors(op)};
    put(&w, FIELD(KernelCall, operands), address_of(&w, w.next_tensor));
    put_size(&w, FIELD(KernelCall, operand_count), dim_of(op_operand_count(op)));
    for (int i = 0; i < op_operand_count(op); i++)
        add_tensor(&w, NULL, value_type(op_operand(op, i)), NULL);

    put(&w, FIELD(KernelCall, results), address_of(&w, w.next_tensor));
    put_size(&w, FIELD(KernelCall, result_count), dim_of(op_result_count(op)));
    for (int i = 0; i < op_result_count(op); i++)
        add_tensor(&w, NULL, value_type(op_result(op, i)), NULL);

    put(&w, FIELD(KernelCall, attrs), address_of(&w, w.next_tensor));
    int attr_count = 0;
    for (int i = 0; i < op_attr_count(op); i++) {
        if (!attr_reaches_kernel(op_attr_at(op, i))) continue;
        add_attr(&w, op_attr_at(op, i));
        attr_count++;
    }
    put_size(&w, FIELD(KernelCall, attr_count), dim_of(attr_count));
}
