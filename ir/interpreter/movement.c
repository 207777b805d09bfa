/* The ops that make or move elements without computing with them. */
#include <string.h>

#include "ir/interpreter/evaluate.h"

/* Fills the result from the elements of `source` that `layout` names. */
static bool read_view(const Evaluation *e, const Tensor *source, Layout layout) {
    Ints shape = e->result->shape;
    copy_elements(e->result, source, nest_over(shape, LAYOUTS(layout_dense(shape), layout)));
    return true;
}

/* Copies all of `part` into the result, with its first element at `corner`. */
static void write_part(const Evaluation *e, const Tensor *part, Ints corner) {
    Layout layout = layout_dense(e->result->shape);
    for (int axis = 0; axis < corner.count; axis++)
        layout.offset += corner.at[axis] * layout.strides[axis];
    copy_elements(e->result, part,
                  nest_over(part->shape, LAYOUTS(layout, layout_dense(part->shape))));
}

bool evaluate_constant(const Evaluation *e) {
    const Tensor *constant = value_constant(op_result(e->op, 0));
    if (!constant || !constant->data) return evaluation_error(e, "its value is not known");
    copy_tensor(e->result, constant);
    return true;
}

bool evaluate_dims_op(const Evaluation *e) {
    Ints values = evaluate_dims(e, op_dims(e->op, "values"));
    if (ints_find(values, INT64_MIN) >= 0) return evaluation_error(e, "a size overflows");
    copy_tensor(e->result, &(Tensor){I64, e->result->shape, values.at});
    return true;
}

bool evaluate_iota(const Evaluation *e) {
    Ints shape = e->result->shape;
    Layout index = {0};
    index.strides[op_int(e->op, "axis")] = 1;
    int64_t *out = e->result->data;
    Nest nest = nest_over(shape, LAYOUTS(layout_dense(shape), index));
    while (nest_next(&nest))
        for (int64_t i = 0; i < nest.length; i++)
            out[nest.at[0] + i * nest.step[0]] = nest.at[1] + i * nest.step[1];
    return true;
}

bool evaluate_reshape(const Evaluation *e) {
    copy_tensor(e->result, &e->operands[0]);
    return true;
}

bool evaluate_transpose(const Evaluation *e) {
    Ints perm = op_ints(e->op, "perm");
    Layout dense = layout_dense(e->operands[0].shape), layout = {0};
    for (int axis = 0; axis < perm.count; axis++)
        layout.strides[axis] = dense.strides[perm.at[axis]];
    return read_view(e, &e->operands[0], layout);
}

bool evaluate_broadcast(const Evaluation *e) {
    const Tensor *x = &e->operands[0];
    return read_view(e, x, layout_broadcast(x->shape, e->result->shape.count));
}

bool evaluate_slice(const Evaluation *e) {
    Ints starts = evaluate_dims(e, op_dims(e->op, "starts")), steps = op_ints(e->op, "steps");
    Layout layout = layout_dense(e->operands[0].shape);
    for (int axis = 0; axis < starts.count; axis++) {
        layout.offset += starts.at[axis] * layout.strides[axis];
        /* A step that is never taken may be large enough to overflow. */
        if (steps.count && e->result->shape.at[axis] > 1) layout.strides[axis] *= steps.at[axis];
    }
    return read_view(e, &e->operands[0], layout);
}

bool evaluate_unfold(const Evaluation *e) {
    int axis = (int)op_int(e->op, "axis");
    Layout dense = layout_dense(e->operands[0].shape), layout = dense;
    for (int i = axis + 1; i < e->result->shape.count; i++)
        layout.strides[i] = dense.strides[i - 1];
    layout.strides[axis] *= op_int(e->op, "stride");
    layout.strides[axis + 1] *= op_int(e->op, "dilation");
    return read_view(e, &e->operands[0], layout);
}

bool evaluate_unpack(const Evaluation *e) {
    const Tensor *panels = &e->operands[0];
    int axis = (int)op_int(e->op, "axis"), last = panels->shape.count - 1;
    int64_t size = e->result->shape.at[axis], width = panels->shape.at[last];
    Layout packed = layout_dense(panels->shape), from = {0}, to = layout_dense(e->result->shape);
    for (int i = 0; i < last; i++)
        from.strides[i] = packed.strides[i == axis ? last : i < axis ? i + 1 : i];

    Ints part = e->result->shape;
    for (int64_t first = 0; first < size; first += width) {
        part.at[axis] = size - first < width ? size - first : width;
        from.offset = first / width * packed.strides[0];
        to.offset = first * to.strides[axis];
        copy_elements(e->result, panels, nest_over(part, LAYOUTS(to, from)));
    }
    return true;
}

bool evaluate_pad(const Evaluation *e) {
    fill_tensor(e->result, &e->operands[1]);
    write_part(e, &e->operands[0], evaluate_dims(e, op_dims(e->op, "low")));
    return true;
}

bool evaluate_concat(const Evaluation *e) {
    int axis = (int)op_int(e->op, "axis");
    Ints corner = ints_repeat(e->result->shape.count, 0);
    for (int i = 0; i < op_operand_count(e->op); i++) {
        write_part(e, &e->operands[i], corner);
        corner.at[axis] += e->operands[i].shape.at[axis];
    }
    return true;
}

bool evaluate_gather(const Evaluation *e) {
    const Tensor *x = &e->operands[0], *indices = &e->operands[1];
    int axis = (int)op_int(e->op, "axis");
    int64_t size = x->shape.at[axis], count = tensor_count(indices);
    if (size == 0) return evaluation_error(e, "cannot gather from an empty axis");

    int64_t inner = layout_dense(x->shape).strides[axis], outer = tensor_count(x) / (size * inner);
    size_t bytes = (size_t)(inner * dtype_size(x->dtype));
    char *out = e->result->data;
    for (int64_t block = 0; block < outer; block++) {
        for (int64_t i = 0; i < count; i++, out += bytes) {
            int64_t index = tensor_get_int(indices, i);
            index = index < 0 ? 0 : index < size ? index : size - 1;
            memcpy(out, (const char *)x->data + (size_t)(block * size + index) * bytes, bytes);
        }
    }
    return true;
}
