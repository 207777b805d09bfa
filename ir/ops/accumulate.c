#include "ir/ops/accumulate.h"

#include <math.h>
#include <string.h>

#include "ir/ops/gradients.h"

/* clang-format off */
C_KERNEL(scan,
    typedef struct Line {
        int64_t first, step, length;
        bool multiplies, exclusive;
    } Line;

    static void scan_floats(const double *x, double *y, Line line) {
        double total = line.multiplies;
        for (int64_t i = 0, at = line.first; i < line.length; i++, at += line.step) {
            double next = line.multiplies ? total * x[at] : total + x[at];
            y[at] = line.exclusive ? total : next;
            total = next;
        }
    }

    static void scan_integers(const uint64_t *x, uint64_t *y, Line line) {
        uint64_t total = line.multiplies;
        for (int64_t i = 0, at = line.first; i < line.length; i++, at += line.step) {
            uint64_t next = line.multiplies ? total * x[at] : total + x[at];
            y[at] = line.exclusive ? total : next;
            total = next;
        }
    }

    static const char *scan(const KernelCall *call) {
        const KernelTensor *x = &call->operands[0];
        if (x->count == 0) return NULL;
        int64_t axis = kernel_int(call, "axis"), inner = 1;
        for (int64_t i = axis + 1; i < x->rank; i++) inner *= x->shape[i];
        bool reverse = kernel_int(call, "reverse");
        Line line = {0, reverse ? -inner : inner, x->shape[axis],
                     strcmp(kernel_attr(call, "combine")->data, "mul") == 0,
                     kernel_int(call, "exclusive")};
        for (int64_t i = 0; i < x->count / line.length; i++) {
            int64_t row = (i / inner * line.length) + (reverse ? line.length - 1 : 0);
            line.first = (row * inner) + (i % inner);
            if (x->dtype == F64)
                scan_floats(x->data, call->results[0].data, line);
            else
                scan_integers(x->data, call->results[0].data, line);
        }
        return NULL;
    }
);

C_KERNEL(scatter,
    typedef enum Combine { ASSIGN, ADD, MUL, LEAST, MOST, COMBINE_COUNT } Combine;

    static Combine find_combine(const char *name) {
        static const char *const names[] = {"assign", "add", "mul", "min", "max"};
        Combine combine = ASSIGN;
        while (combine < COMBINE_COUNT && strcmp(name, names[combine]) != 0) combine++;
        return combine;
    }

    static void combine_floats(Combine combine, double *y, const double *x, int64_t count) {
        for (int64_t i = 0; i < count; i++) {
            if (combine == ADD) y[i] += x[i];
            else if (combine == MUL) y[i] *= x[i];
            else if (isnan(x[i]) || (combine == LEAST ? x[i] < y[i] : x[i] > y[i])) y[i] = x[i];
        }
    }

    static void combine_integers(Combine combine, int64_t *y, const int64_t *x, int64_t count) {
        for (int64_t i = 0; i < count; i++) {
            if (combine == ADD) y[i] = (int64_t)((uint64_t)y[i] + (uint64_t)x[i]);
            else if (combine == MUL) y[i] = (int64_t)((uint64_t)y[i] * (uint64_t)x[i]);
            else if (combine == LEAST ? x[i] < y[i] : x[i] > y[i]) y[i] = x[i];
        }
    }

    static const char *scatter(const KernelCall *call) {
        static const int64_t sizes[] = {[F32] = 4, [F64] = 8, [F16] = 2, [BF16] = 2, [I8] = 1,
                                        [I16] = 2, [I32] = 4, [I64] = 8, [U8] = 1, [BOOL] = 1};
        const KernelTensor *x = &call->operands[0], *indices = &call->operands[1];
        Combine combine = find_combine(kernel_attr(call, "combine")->data);
        int64_t width = x->count ? x->count / x->shape[0] : 0, bytes = width * sizes[x->dtype];
        if (bytes) memcpy(call->results[0].data, x->data, (size_t)(bytes * x->shape[0]));
        for (int64_t i = 0; i < indices->count; i++) {
            int64_t row = ((const int64_t *)indices->data)[i];
            if (row < 0 || row >= x->shape[0]) return "expected indices inside the tensor";
            if (bytes == 0) continue;
            void *to = (char *)call->results[0].data + (row * bytes);
            const void *from = (const char *)call->operands[2].data + (i * bytes);
            if (combine == ASSIGN) memcpy(to, from, (size_t)bytes);
            else if (x->dtype == F64) combine_floats(combine, to, from, width);
            else combine_integers(combine, to, from, width);
        }
        return NULL;
    }
);
/* clang-format on */

