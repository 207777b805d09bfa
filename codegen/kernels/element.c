/* Computing one element, or one span of them, of any value in a kernel. */
#include "codegen/kernels/kernel.h"

/* An axis whose index is this simple keeps it, since it may well be the contiguous one. */
enum { LIGHT_INDEX = 4 };

static Inst *constant_element(KernelBuilder *k, const Tensor *tensor, Dims index) {
    DType dtype = register_dtype(tensor->dtype);
    Dim offset = dims_flatten(index, dims_of(tensor->shape));
    if (tensor_count(tensor) == 1 && dtype_is_float(dtype))
        return loop_number(k->f, dtype, tensor_get_float(tensor, 0));
    if (tensor_count(tensor) == 1) return loop_int(k->f, dtype, tensor_get_int(tensor, 0));
    Inst *table = loop_table(k->f, tensor->data, (int64_t)tensor_bytes(tensor));
    return kernel_load(k, (Place){table, tensor->dtype, offset, dim_of(tensor_count(tensor))});
}

static Inst *source_element(KernelBuilder *k, const Op *op, Dims index) {
    LoopFunction *f = k->f;
    if (op_is(op, "iota")) return loop_index(f, index.at[op_int(op, "axis")]);
    if (op_is(op, "constant")) return constant_element(k, value_constant(op_result(op, 0)), index);
    Dims values = op_dims(op, "values");
    Inst *element = loop_int(f, I64, 0);
    for (int i = 0; i < values.count; i++) {
        Inst *earlier = loop_less(f, index.at[0], dim_of(i));
        element = loop_select(f, earlier, element, loop_index(f, values.at[i]));
    }
    return element;
}

/* Lanes are looked at one by one only when some check has failed. */
static void emit_check(KernelBuilder *k, const Op *op, Inst *x, Inst *ok) {
    LoopFunction *f = k->f;
    const char *origin = origin_string(f->arena, op_origin(op));
    const char *message =
        arena_printf(f->arena, "%s%s%s", origin, *origin ? ": " : "", op_string(op, "message"));
    int number = manifest_add_check(f->arena, k->manifest, message);

    Inst *failed = k->span.mask ? loop_and(f, k->span.mask, loop_not(f, ok)) : loop_not(f, ok);
    Inst *any = failed;
    for (int half = any->lanes / 2; half; half /= 2) {
        Inst *low = loop_part(f, any, 0, half);
        any = loop_binary(f, SCALAR_OR, low, loop_part(f, any, half, half));
    }
    WHEN (f, any) {
        Inst *all = loop_cast(f, x, I64), *found = loop_part(f, all, failed->lanes - 1, 1);
        for (int lane = failed->lanes - 2; lane >= 0; lane--) {
            Inst *here = loop_part(f, failed, lane, 1);
            found = loop_select(f, here, loop_part(f, all, lane, 1), found);
        }
        loop_call(f, "pgc_check_failed", (Inst *[]){k->context, loop_int(f, I64, number), found},
                  3);
    }
}

static Inst *elementwise_element(KernelBuilder *k, const Op *op, Dims index) {
    Inst *operands[3] = {0};
    for (int i = 0; i < op_operand_count(op); i++) {
        const Value *operand = op_operand(op, i);
        operands[i] = kernel_pull(k, operand, dims_broadcast_index(index, value_shape(operand)));
    }
    if (op_def(op)->scalar != SCALAR_CHECK)
        return emit_scalar(k->f, op_def(op)->scalar, operands, value_dtype(op_result(op, 0)));
    emit_check(k, op, operands[0], operands[1]);
    return operands[0];
}

/* Clamped, because a name is taken to lie in its range even in lanes that are masked off. */
Dim name_index(LoopFunction *f, Inst *index, Dim size) {
    index = emit_combine(f, SCALAR_MIN, index, loop_index(f, dim_plus(size, -1)));
    return loop_name(f, emit_combine(f, SCALAR_MAX, index, loop_int(f, I64, 0)), size);
}

static Inst *view_element(KernelBuilder *k, const Op *op, Dims index) {
    bool intricate = index_is_intricate(index);
    for (int i = 0; intricate && i < index.count; i++)
        if (loop_dim_weight(index.at[i]) > LIGHT_INDEX)
            index.at[i] =
                name_index(k->f, loop_index(k->f, index.at[i]), value_dim(op_result(op, 0), i));
    return kernel_pull(k, op_operand(op, 0), op_def(op)->index(op, index));
}

static Inst *gather_element(KernelBuilder *k, const Op *op, Dims index) {
    LoopFunction *f = k->f;
    const Value *x = op_operand(op, 0), *indices = op_operand(op, 1);
    int axis = (int)op_int(op, "axis"), end = axis + value_rank(indices);
    Inst *chosen = loop_cast(f, kernel_pull(k, indices, dims_slice(index, axis, end)), I64);
    Dims front =
        dims_join(dims_slice(index, 0, axis), DIMS(name_index(f, chosen, value_dim(x, axis))));
    return kernel_pull(k, x, dims_join(front, dims_slice(index, end, index.count)));
}

