#include "ir/formats/foreign.h"

#include <string.h>

#include "ir/core/shadowing.h"
#include "ir/formats/onnx/onnx.h"
#include "ir/formats/paddle/paddle.h"

bool format_reserves(SourceFormat format, const char *type) {
    return format == SOURCE_PADDLE ? paddle_reserves(type) : onnx_reserves(type);
}

const char *foreign_type(const ForeignOp *op) { return op->type; }
int foreign_operand_count(const ForeignOp *op) { return op->operands.count; }
int foreign_result_count(const ForeignOp *op) { return op->results.count; }

/* ---- Slots ---- */

static bool is_chosen(const char *name, int index, const char *slot, int position) {
    return name && slot ? strcmp(name, slot) == 0 : index == position;
}

static const char *slot_label(const ForeignOp *op, const char *slot, int position) {
    return slot ? slot : arena_printf(op->arena, "%d", position);
}

Values foreign_operands(ForeignOp *op, const char *slot, int position) {
    for (int i = 0; i < op->operands.count; i++) {
        ForeignOperand *operand = &op->operands.items[i];
        if (!is_chosen(operand->slot, i, slot, position)) continue;
        operand->is_read = true;
        return operand->values;
    }
    return NO_VALUES;
}

Value *foreign_operand(ForeignOp *op, const char *slot, int position) {
    Values values = foreign_operands(op, slot, position);
    if (values.count == 1) return values.at[0];
    return ir_error(op->b, "expected one tensor as its operand %s, found %d",
                    slot_label(op, slot, position), values.count);
}

void foreign_set_result(ForeignOp *op, const char *slot, int position, Value *value) {
    for (int i = 0; value && i < op->results.count; i++) {
        ForeignResult *result = &op->results.items[i];
        if (!is_chosen(result->slot, i, slot, position) || result->values.count == result->count)
            continue;
        VEC_PUSH(op->arena, &result->values, value);
        return;
    }
    ir_error(op->b, "there is no %s for its result %s", value ? "variable" : "value",
             slot_label(op, slot, position));
}

/* ---- Attributes ---- */

ForeignAttr foreign_attr(const SourceAttr *attr) {
    return (ForeignAttr){attr->name, attr->kind == SOURCE_NUMBERS ? &attr->numbers : NULL,
                         attr->kind == SOURCE_TEXT ? attr->text : NULL};
}

static const ForeignAttr *read_attr(ForeignOp *op, const char *name) {
    for (int i = 0; i < op->attrs.count; i++) {
        if (strcmp(op->attrs.items[i].name, name) != 0) continue;
        op->attrs.items[i].is_read = true;
        return &op->attrs.items[i];
    }
    return NULL;
}

bool foreign_has_attr(ForeignOp *op, const char *name) { return read_attr(op, name) != NULL; }

Tensor foreign_numbers(ForeignOp *op, const char *name) {
    const ForeignAttr *attr = read_attr(op, name);
    if (attr && attr->numbers) return *attr->numbers;
    if (attr) ir_error(op->b, "expected numbers in the attribute %s", name);
    return (Tensor){I64, INTS(0), NEW(op->arena, int64_t)};
}

/* NULL if the attribute is absent or wrong. */
static const Tensor *one_number(ForeignOp *op, const char *name) {
    const ForeignAttr *attr = read_attr(op, name);
    if (attr && attr->numbers && tensor_count(attr->numbers) == 1) return attr->numbers;
    if (attr) ir_error(op->b, "expected one number in the attribute %s", name);
    return NULL;
}

static int64_t integer_at(ForeignOp *op, const char *name, const Tensor *numbers, int position) {
    int64_t integer = tensor_get_int(numbers, position);
    if ((double)integer != tensor_get_float(numbers, position))
        ir_error(op->b, "expected an integer in the attribute %s, found %g", name,
                 tensor_get_float(numbers, position));
    return integer;
}

