/* The gradients of `scan` and `scatter`, and the C kernels that they and `gather` need. */
#include <string.h>

#include "ir/ops/accumulate.h"
#include "ir/ops/gradients.h"

/* ---- gather_grad ---- */

/* clang-format off */
C_KERNEL(gather_grad,
    static void add_singles(float *restrict sum, const float *restrict row, int64_t count) {
        /* A whole number of vectors comes first: a compiler at -O2 vectorises no other loop. */
        int64_t whole = count & -8;
        for (int64_t i = 0; i < whole; i++) sum[i] += row[i];
        for (int64_t i = whole; i < count; i++) sum[i] += row[i];
    }

    static void add_doubles(double *sum, const double *row, int64_t count) {
        for (int64_t i = 0; i < count; i++) sum[i] += row[i];
    }

    static const char *gather_grad(const KernelCall *call) {
        const KernelTensor *dy = &call->operands[0], *indices = &call->operands[1];
        const KernelTensor *dx = &call->results[0];
        if (dx->count == 0) return NULL;
        memset(dx->data, 0, (size_t)dx->count * (dx->dtype == F32 ? 4 : 8));
        int64_t axis = kernel_int(call, "axis"), size = dx->shape[axis], width = 1, from = 0;
        for (int64_t i = axis + 1; i < dx->rank; i++) width *= dx->shape[i];
        for (int64_t first = 0; first < dx->count; first += size * width) {
            for (int64_t i = 0; i < indices->count; i++, from += width) {
                int64_t row = ((const int64_t *)indices->data)[i];
                int64_t to = first + ((row < 0 ? 0 : row < size ? row : size - 1) * width);
                if (dx->dtype == F32)
                    add_singles((float *)dx->data + to, (const float *)dy->data + from, width);
                else
                    add_doubles((double *)dx->data + to, (const double *)dy->data + from, width);
            }
        }
        return NULL;
    }
);
/* clang-format on */

static void infer_gather_grad(Builder *b, const Op *op, Type *results) {
    const Value *dy = op_operand(op, 0), *indices = op_operand(op, 1);
    Dims shape = value_shape(dy), size = op_dims(op, "size");
    if ((value_dtype(dy) != F32 && value_dtype(dy) != F64) || value_dtype(indices) != I64 ||
        value_rank(indices) > shape.count) {
        ir_error(b, "gather_grad: expected f32 or f64 for each of some i64, found %s and %s",
                 ir_type_name(b, dy), ir_type_name(b, indices));
        return;
    }
    if (!expect_axis(b, op, op_int(op, "axis"), shape.count - value_rank(indices) + 1) ||
        !expect_length(b, op, "size", size.count, 1))
        return;
    int axis = (int)op_int(op, "axis"), end = axis + value_rank(indices);
    for (int i = axis; i < end; i++) unify_sizes(b, value_dim(indices, i - axis), shape.at[i], i);
    Dims front = dims_join(dims_slice(shape, 0, axis), size);
    results[0] = (Type){value_dtype(dy), dims_join(front, dims_slice(shape, end, shape.count))};
}

static void gather_grad_gradient(Builder *b, const Op *op, const Gradients *g) {
    g->dx[0] = ir_gather(b, g->dy[0], op_operand(op, 1), (int)op_int(op, "axis"));
}

Value *ir_gather_grad(Builder *b, Value *dy, Value *indices, int axis, Dim size) {
    Value *wide = at_least_f32(b, dy);
    Value *dx = ir_op(b, "gather_grad", VALUES(wide, ir_cast(b, indices, I64)),
                      ATTRS(attr_int("axis", axis), attr_dims("size", DIMS(size))));
    return ir_cast(b, dx, value_dtype(dy));
}

/* ---- scan. A recurrence gives the gradient of a product without dividing by its factors. ---- */

/* clang-format off */
C_KERNEL(recurrence,
    static const char *recurrence(const KernelCall *call) {
        const KernelTensor *y = &call->results[0];
        const double *factors = call->operands[0].data, *terms = call->operands[1].data;
        if (y->count == 0) return NULL;
        int64_t axis = kernel_int(call, "axis"), length = y->shape[axis], inner = 1;
        for (int64_t i = axis + 1; i < y->rank; i++) inner *= y->shape[i];
        bool reverse = kernel_int(call, "reverse");
        for (int64_t line = 0; line < y->count / length; line++) {
            double carried = 0;
            for (int64_t i = 0; i < length; i++) {
                int64_t row = (line / inner * length) + (reverse ? length - 1 - i : i);
                int64_t at = (row * inner) + (line % inner);
                ((double *)y->data)[at] = carried;
                carried = terms[at] + (i ? factors[at] * carried : 0);
            }
        }
        return NULL;
    }
);
/* clang-format on */

static void infer_recurrence(Builder *b, const Op *op, Type *results) {
    const Value *factors = op_operand(op, 0), *terms = op_operand(op, 1);
    results[0] = value_type(factors);
    if (results[0].dtype != F64 || !type_equal(results[0], value_type(terms)))
        ir_error(b, "recurrence: expected f64 operands of one shape, found %s and %s",
                 ir_type_name(b, factors), ir_type_name(b, terms));
    expect_axis(b, op, op_int(op, "axis"), value_rank(factors));
}

/* The recurrence that runs against `op`, with its first operand as the factors. */
static Value *carried_back(Builder *b, const Op *op, Value *terms) {
    return ir_op(
        b, "recurrence", VALUES(op_operand(op, 0), terms),
        ATTRS(attr_int("axis", op_int(op, "axis")), attr_bool("reverse", !op_bool(op, "reverse"))));
}

