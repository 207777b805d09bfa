#include "ir/ops/ordering.h"

#include <math.h>

#include "ir/ops/control.h"
#include "ir/ops/gradients.h"

/* The best k so far are a heap in the result, with the worst on top; it is sorted at the end. */
/* clang-format off */
C_KERNEL(top_k,
    typedef struct Row {
        const char *data;
        int64_t dtype;
        bool descending;
    } Row;

    static int compare_reals(double x, double y) {
        if (isnan(x) || isnan(y)) return !isnan(y) - !isnan(x);
        return (x > y) - (x < y);
    }

    static int compare(const Row *row, int64_t i, int64_t j) {
        const float *singles = (const void *)row->data;
        if (row->dtype == F32) return compare_reals(singles[i], singles[j]);
        const double *doubles = (const void *)row->data;
        if (row->dtype == F64) return compare_reals(doubles[i], doubles[j]);
        const int64_t *integers = (const void *)row->data;
        return (integers[i] > integers[j]) - (integers[i] < integers[j]);
    }

    static bool precedes(const Row *row, int64_t i, int64_t j) {
        int order = compare(row, i, j);
        return order == 0 ? i < j : (order > 0) == row->descending;
    }

    static void sink(const Row *row, int64_t *heap, int64_t size, int64_t at, int64_t item) {
        for (int64_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
            if (child + 1 < size && precedes(row, heap[child], heap[child + 1])) child++;
            if (precedes(row, heap[child], item)) break;
            heap[at] = heap[child];
        }
        heap[at] = item;
    }

    static void select_first(const Row *row, int64_t length, int64_t *heap, int64_t k) {
        for (int64_t i = k - 1; i >= 0; i--) sink(row, heap, k, i, i);
        for (int64_t i = k; i < length; i++)
            if (precedes(row, i, heap[0])) sink(row, heap, k, 0, i);
        for (int64_t size = k - 1; size > 0; size--) {
            int64_t last = heap[size];
            heap[size] = heap[0];
            sink(row, heap, size, 0, last);
        }
    }

    static const char *top_k(const KernelCall *call) {
        const KernelTensor *x = &call->operands[0], *values = &call->results[0];
        int64_t length = x->shape[x->rank - 1], k = values->shape[x->rank - 1];
        int64_t width = x->dtype == F32 ? sizeof(float) : sizeof(int64_t);
        int64_t *indices = call->results[1].data;
        Row row = {x->data, x->dtype, kernel_int(call, "descending") != 0};
        for (int64_t first = 0; first < values->count; first += k, row.data += length * width) {
            select_first(&row, length, indices + first, k);
            for (int64_t i = first; i < first + k; i++)
                memcpy((char *)values->data + i * width, row.data + indices[i] * width,
                       (size_t)width);
        }
        return NULL;
    }
);

C_KERNEL(find_true,
    static const char *find_true(const KernelCall *call) {
        const uint8_t *mask = call->operands[0].data;
        int64_t *positions = call->results[0].data, *running = call->results[2].data;
        int64_t length = call->operands[0].count, found = 0;
        for (int64_t i = 0; i < length; i++) {
            if (mask[i]) positions[found++] = i;
            running[i] = found;
        }
        for (int64_t i = found; i < length; i++) positions[i] = 0;
        *(int64_t *)call->results[1].data = found;
        return NULL;
    }
);
/* clang-format on */

static DType sorting_type(DType dtype) {
    if (!dtype_is_float(dtype)) return I64;
    return dtype == F64 ? F64 : F32;
}

static void infer_top_k(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0);
    Dims k = op_dims(op, "k"), shape = value_shape(x);
    if (shape.count == 0 || sorting_type(value_dtype(x)) != value_dtype(x)) {
        ir_error(b, "top_k: expected f32, f64 or i64 with an axis, found %s", ir_type_name(b, x));
        return;
    }
    if (!expect_length(b, op, "k", k.count, 1)) return;
    ir_require(b, k.at[0], RELATION_AT_LEAST, dim_of(0), "top_k: k");
    ir_require(b, shape.at[shape.count - 1], RELATION_AT_LEAST, k.at[0],
               "top_k: the size of the sorted axis");
    shape.at[shape.count - 1] = k.at[0];
    results[0] = (Type){value_dtype(x), shape};
    results[1] = (Type){I64, shape};
}

static void top_k_gradient(Builder *b, const Op *op, const Gradients *g) {
    Dims shape = value_shape(op_operand(op, 0)), lines = shape;
    Dim length = shape.at[shape.count - 1];
    lines.at[shape.count - 1] = dim_of(1);
    Value *line = ir_reshape(b, ir_iota(b, DIMS(dims_product(lines)), 0), lines);
    Value *places = ir_add(b, ir_mul(b, line, ir_dim(b, I64, length)), op_result(op, 1));
    g->dx[0] = ir_reshape(b, ir_gather_grad(b, g->dy[0], places, 0, dims_product(shape)), shape);
}

static void infer_find_true(Builder *b, const Op *op, Type *results) {
    const Value *mask = op_operand(op, 0);
    if (value_rank(mask) != 1 || value_dtype(mask) != BOOL)
        ir_error(b, "find_true: expected a vector of bool, found %s", ir_type_name(b, mask));
    results[0] = results[2] = (Type){I64, value_shape(mask)};
    results[1] = (Type){I64};
}

const OpDef ordering_ops[] = {
    {"top_k", "the first k values and indices of a stable sort of the last axis", CLASS_C_KERNEL,
     .operands = 1, .extra_results = 1, .infer = infer_top_k, .kernel = &top_k_kernel,
     .never_fails = true, .grad = top_k_gradient,
     .attrs = ATTR_DEFS({"k", ATTR_DIMS}, {"descending", ATTR_BOOL, ATTR_DEFAULTED},
                        {"offsets", ATTR_INTS, ATTR_ANNOTATION})},
    {"find_true", "the true positions followed by zeros, their count, and the running count",
     CLASS_C_KERNEL, .operands = 1, .extra_results = 2, .infer = infer_find_true,
     .kernel = &find_true_kernel, .never_fails = true,
     .attrs = ATTR_DEFS({"offsets", ATTR_INTS, ATTR_ANNOTATION})},
    {0},
};

Sorted ir_top_k(Builder *b, Value *x, Dim k, bool descending) {
    Op *op = ir_create(b, "top_k", VALUES(ir_cast(b, x, sorting_type(value_dtype(x)))),
                       ATTRS(attr_dims("k", DIMS(k)), attr_bool("descending", descending)), NULL);
    Value *values = ir_cast(b, ir_result(b, op, 0), value_dtype(x));
    return (Sorted){values, ir_result(b, op, 1)};
}

Value *ir_true_positions(Builder *b, Value *mask) {
    Op *op = ir_create(b, "find_true", VALUES(mask), NO_ATTRS, NULL);
    if (!op) return ir_poison(b);
    Dim count = ir_bind_size(b, op_result(op, 1));
    return ir_slice_axis(b, op_result(op, 0), 0, dim_of(0), 1, count);
}

Value *ir_true_counts(Builder *b, Value *mask) {
    return ir_result(b, ir_create(b, "find_true", VALUES(mask), NO_ATTRS, NULL), 2);
}
