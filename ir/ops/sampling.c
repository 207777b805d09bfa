#include "ir/ops/sampling.h"

#include <math.h>

#include "ir/ops/families.h"

/* ---- Sampling at given positions ---- */

enum { MOST_AXES = 3 };

/* An element near each position: its row in the flattened x, and its share of the result. */
typedef struct Tap {
    Value *row, *is_inside, *weight;
} Tap;

static bool expect_positions(Builder *b, const Op *op) {
    const Value *x = op_operand(op, 0);
    int axes = op_operand_count(op) - 1;
    if (!expect_float(b, op, x)) return false;
    for (int i = 1; i <= axes; i++) {
        const Value *position = op_operand(op, i);
        if (!expect_same_dtype(b, op, x, position)) return false;
        if (value_rank(x) == axes + 2 && value_rank(position) > 0 &&
            value_rank(position) == value_rank(op_operand(op, 1)))
            continue;
        ir_error(b,
                 "%s: expected positions of one rank for each spatial axis of %s, found %d of %s",
                 op_name(op), ir_type_name(b, x), axes, ir_type_name(b, position));
        return false;
    }
    return true;
}

/* Moves `tap` along the next axis to `at`, which holds whole numbers. */
static void step_to(Builder *b, Tap *tap, Value *at, Dim size) {
    Value *above = ir_binary(b, "le", ir_scalar(b, value_dtype(at), 0), at);
    Value *below = ir_binary(b, "lt", at, ir_dim(b, value_dtype(at), size));
    tap->is_inside = ir_binary(b, "and", tap->is_inside, ir_binary(b, "and", above, below));
    tap->row = ir_mul(b, tap->row, ir_dim(b, I64, size));
    tap->row = ir_add(b, tap->row, ir_cast(b, at, I64));
}

/* Bit i of `corner` chooses the upper neighbour on axis i. */
static Tap find_tap(Builder *b, const Op *op, bool is_linear, int corner) {
    const Value *x = op_operand(op, 0);
    Tap tap = {ir_iota(b, DIMS(value_dim(x, 0)), 0)};
    tap.row = ir_align(b, tap.row, 0, value_rank(op_operand(op, 1)));
    tap.is_inside = ir_integer(b, BOOL, 1);
    for (int axis = 1; axis < op_operand_count(op); axis++) {
        Value *position = at_least_f32(b, op_operand(op, axis));
        Value *at = ir_unary(b, is_linear ? "floor" : "round", position);
        if (is_linear) {
            bool is_upper = (corner >> (axis - 1)) & 1;
            Value *next = ir_binary_number(b, "add", at, 1);
            Value *share = is_upper ? ir_sub(b, position, at) : ir_sub(b, next, position);
            tap.weight = tap.weight ? ir_mul(b, tap.weight, share) : share;
            if (is_upper) at = next;
        }
        step_to(b, &tap, at, value_dim(x, axis));
    }
    return tap;
}

static void sample(Builder *b, const Op *op, Value **results) {
    if (!expect_positions(b, op)) return;
    bool is_linear = op_is(op, "sample_linear");
    Value *x = at_least_f32(b, op_operand(op, 0)), *sum = NULL;
    int last = value_rank(x) - 1, rank = value_rank(op_operand(op, 1)) + 1;
    Dim row_count = dims_product(dims_slice(value_shape(x), 0, last));
    Value *rows = ir_reshape(b, x, DIMS(row_count, value_dim(x, last)));
    Value *zero = ir_scalar(b, value_dtype(x), 0);
    for (int corner = 0; corner < (is_linear ? 1 << (last - 1) : 1); corner++) {
        Tap tap = find_tap(b, op, is_linear, corner);
        Value *term = ir_gather(b, rows, tap.row, 0);
        term = ir_select(b, ir_align(b, tap.is_inside, 0, rank), term, zero);
        if (is_linear) term = ir_mul(b, term, ir_align(b, tap.weight, 0, rank));
        sum = sum ? ir_add(b, sum, term) : term;
    }
    results[0] = ir_cast(b, sum, value_dtype(op_operand(op, 0)));
}

/* ---- Regions. The number of points depends on the data, so this is a C kernel. ---- */