static void recurrence_gradient(Builder *b, const Op *op, const Gradients *g) {
    g->dx[1] = carried_back(b, op, g->dy[0]);
    g->dx[0] = ir_mul(b, g->dx[1], op_result(op, 0));
}

void scan_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *x = op_operand(op, 0), *dy = g->dy[0];
    int axis = (int)op_int(op, "axis");
    bool exclusive = op_bool(op, "exclusive"), reverse = op_bool(op, "reverse");
    if (!strcmp(op_string(op, "combine"), "add")) {
        g->dx[0] = ir_scan(b, "add", dy, axis, exclusive, !reverse);
    } else if (exclusive) {
        g->dx[0] = ir_mul(b, op_result(op, 0), carried_back(b, op, dy));
    } else {
        Value *after = ir_add(b, dy, carried_back(b, op, ir_mul(b, dy, x)));
        g->dx[0] = ir_mul(b, ir_scan(b, "mul", x, axis, true, reverse), after);
    }
}

/* ---- scatter ---- */

/* For each update, its row of `rows`. */
static Value *by_update(Builder *b, const Op *op, Value *rows) {
    return ir_gather(b, rows, op_operand(op, 1), 0);
}

/* For each row, the sum of what `updates` has for it. */
static Value *by_row(Builder *b, const Op *op, Value *updates) {
    return ir_gather_grad(b, updates, op_operand(op, 1), 0, value_dim(op_operand(op, 0), 0));
}

/* Only the last update of a row is left in it. */
static void assignment_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *indices = op_operand(op, 1), *dy = g->dy[0];
    g->dx[0] = ir_scatter(b, "assign", dy, indices, number_like(b, dy, 0));
    Value *turns = ir_iota(b, value_shape(indices), 0);
    Value *last = ir_full(b, (Type){I64, DIMS(value_dim(dy, 0))}, -1);
    last = by_update(b, op, ir_scatter(b, "assign", last, indices, turns));
    Value *is_left = ir_align(b, ir_binary(b, "eq", turns, last), 0, value_rank(dy));
    g->dx[2] = only_where(b, by_update(b, op, dy), is_left);
}

/* Equal extremes share the gradient, as in Paddle. */
static void extreme_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *y = op_result(op, 0), *stayed = ir_binary(b, "eq", op_operand(op, 0), y);
    Value *won = ir_binary(b, "eq", op_operand(op, 2), by_update(b, op, y));
    Value *winners = by_row(b, op, ir_cast(b, won, F64));
    winners = ir_binary_number(b, "max", ir_add(b, winners, ir_cast(b, stayed, F64)), 1);
    Value *share = ir_div(b, g->dy[0], winners);
    g->dx[0] = only_where(b, share, stayed);
    g->dx[2] = only_where(b, by_update(b, op, share), won);
}

static Value *sum_of_others(Builder *b, const Op *op, Value *updates) {
    return ir_sub(b, by_update(b, op, by_row(b, op, updates)), updates);
}

/* An update is divided out of its row's product, so zeros are kept apart. Where there is one other
 * zero, that stays a factor, for the second derivative. */
static void product_gradient(Builder *b, const Op *op, const Gradients *g) {
    Value *x = op_operand(op, 0), *indices = op_operand(op, 1), *updates = op_operand(op, 2);
    g->dx[0] = ir_scatter(b, "mul", g->dy[0], indices, updates);
    Value *vanishes = is_zero(b, updates), *factors = replaced(b, updates, vanishes, 1);
    Value *product = ir_scatter(b, "mul", ir_mul(b, g->dy[0], x), indices, factors);
    Value *zeros = sum_of_others(b, op, ir_cast(b, vanishes, F64));
    Value *zero = sum_of_others(b, op, only_where(b, updates, vanishes));
    zero = only_where(b, zero, ir_binary_number(b, "eq", zeros, 1));
    Value *others = ir_div(b, by_update(b, op, product), factors);
    g->dx[2] = ir_mul(b, others, replaced(b, zero, is_zero(b, zeros), 1));
}

void scatter_gradient(Builder *b, const Op *op, const Gradients *g) {
    const char *combine = op_string(op, "combine");
    if (!strcmp(combine, "add")) {
        g->dx[0] = g->dy[0];
        g->dx[2] = by_update(b, op, g->dy[0]);
    } else if (!strcmp(combine, "assign")) {
        assignment_gradient(b, op, g);
    } else if (!strcmp(combine, "mul")) {
        product_gradient(b, op, g);
    } else {
        extreme_gradient(b, op, g);
    }
}

const OpDef accumulate_grad_ops[] = {
    {"gather_grad", "zeros, with each part of dy added where `gather` reads it", CLASS_C_KERNEL,
     .operands = 2,
     .attrs = ATTR_DEFS({"axis", ATTR_INT}, {"size", ATTR_DIMS},
                        {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_gather_grad, .kernel = &gather_grad_kernel, .never_fails = true,
     .grad = gather_grad_gradient},
    {"recurrence", "y[0] = 0 and y[i + 1] = factors[i] * y[i] + terms[i], along an axis",
     CLASS_C_KERNEL, .operands = 2,
     .attrs = ATTR_DEFS({"axis", ATTR_INT}, {"reverse", ATTR_BOOL, ATTR_DEFAULTED},
                        {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_recurrence, .kernel = &recurrence_kernel, .never_fails = true,
     .grad = recurrence_gradient},
    {0},
};
