/* Fake quantisation: floats that hold whole numbers. */
#include <string.h>

#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"

enum { WHOLE_TENSOR = -1, MOST_BITS = 31 };

typedef struct Levels {
    double top; /* the level that stands for the scale */
    bool ties_to_even;
} Levels;

static double top_level(Node *n, int64_t bits) {
    if (bits >= 2 && bits <= MOST_BITS) return (double)(((int64_t)1 << (bits - 1)) - 1);
    node_error(n, "expected from 2 to %d bits, found %lld", MOST_BITS, (long long)bits);
    return 1;
}

static Levels read_levels(Node *n, int64_t round_type) {
    double top = top_level(n, arg_int(n, "bit_length", 8));
    return (Levels){top, arg_int(n, "round_type", round_type) == 0};
}

/* In training the scale follows the data, and is state that lasts between runs. */
static void expect_inference(Node *n, bool is_default) {
    if (!arg_bool(n, "is_test", is_default)) node_refuse(n, "unsupported attribute is_test = 0");
}

/* One scale, or one for each element of `axis`, shaped to broadcast over x. */
static Value *scale_for(Builder *b, const Value *x, Value *scale, int axis) {
    scale = ir_cast(b, scale, value_dtype(x));
    if (axis == WHOLE_TENSOR) return ir_reshape(b, scale, (Dims){0});
    scale = ir_reshape(b, scale, DIMS(value_shape(x).at[axis]));
    return ir_align(b, scale, axis, value_rank(x));
}

static Value *quantized(Builder *b, Value *x, Value *scale, Levels levels) {
    return ir_op(
        b, "quantize", VALUES(x, scale),
        ATTRS(attr_float("top", levels.top), attr_bool("ties_to_even", levels.ties_to_even)));
}

static Value *dequantized(Builder *b, Value *x, Value *scale, double top) {
    return ir_op(b, "dequantize", VALUES(x, scale), ATTRS(attr_float("top", top)));
}

/* The rows of ops that also dequantise are marked by their `op`. */
static Value *fake_quantize(Node *n, Value *x, Value *scale) {
    Levels levels = read_levels(n, 1);
    Value *y = quantized(n->b, x, scale, levels);
    return n->op ? dequantized(n->b, y, scale, levels.top) : y;
}

static Value *by_stored_scale(Node *n) {
    Value *x = arg_value(n, "x");
    expect_inference(n, false);
    return fake_quantize(n, x, scale_for(n->b, x, arg_value(n, "in_scale"), WHOLE_TENSOR));
}

/* The second result is the scale. */
static Value *by_largest(Node *n, Value *x, int axis) {
    Builder *b = n->b;
    Ints others = {0};
    for (int i = 0; i < value_rank(x); i++)
        if (i != axis) others.at[others.count++] = i;
    Value *scale = ir_reduce(b, "reduce_max", ir_unary(b, "abs", x), others);
    Value **results = NEW_ARRAY(n->arena, Value *, 2);
    results[0] = fake_quantize(n, x, scale);
    results[1] = merge_axes(b, scale, 0, value_rank(scale));
    return node_results(n, (Values){results, 2});
}

static Value *by_tensor_max(Node *n) { return by_largest(n, arg_value(n, "x"), WHOLE_TENSOR); }

static Value *by_channel_max(Node *n) {
    Value *x = arg_value(n, "x");
    /* Paddle would take the scales from what the op's own result held before. */
    if (!n->op && arg_bool(n, "is_test", false))
        node_refuse(n, "unsupported attribute is_test = 1");
    return by_largest(n, x, arg_axis(n, "quant_axis", 0, value_rank(x)));
}

static Value *dequantize(Node *n) {
    Value *x = arg_value(n, "x");
    Value *scale = scale_for(n->b, x, arg_value(n, "scale"), WHOLE_TENSOR);
    return dequantized(n->b, x, scale, arg_float(n, "max_range", 1));
}