/* clang-format off */
C_KERNEL(roi_align,
    enum { MOST_POINTS = 1 << 14 };

    /* A box along one axis. */
    typedef struct Span {
        float start, bin;
        int64_t points, size;
    } Span;

    typedef struct Neighbours {
        int64_t at[2];
        float weight[2];
    } Neighbours;

    static bool make_span(const KernelCall *call, const float *box, int axis, Span *span) {
        int64_t samples = kernel_int(call, "samples");
        float bin = box[4 - axis] / (float)call->results[0].shape[axis];
        float points = samples ? (float)samples : fmaxf(ceilf(bin), 0);
        if (points > (float)MOST_POINTS) return false;
        *span = (Span){box[2 - axis], bin, (int64_t)points, call->operands[0].shape[axis]};
        return true;
    }

    /* False if the point is more than one element outside. */
    static bool find_neighbours(const Span *span, int64_t bin, int64_t point, Neighbours *near) {
        float within = ((float)point + 0.5F) / (float)span->points;
        float at = span->start + (span->bin * ((float)bin + within));
        if (isnan(at) || at < -1 || at > (float)span->size) return false;
        int64_t low = at > 0 ? (int64_t)at : 0, last = span->size - 1;
        float share = at > 0 && low < last ? at - (float)low : 0;
        *near = (Neighbours){{low < last ? low : last, low < last ? low + 1 : last},
                             {1 - share, share}};
        return true;
    }

    static void add_row(float *restrict sum, const float *restrict row, float weight, int64_t count) {
        /* A whole number of vectors comes first: a compiler at -O2 vectorises no other loop. */
        int64_t whole = count & -8;
        for (int64_t c = 0; c < whole; c++) sum[c] += weight * row[c];
        for (int64_t c = whole; c < count; c++) sum[c] += weight * row[c];
    }

    static void pool_bin(const float *image, int64_t channels, const Span *spans, int64_t row,
                         int64_t column, float *mean) {
        int64_t points = spans[0].points * spans[1].points;
        for (int64_t c = 0; c < channels; c++) mean[c] = 0;
        for (int64_t point = 0; point < points; point++) {
            Neighbours y, x;
            if (!find_neighbours(&spans[0], row, point / spans[1].points, &y) ||
                !find_neighbours(&spans[1], column, point % spans[1].points, &x))
                continue;
            for (int i = 0; i < 4; i++)
                add_row(mean, image + (((y.at[i / 2] * spans[1].size) + x.at[i % 2]) * channels),
                        y.weight[i / 2] * x.weight[i % 2] / (float)points, channels);
        }
    }

    static bool counts_add_up(const KernelTensor *counts, int64_t boxes) {
        for (int64_t i = 0; i < counts->count; i++) {
            int64_t count = ((const int64_t *)counts->data)[i];
            if (count < 0 || count > boxes) return false;
            boxes -= count;
        }
        return boxes == 0;
    }

    static const char *roi_align(const KernelCall *call) {
        const KernelTensor *x = &call->operands[0], *y = &call->results[0];
        const float *box = call->operands[1].data;
        const int64_t *counts = call->operands[2].data;
        if (y->count == 0) return NULL;
        if (!counts_add_up(&call->operands[2], y->shape[0]))
            return "expected counts that add up to the number of boxes";
        float *mean = y->data;
        for (int64_t n = 0; n < x->shape[0]; n++) {
            const float *image = (const float *)x->data + (n * (x->count / x->shape[0]));
            for (int64_t i = 0; i < counts[n]; i++, box += 4) {
                Span spans[2];
                if (!make_span(call, box, 1, &spans[0]) || !make_span(call, box, 2, &spans[1]))
                    return "expected at most 16384 points across a bin";
                for (int64_t bin = 0; bin < y->shape[1] * y->shape[2]; bin++, mean += y->shape[3])
                    pool_bin(image, y->shape[3], spans, bin / y->shape[2], bin % y->shape[2], mean);
            }
        }
        return NULL;
    }
);
/* clang-format on */

static bool is_tensor(const Value *x, DType dtype, int rank) {
    return value_dtype(x) == dtype && value_rank(x) == rank;
}

static void infer_roi_align(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0), *boxes = op_operand(op, 1), *counts = op_operand(op, 2);
    Ints size = op_ints(op, "size");
    if (!is_tensor(x, F32, 4) || !is_tensor(boxes, F32, 2) || !is_tensor(counts, I64, 1)) {
        ir_error(b, "roi_align: expected f32[n,h,w,c], f32[r,4] and i64[n], found %s, %s and %s",
                 ir_type_name(b, x), ir_type_name(b, boxes), ir_type_name(b, counts));
        return;
    }
    if (!expect_length(b, op, "size", size.count, 2)) return;
    if (size.at[0] < 1 || size.at[1] < 1 || op_int(op, "samples") < 0)
        ir_error(b, "roi_align: expected a positive size, and samples that are not negative");
    ir_require(b, value_dim(boxes, 1), RELATION_EQUAL, dim_of(4), "the numbers in a box");
    ir_require(b, value_dim(counts, 0), RELATION_EQUAL, value_dim(x, 0), "the counts of boxes");
    for (int axis = 1; axis <= 2; axis++)
        ir_require(b, value_dim(x, axis), RELATION_AT_LEAST, dim_of(1), "the size of an image");
    results[0] = (Type){
        F32, DIMS(value_dim(boxes, 0), dim_of(size.at[0]), dim_of(size.at[1]), value_dim(x, 3))};
}

const OpDef sampling_ops[] = {
    {"sample_linear", "x interpolated at the given positions, and zero outside", .operands = 2,
     .optional_operands = MOST_AXES - 1, .decompose = sample},
    {"sample_nearest", "the element of x nearest to each position, and zero outside", .operands = 2,
     .optional_operands = MOST_AXES - 1, .decompose = sample},
    {"roi_align", "the mean of interpolated points in each bin of each box", CLASS_C_KERNEL,
     .operands = 3,
     .attrs = ATTR_DEFS({"size", ATTR_INTS}, {"samples", ATTR_INT},
                        {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_roi_align, .kernel = &roi_align_kernel},
    {0},
};

Value *ir_sample(Builder *b, const char *name, Value *x, Values positions) {
    Value **operands = NEW_ARRAY(builder_arena(b), Value *, positions.count + 1);
    operands[0] = x;
    for (int i = 0; i < positions.count; i++) operands[i + 1] = positions.at[i];
    return ir_op(b, name, (Values){operands, positions.count + 1}, NO_ATTRS);
}

Value *ir_roi_align(Builder *b, Value *x, Value *boxes, Value *counts, Ints size, int64_t samples) {
    return ir_op(b, "roi_align", VALUES(x, boxes, counts),
                 ATTRS(attr_ints("size", size), attr_int("samples", samples)));
}