/* The operand is read under a branch for what the lanes share, and a mask for the rest. */
static Inst *pad_element(KernelBuilder *k, const Op *op, Dims index) {
    LoopFunction *f = k->f;
    const Value *x = op_operand(op, 0);
    Dims low = op_dims(op, "low"), high = op_dims(op, "high");
    Inst *fill = kernel_pull(k, op_operand(op, 1), (Dims){0});
    if (dim_is(dims_product(value_shape(x)), 0)) return fill;
    Inst *branch = loop_int(f, BOOL, true), *mask = branch;
    for (int i = 0; i < index.count; i++) {
        if (dim_is(low.at[i], 0) && dim_is(high.at[i], 0)) continue;
        index.at[i] = dim_sub(index.at[i], low.at[i]);
        Inst *inside = loop_inside(f, index.at[i], value_dim(x, i));
        Inst **condition = inside->lanes > 1 ? &mask : &branch;
        *condition = loop_and(f, *condition, inside);
    }
    Inst *result = loop_variable(f, fill, k->span.lanes);
    WHEN (f, branch) {
        Span outer = k->span;
        KnownElements outer_known = k->known;
        k->known = (KnownElements){0}; /* what is read under a mask holds only under it */
        if (!inst_is_true(mask)) {
            k->span.mask = outer.mask ? loop_and(f, outer.mask, mask) : mask;
            k->span.may_be_off = true;
        }
        loop_set(f, result, loop_select(f, mask, kernel_pull(k, x, index), fill));
        k->span = outer;
        k->known = outer_known;
    }
    return loop_get(f, result);
}

static KnownElement *anchor_slot(KernelBuilder *k, const Value *value) {
    for (int i = 0; i < k->anchors.count; i++)
        if (k->anchors.items[i].value == value) return &k->anchors.items[i];
    VEC_PUSH(k->f->arena, &k->anchors, (KnownElement){value});
    return &k->anchors.items[k->anchors.count - 1];
}

void kernel_set_anchor(KernelBuilder *k, const Op *anchor, Inst *element) {
    const Value *result = op_result(anchor, 0);
    anchor_slot(k, result)->element = round_to(k->f, element, value_dtype(result));
}

static Inst *compute(KernelBuilder *k, const Value *value, Dims index) {
    const Op *op = value_op(value);
    Place place;
    if (kernel_locate(k, value, index, &place)) return kernel_load(k, place);
    if (op_can_anchor(op)) return anchor_slot(k, value)->element;
    if (op_class(op) == CLASS_SOURCE) return source_element(k, op, index);
    if (op_class(op) == CLASS_ELEMENTWISE) return elementwise_element(k, op, index);
    if (op_class(op) == CLASS_VIEW) return view_element(k, op, index);
    return op_is(op, "pad") ? pad_element(k, op, index) : gather_element(k, op, index);
}

Inst *kernel_pull(KernelBuilder *k, const Value *value, Dims index) {
    for (const KnownElement *known = k->known.items;
         known && known < k->known.items + k->known.count; known++)
        if (known->value == value && dims_equal(known->index, index)) return known->element;
    Inst *element = compute(k, value, index);
    VEC_PUSH(k->f->arena, &k->known, (KnownElement){value, index, element});
    return element;
}

Inst *kernel_element(KernelBuilder *k, const Value *value, Dims index) {
    k->known.count = 0;
    return kernel_pull(k, value, index);
}

const Value *kernel_result(const KernelBuilder *k, int number) {
    return op_operand(block_last(op_body(k->fused)), number);
}

/* A result with an element for each row may have its axes of size 1 elsewhere than a reduction. */
static Dims result_index(const KernelBuilder *k, int number, Dims index) {
    Dims shape = value_shape(kernel_result(k, number));
    Dims rows = k->anchor ? value_shape(op_result(k->anchor, 0)) : shape;
    if (dims_equal(shape, rows) || !dims_are_alike(shape, rows)) return index;
    Dims own = dims_repeat(shape.count, dim_of(0));
    for (int axis = 0, from = 0; axis < shape.count; axis++) {
        if (dim_is(shape.at[axis], 1)) continue;
        while (dim_is(rows.at[from], 1)) from++;
        own.at[axis] = index.at[from++];
    }
    return own;
}

void kernel_store_results(KernelBuilder *k, Ints numbers, Dims index) {
    Inst *elements[MOST_KERNEL_RESULTS];
    for (int i = 0; i < numbers.count; i++) {
        int number = (int)numbers.at[i];
        elements[i] = kernel_pull(k, kernel_result(k, number), result_index(k, number, index));
    }
    for (int i = 0; i < numbers.count; i++) {
        int number = (int)numbers.at[i];
        kernel_store_result(k, number, result_index(k, number, index), elements[i]);
    }
}

void kernel_finish(KernelBuilder *k, Dims index, Inst *anchor_element) {
    if (anchor_element) kernel_set_anchor(k, k->anchor, anchor_element);
    k->known.count = 0;
    kernel_store_results(k, ints_range(0, op_result_count(k->fused)), index);
}

void kernel_store_part(KernelBuilder *k, const Value *part, Dims corner, Dims index) {
    Inst *element = kernel_element(k, part, index);
    for (int i = 0; i < index.count; i++) index.at[i] = dim_add(index.at[i], corner.at[i]);
    kernel_store_result(k, 0, index, element);
}