/* With two scales x is a layer's result: they are its filter's and its input's. */
static Value *dequantize_channels(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Values scales = arg_values(n, "scales");
    Ints bits = arg_ints(n, "quant_bits");
    int64_t of_filter = arg_int(n, "quant_axis", 0), of_result = arg_int(n, "x_num_col_dims", 1);
    if (bits.count == 0) bits = INTS(8);
    if (scales.count > 2 || scales.count > bits.count)
        return node_error(n, "expected one or two scales and the bits of each, found %d and %d",
                          scales.count, bits.count);
    int axis = node_axis(n, scales.count == 1 ? of_filter : of_result, value_rank(x));
    Value *scale = scale_for(b, x, scales.at[0], axis);
    double top = top_level(n, bits.at[0]);
    if (scales.count == 1) return dequantized(b, x, scale, top);
    x = ir_mul(b, x, scale);
    scale = scale_for(b, x, scales.at[1], WHOLE_TENSOR);
    return dequantized(b, x, scale, top * top_level(n, bits.at[1]));
}

/* Paddle's quantisation is symmetric: it reads neither the zero point nor the lowest level. */
static Value *linear(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *scale = arg_value(n, "scale");
    Levels levels = read_levels(n, 0);
    levels.top = arg_float(n, "qmax", levels.top);
    int64_t axis = arg_int(n, "quant_axis", 0);
    if (levels.top == 448 || levels.top == 57344)
        node_refuse(n, "unsupported attribute qmax = %g, which stands for float8", levels.top);
    if (arg_bool(n, "only_observer", false)) return x;

    if (n->op) x = ir_cast(b, x, value_dtype(scale));
    scale = scale_for(b, x, scale, axis < 0 ? WHOLE_TENSOR : node_axis(n, axis, value_rank(x)));
    if (n->op) return dequantized(b, x, scale, levels.top);
    expect_inference(n, true);
    return quantized(b, x, scale, levels);
}

/* It only records a scale. Without a result of its own, it leaves x where it is. */
static Value *observe(Node *n) {
    for (int i = 0; i < paddle_node(n)->source->inputs.count && paddle_node(n)->outputs.count == 0;
         i++) {
        const Slot *slot = &paddle_node(n)->source->inputs.items[i];
        if (slot->name && strcmp(slot->name, "X") == 0) paddle_node(n)->outputs = slot->variables;
    }
    return arg_value(n, "x");
}

#define TRAINING "_: InAccum|InState|Iter|in_accum|in_state|iter|moving_rate|window_size"
#define STORED "(in_scale: InScale, " TRAINING ")"
#define PIR_STORED "(x, in_scale, in_accum, in_state, " TRAINING ")"
#define LINEAR "(scale: Scale, _: ZeroPoint|qmin, " TRAINING ") -> Y"
#define PIR_LINEAR "(x, scale, zero_point, in_accum, in_state, _: zero_point|qmin, " TRAINING ")"

const Importer quantize_importers[] = {
    {by_channel_max, NULL, "fake_channel_wise_quantize_abs_max -> Out, OutScale",
     "fake_channel_wise_quantize_abs_max"},
    {by_channel_max, "dequantize", "fake_channel_wise_quantize_dequantize_abs_max -> Out, OutScale",
     "fake_channel_wise_quantize_dequantize_abs_max"},
    {by_stored_scale, NULL,
     "fake_quantize_moving_average_abs_max|fake_quantize_range_abs_max" STORED,
     "fake_quantize_moving_average_abs_max|fake_quantize_moving_average_abs_max_|"
     "fake_quantize_range_abs_max|fake_quantize_range_abs_max_" PIR_STORED},
    {by_stored_scale, "dequantize", "fake_quantize_dequantize_moving_average_abs_max" STORED,
     "fake_quantize_dequantize_moving_average_abs_max|"
     "fake_quantize_dequantize_moving_average_abs_max_" PIR_STORED},
    {by_tensor_max, NULL, "fake_quantize_abs_max -> Out, OutScale", "fake_quantize_abs_max"},
    {by_tensor_max, "dequantize", "fake_quantize_dequantize_abs_max -> Out, OutScale",
     "fake_quantize_dequantize_abs_max"},
    {dequantize, NULL, "fake_dequantize_max_abs(scale: Scale)",
     "fake_dequantize_max_abs(x, scale)"},
    {dequantize_channels, NULL, "fake_channel_wise_dequantize_max_abs(scales: Scales)",
     "fake_channel_wise_dequantize_max_abs(x, scales)"},
    {linear, NULL, "quantize_linear" LINEAR, "quantize_linear" PIR_LINEAR},
    {linear, "dequantize", "dequantize_linear" LINEAR, "dequantize_linear" PIR_LINEAR},
    {observe, NULL, "moving_average_abs_max_scale(" TRAINING ")",
     "moving_average_abs_max_scale(x, in_accum, in_state, " TRAINING ")"},
    {0},
};