static bool expect_combine(Builder *b, const Op *op, Combine first, Combine last) {
    const Value *x = op_operand(op, 0);
    Combine combine = find_combine(op_string(op, "combine"));
    if (combine < first || combine > last)
        ir_error(b, "%s: cannot combine by '%s'", op_name(op), op_string(op, "combine"));
    else if (combine != ASSIGN && value_dtype(x) != F64 && value_dtype(x) != I64)
        ir_error(b, "%s: expected f64 or i64, found %s", op_name(op), ir_type_name(b, x));
    else
        return true;
    return false;
}

static void infer_scan(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0);
    if (expect_combine(b, op, ADD, MUL) && expect_axis(b, op, op_int(op, "axis"), value_rank(x)))
        results[0] = value_type(x);
}

static void infer_scatter(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0), *indices = op_operand(op, 1), *updates = op_operand(op, 2);
    if (!expect_combine(b, op, ASSIGN, MOST) || !expect_same_dtype(b, op, x, updates) ||
        !expect_axis(b, op, 0, value_rank(x)))
        return;
    if (value_dtype(indices) != I64 || value_rank(indices) != 1 ||
        value_rank(updates) != value_rank(x)) {
        ir_error(b, "scatter: expected an i64 vector and rows of %s, found %s and %s",
                 ir_type_name(b, x), ir_type_name(b, indices), ir_type_name(b, updates));
        return;
    }
    for (int axis = 0; axis < value_rank(x); axis++)
        unify_sizes(b, value_dim(axis ? x : indices, axis), value_dim(updates, axis), axis);
    results[0] = value_type(x);
}

const OpDef accumulate_ops[] = {
    {"scan", "running sums or products along an axis", CLASS_C_KERNEL, .operands = 1,
     .attrs = ATTR_DEFS(
         {"combine", ATTR_STRING}, {"axis", ATTR_INT}, {"exclusive", ATTR_BOOL, ATTR_DEFAULTED},
         {"reverse", ATTR_BOOL, ATTR_DEFAULTED}, {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_scan, .kernel = &scan_kernel, .never_fails = true, .grad = scan_gradient},
    {"scatter", "x with updates combined into the given rows, in order", CLASS_C_KERNEL,
     .operands = 3,
     .attrs = ATTR_DEFS({"combine", ATTR_STRING}, {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_scatter, .kernel = &scatter_kernel, .grad = scatter_gradient},
    {0},
};

static Value *widened(Builder *b, Value *x) {
    return ir_cast(b, x, dtype_is_float(value_dtype(x)) ? F64 : I64);
}

Value *ir_scan(Builder *b, const char *combine, Value *x, int axis, bool exclusive, bool reverse) {
    Value *y = ir_op(b, "scan", VALUES(widened(b, x)),
                     ATTRS(attr_string("combine", combine), attr_int("axis", axis),
                           attr_bool("exclusive", exclusive), attr_bool("reverse", reverse)));
    return ir_cast(b, y, value_dtype(x));
}

Value *ir_scatter(Builder *b, const char *combine, Value *x, Value *indices, Value *updates) {
    DType dtype = value_dtype(x);
    Dims row = dims_slice(value_shape(x), value_rank(x) ? 1 : 0, value_rank(x));
    Dims list = DIMS(dims_product(value_shape(indices)));
    updates = ir_broadcast(b, updates, dims_join(value_shape(indices), row));
    updates = ir_reshape(b, updates, dims_join(list, row));
    indices = ir_reshape(b, indices, list);
    if (find_combine(combine) != ASSIGN) {
        x = widened(b, x);
        updates = widened(b, updates);
    }
    x = ir_op(b, "scatter", VALUES(x, indices, updates), ATTRS(attr_string("combine", combine)));
    return ir_cast(b, x, dtype);
}
