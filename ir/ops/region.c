/* Pooling regions of an image. The number of points depends on the data, so these are C kernels. */
#include <math.h>

#include "ir/ops/axes.h"
#include "ir/ops/families.h"
#include "ir/ops/sampling.h"

/* clang-format off */
C_TEXT(region_text,
    enum { WINOGRAD_POINTS = 1 << 14 };

    /* A box along one axis. */
    typedef struct Span {
        float start, bin;
        int64_t points, size;
    } Span;

    typedef struct Neighbours {
        int64_t at[2];
        float weight[2];
    } Neighbours;

    /* Which of the two is read, and which written, depends on the direction. */
    typedef struct Pooling {
        const KernelTensor *images, *bins;
        int64_t samples;
        bool is_backward, is_max;
    } Pooling;

    static bool make_span(const Pooling *p, const float *box, int axis, Span *span) {
        float bin = box[4 - axis] / (float)p->bins->shape[axis];
        float points = p->samples ? (float)p->samples : fmaxf(ceilf(bin), 0);
        if (points > (float)WINOGRAD_POINTS) return false;
        *span = (Span){box[2 - axis], bin, (int64_t)points, p->images->shape[axis]};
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

    static void raise_row(float *restrict most, const float *restrict row, float weight,
                          int64_t count) {
        for (int64_t c = 0; c < count; c++) most[c] = fmaxf(most[c], weight * row[c]);
    }

    static void pool_bin(const Pooling *p, float *image, const Span *spans, int64_t bin,
                         float *mean) {
        int64_t points = spans[0].points * spans[1].points;
        int64_t columns = p->bins->shape[2], channels = p->bins->shape[3];
        for (int64_t c = 0; p->is_max && points && c < channels; c++) mean[c] = -HUGE_VALF;
        for (int64_t point = 0; point < points; point++) {
            Neighbours y, x;
            if (!find_neighbours(&spans[0], bin / columns, point / spans[1].points, &y) ||
                !find_neighbours(&spans[1], bin % columns, point % spans[1].points, &x)) {
                if (p->is_max) raise_row(mean, image, 0, channels);
                continue;
            }
            for (int i = 0; i < 4; i++) {
                float *pixel = image + (((y.at[i / 2] * spans[1].size) + x.at[i % 2]) * channels);
                float weight = y.weight[i / 2] * x.weight[i % 2];
                if (p->is_max)
                    raise_row(mean, pixel, weight, channels);
                else
                    add_row(p->is_backward ? pixel : mean, p->is_backward ? mean : pixel,
                            weight / (float)points, channels);
            }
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

    static const char *pool_boxes(const KernelCall *call, const KernelTensor *x,
                                  const KernelTensor *y, bool is_backward) {
        Pooling p = {x, y, kernel_int(call, "samples"), is_backward, kernel_int(call, "max") != 0};
        bool is_indexed = kernel_int(call, "indexed") != 0;
        const float *box = call->operands[1].data;
        const int64_t *owners = call->operands[2].data;
        if (call->results[0].count)
            memset(call->results[0].data, 0, (size_t)call->results[0].count * sizeof(float));
        if (y->count == 0) return NULL;
        if (!is_indexed && !counts_add_up(&call->operands[2], y->shape[0]))
            return "expected counts that add up to the number of boxes";
        float *mean = y->data;
        for (int64_t i = 0, n = -1, counted = 0; i < y->shape[0]; i++, box += 4) {
            while (!is_indexed && counted <= i) counted += owners[++n];
            if (is_indexed) n = owners[i];
            if (n < 0 || n >= x->shape[0]) return "expected the number of an image for each box";
            float *image = (float *)x->data + (n * (x->count / x->shape[0]));
            Span spans[2];
            if (!make_span(&p, box, 1, &spans[0]) || !make_span(&p, box, 2, &spans[1]))
                return "expected at most 16384 points across a bin";
            for (int64_t bin = 0; bin < y->shape[1] * y->shape[2]; bin++, mean += y->shape[3])
                pool_bin(&p, image, spans, bin, mean);
        }
        return NULL;
    }

    static const char *roi_align(const KernelCall *call) {
        return pool_boxes(call, &call->operands[0], &call->results[0], false);
    }

    static const char *roi_align_grad(const KernelCall *call) {
        return pool_boxes(call, &call->results[0], &call->operands[0], true);
    }
);
/* clang-format on */

static bool is_tensor(Type type, DType dtype, int rank) {
    return type.dtype == dtype && type.shape.count == rank;
}

/* After an error it has no axes. */
static Type pooled_type(Builder *b, const Op *op, Type images) {
    const Value *boxes = op_operand(op, 1), *counts = op_operand(op, 2);
    Ints size = op_ints(op, "size");
    if (!is_tensor(images, F32, 4) || !is_tensor(value_type(boxes), F32, 2) ||
        !is_tensor(value_type(counts), I64, 1)) {
        ir_error(b, "%s: expected f32[n,h,w,c], f32[r,4] and i64[n], found %s, %s and %s",
                 op_name(op), type_string(builder_arena(b), images), ir_type_name(b, boxes),
                 ir_type_name(b, counts));
        return (Type){0};
    }
    if (!expect_length(b, op, "size", size.count, 2)) return (Type){0};
    if (size.at[0] < 1 || size.at[1] < 1 || op_int(op, "samples") < 0)
        ir_error(b, "%s: expected a positive size, and samples that are not negative", op_name(op));
    Dims shape = images.shape;
    ir_require(b, value_dim(boxes, 1), RELATION_EQUAL, dim_of(4), "the numbers in a box");
    if (op_bool(op, "indexed"))
        ir_require(b, value_dim(counts, 0), RELATION_EQUAL, value_dim(boxes, 0),
                   "the images of boxes");
    else
        ir_require(b, value_dim(counts, 0), RELATION_EQUAL, shape.at[0], "the counts of boxes");
    for (int axis = 1; axis <= 2; axis++)
        ir_require(b, shape.at[axis], RELATION_AT_LEAST, dim_of(1), "the size of an image");
    return (Type){F32,
                  DIMS(value_dim(boxes, 0), dim_of(size.at[0]), dim_of(size.at[1]), shape.at[3])};
}

static void infer_roi_align(Builder *b, const Op *op, Type *results) {
    results[0] = pooled_type(b, op, value_type(op_operand(op, 0)));
}

static void infer_roi_align_grad(Builder *b, const Op *op, Type *results) {
    const Value *dy = op_operand(op, 0);
    results[0] = (Type){value_dtype(dy), op_dims(op, "shape")};
    Type pooled = pooled_type(b, op, results[0]);
    if (value_rank(dy) != 4)
        ir_error(b, "roi_align_grad: expected dy of rank 4, found %s", ir_type_name(b, dy));
    for (int i = 0; i < value_rank(dy) && i < pooled.shape.count; i++)
        unify_sizes(b, pooled.shape.at[i], value_dim(dy, i), i);
}

/* Each of the two ops is the other's gradient. As in Paddle, the boxes get none. */
static void region_gradient(Builder *b, const Op *op, const Gradients *g) {
    if (op_bool(op, "max")) {
        ir_error(b, "roi_align: unsupported gradient of the mode 'max'");
        return;
    }
    Values operands = VALUES(g->dy[0], op_operand(op, 1), op_operand(op, 2));
    Attrs attrs = ATTRS(*op_find_attr(op, "size"), *op_find_attr(op, "samples"),
                        attr_bool("indexed", op_bool(op, "indexed")),
                        attr_dims("shape", value_shape(op_operand(op, 0))));
    bool is_forward = op_is(op, "roi_align");
    attrs.count -= !is_forward;
    g->dx[0] = ir_op(b, is_forward ? "roi_align_grad" : "roi_align", operands, attrs);
}

const OpDef region_ops[] = {
    {"roi_align", "the mean of interpolated points in each bin of each box", CLASS_C_KERNEL,
     .operands = 3,
     .attrs = ATTR_DEFS({"size", ATTR_INTS}, {"samples", ATTR_INT},
                        {"indexed", ATTR_BOOL, ATTR_DEFAULTED}, {"max", ATTR_BOOL, ATTR_DEFAULTED},
                        {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_roi_align, .kernel = KERNEL_IN(region_text, roi_align),
     .grad = region_gradient},
    {"roi_align_grad", "images of that shape, over which each bin of dy is shared out",
     CLASS_C_KERNEL, .operands = 3,
     .attrs = ATTR_DEFS({"size", ATTR_INTS}, {"samples", ATTR_INT},
                        {"indexed", ATTR_BOOL, ATTR_DEFAULTED}, {"shape", ATTR_DIMS},
                        {"offsets", ATTR_INTS, ATTR_ANNOTATION}),
     .infer = infer_roi_align_grad, .kernel = KERNEL_IN(region_text, roi_align_grad),
     .grad = region_gradient},
    {0},
};

Value *ir_roi_align(Builder *b, Value *x, Value *corners, Value *owners, Regions regions) {
    ir_require(b, value_dim(corners, 1), RELATION_EQUAL, dim_of(4), "the numbers in a box");
    corners = ir_binary_number(b, "mul", corners, regions.scale);
    if (regions.aligned) corners = ir_binary_number(b, "sub", corners, 0.5);
    Value *start = ir_slice_axis(b, corners, 1, dim_of(0), 1, dim_of(2));
    Value *extent = ir_sub(b, ir_slice_axis(b, corners, 1, dim_of(2), 1, dim_of(2)), start);
    if (!regions.aligned) extent = ir_binary_number(b, "max", extent, 1);
    Value *boxes = ir_concat(b, VALUES(start, extent), 1);
    x = from_channels_first(b, x, true);
    x = ir_op(b, "roi_align", VALUES(x, boxes, ir_cast(b, owners, I64)),
              ATTRS(attr_ints("size", regions.size),
                    attr_int("samples", regions.samples > 0 ? regions.samples : 0),
                    attr_bool("indexed", regions.indexed), attr_bool("max", regions.max)));
    return to_channels_first(b, x, true);
}