int64_t foreign_int(ForeignOp *op, const char *name, int64_t fallback) {
    const Tensor *number = one_number(op, name);
    return number ? integer_at(op, name, number, 0) : fallback;
}

double foreign_float(ForeignOp *op, const char *name, double fallback) {
    const Tensor *number = one_number(op, name);
    return number ? tensor_get_float(number, 0) : fallback;
}

const char *foreign_string(ForeignOp *op, const char *name, const char *fallback) {
    const ForeignAttr *attr = read_attr(op, name);
    if (attr && !attr->text) ir_error(op->b, "expected a string in the attribute %s", name);
    return attr && attr->text ? attr->text : fallback;
}

DType foreign_dtype(ForeignOp *op, const char *name, DType fallback) {
    if (!one_number(op, name)) return fallback;
    int64_t code = foreign_int(op, name, 0);
    if (op->dtype_with_code(code) != DTYPE_COUNT) return op->dtype_with_code(code);
    ir_error(op->b, "unsupported element type %lld in the attribute %s", (long long)code, name);
    return fallback;
}

Ints foreign_ints(ForeignOp *op, const char *name) {
    Tensor numbers = foreign_numbers(op, name);
    if (tensor_count(&numbers) > MAX_RANK) {
        ir_error(op->b, "expected at most %d items in the attribute %s, found %lld", MAX_RANK, name,
                 (long long)tensor_count(&numbers));
        return (Ints){0};
    }
    Ints list = {(int)tensor_count(&numbers)};
    for (int i = 0; i < list.count; i++) list.at[i] = integer_at(op, name, &numbers, i);
    return list;
}

/* ---- The default import ---- */

static Attr convert_attr(ForeignOp *op, const AttrDef *def) {
    const char *name = def->name;
    switch (def->kind) {
    case ATTR_INT: return attr_int(name, foreign_int(op, name, 0));
    case ATTR_FLOAT: return attr_float(name, foreign_float(op, name, 0));
    case ATTR_BOOL: return attr_bool(name, foreign_int(op, name, 0) != 0);
    case ATTR_STRING: return attr_string(name, foreign_string(op, name, ""));
    case ATTR_DTYPE: return attr_dtype(name, foreign_dtype(op, name, F32));
    case ATTR_INTS: return attr_ints(name, foreign_ints(op, name));
    case ATTR_DIMS: return attr_dims(name, dims_of(foreign_ints(op, name)));
    default: return attr_tensor(name, foreign_numbers(op, name));
    }
}

void import_by_name(Builder *b, ForeignOp *op) {
    VEC(Value *) operands = {0};
    for (int i = 0; i < op->operands.count; i++) {
        Values slot = foreign_operands(op, NULL, i);
        /* An empty slot keeps its place, so that no later operand is taken for it. */
        if (slot.count == 0) VEC_PUSH(op->arena, &operands, NULL);
        for (int k = 0; k < slot.count; k++) VEC_PUSH(op->arena, &operands, slot.at[k]);
    }
    const OpDef *def = outer_op_set_find(program_ops(builder_program(b)), op->type);
    VEC(Attr) attrs = {0};
    for (const AttrDef *attr = def->attrs; attr && attr->name; attr++)
        if (attr->use != ATTR_ANNOTATION && foreign_has_attr(op, attr->name))
            VEC_PUSH(op->arena, &attrs, convert_attr(op, attr));
    const Op *made = ir_create(b, def->name, (Values){operands.items, operands.count},
                               (Attrs){attrs.items, attrs.count}, NULL);

    int given = 0;
    for (int i = 0; i < op->results.count; i++)
        for (int k = 0; k < op->results.items[i].count && given <= def->extra_results; k++)
            foreign_set_result(op, NULL, i, ir_result(b, made, given++));
    if (given <= def->extra_results)
        ir_error(b, "expected variables for %d results, found %d", 1 + def->extra_results, given);
}
