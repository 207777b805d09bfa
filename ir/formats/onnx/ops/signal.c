/* Fourier transforms, and the windows and filters that go with them. */
#include <math.h>

#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"
#include "ir/ops/einsum.h"
#include "ir/ops/expressions.h"

static Dim arg_size(Node *n, const char *name) {
    Dims list = arg_dims(n, name);
    if (list.count == 1 && !dim_proves_lt(list.at[0], dim_of(0))) return list.at[0];
    node_error(n, "expected one size as its %s", name);
    return dim_of(1);
}

/* The angle of `steps` in a circle of `period` of them. */
static Value *angle_of(Builder *b, Value *steps, Dim period) {
    Value *turned = times(b, ir_cast(b, steps, F64), 2 * M_PI);
    return ir_div(b, turned, ir_dim(b, F64, period));
}

/* ---- Transforms ---- */

/* Up to this length one matrix product beats two smaller ones. */
enum { LONGEST_DIRECT = 512 };

typedef struct Complex {
    Value *real, *imaginary; /* the second is NULL for a real signal */
} Complex;

typedef struct Transform {
    Dim length, bins;
    bool is_inverse;
} Transform;

/* `op` is `mul` or `matmul`. */
static Complex complex_product(Builder *b, const char *op, Complex x, Complex y) {
    Complex z;
    z.real = ir_binary(b, op, x.real, y.real);
    z.imaginary = ir_binary(b, op, x.real, y.imaginary);
    if (!x.imaginary) return z;
    z.real = ir_sub(b, z.real, ir_binary(b, op, x.imaginary, y.imaginary));
    z.imaginary = ir_add(b, z.imaginary, ir_binary(b, op, x.imaginary, y.real));
    return z;
}

/* Element [j, k] is the transform's root of unity to the power j * k. */
static Complex roots_of_unity(Builder *b, Transform t, Dim rows, Dim columns, DType dtype) {
    Value *j = places_along(b, rows, 0, 2), *powers = ir_mul(b, j, places_along(b, columns, 1, 2));
    Value *angle = angle_of(b, ir_binary(b, "rem", powers, ir_dim(b, I64, t.length)), t.length);
    Value *cosine = ir_cast(b, ir_unary(b, "cos", angle), dtype);
    return (Complex){cosine,
                     ir_cast(b, times(b, ir_unary(b, "sin", angle), t.is_inverse ? 1 : -1), dtype)};
}

static Complex reshaped(Builder *b, Complex x, Dims shape) {
    x.real = ir_reshape(b, x.real, shape);
    if (x.imaginary) x.imaginary = ir_reshape(b, x.imaginary, shape);
    return x;
}

/* Takes x as matrices of the given shape, and returns their columns as the rows of one. */
static Complex columns_of(Builder *b, Complex x, Dim count, int64_t rows, int64_t columns) {
    x = reshaped(b, x, DIMS(count, dim_of(rows), dim_of(columns)));
    x.real = transposed_if(b, x.real, true);
    if (x.imaginary) x.imaginary = transposed_if(b, x.imaginary, true);
    return reshaped(b, x, DIMS(dim_times(count, columns), dim_of(rows)));
}

/* The largest up to the square root; 1 if the transform is not to be split. */
static int64_t factor_of(Dim length) {
    if (!dim_is_constant(length) || length.constant <= LONGEST_DIRECT) return 1;
    int64_t factor = (int64_t)sqrt((double)length.constant);
    while (length.constant % factor) factor--;
    return factor;
}

/* Of each row of a matrix, without the inverse's division. A long one is split as by Cooley and
 * Tukey. */
static Complex transform_rows(Builder *b, Complex x, Transform t) {
    if (value_is_poison(x.real)) return (Complex){x.real, x.real};
    DType dtype = value_dtype(x.real);
    int64_t down = factor_of(t.length), across = t.length.constant / down;
    if (down == 1)
        return complex_product(b, "matmul", x, roots_of_unity(b, t, t.length, t.bins, dtype));

    Dim count = value_dim(x.real, 0);
    Transform first = {dim_of(down), dim_of(down), t.is_inverse};
    Transform second = {dim_of(across), dim_of(across), t.is_inverse};
    x = transform_rows(b, columns_of(b, x, count, down, across), first);
    x = reshaped(b, x, DIMS(count, second.length, first.length));
    x = complex_product(b, "mul", x, roots_of_unity(b, t, second.length, first.length, dtype));
    x = transform_rows(b, columns_of(b, x, count, across, down), second);
    x = reshaped(b, columns_of(b, x, count, down, across), DIMS(count, t.length));
    x.real = ir_slice_axis(b, x.real, 1, dim_of(0), 1, t.bins);
    x.imaginary = ir_slice_axis(b, x.imaginary, 1, dim_of(0), 1, t.bins);
    return x;
}

static Value *part_of(Builder *b, Value *x, int index) {
    return ir_slice_axis(b, x, value_rank(x) - 1, dim_of(index), 1, dim_of(1));
}

/* [batch..., length, 1 or 2] to [batch..., bins, 2]. */
static Value *transform(Node *n, Value *x, Transform t) {
    Builder *b = n->b;
    if (value_is_poison(x)) return x;
    int last = value_rank(x) - 1;
    Dims batch = dims_slice(value_shape(x), 0, last - 1);
    Complex signal = {part_of(b, x, 0)};
    if (dim_is(value_dim(x, last), 2))
        signal.imaginary = part_of(b, x, 1);
    else if (!dim_is(value_dim(x, last), 1))
        return node_error(n, "expected a last axis of size 1 or 2, found %s", ir_type_name(b, x));
    if (!ir_require(b, t.length, RELATION_AT_LEAST, dim_of(1), "the length of the transform"))
        return ir_poison(b);
    signal = transform_rows(b, reshaped(b, signal, DIMS(dims_product(batch), t.length)), t);
    signal = reshaped(b, signal, dims_join(batch, DIMS(t.bins, dim_of(1))));
    return ir_concat(b, VALUES(signal.real, signal.imaginary), last);
}

/* Cuts the axis, or fills it with zeros. */
static Value *with_size(Builder *b, Value *x, int axis, Dim size) {
    if (value_is_poison(x)) return x;
    Dim kept = dim_min(size, value_dim(x, axis));
    Dims none = dims_repeat(value_rank(x), dim_of(0)), high = none;
    high.at[axis] = dim_sub(size, kept);
    x = ir_slice_axis(b, x, axis, dim_of(0), 1, kept);
    return ir_pad(b, x, number_like(b, x, 0), none, high);
}

static Dim one_side_of(Dim length) { return dim_plus(dim_div(length, dim_of(2)), 1); }

/* In a real signal's spectrum, a bin stands for its mirror image too, unless it is its own. */
static Value *with_mirrored_bins(Builder *b, Value *x, int axis, Dim length) {
    Dim bins = one_side_of(length);
    Value *twice = times(b, places_along(b, bins, axis, axis + 2), 2);
    Value *is_own = is_zero(b, ir_binary(b, "rem", twice, ir_dim(b, I64, length)));
    x = with_size(b, x, axis, bins);
    return ir_select(b, is_own, x, times(b, x, 2));
}

static Value *fourier(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    if (!node_check_rank(n, x, 2, MAX_RANK)) return node_skip(n);
    int place = value_rank(x) - 2;
    int axis = arg_axis(n, "axis", onnx_opset(n) < 20 ? 1 : -2, value_rank(x));
    bool is_inverse = arg_bool(n, "inverse", false), is_one_sided = arg_bool(n, "onesided", false);
    bool gives_real = is_inverse && is_one_sided;
    Dim length = gives_real ? dim_times(dim_plus(value_dim(x, axis), -1), 2) : value_dim(x, axis);
    if (arg_given(n, "dft_length")) length = arg_size(n, "dft_length");
    if (axis > place) return node_error(n, "expected an axis before the last");

    Value *y = move_axis(b, widened(b, x), axis, place);
    if (gives_real) y = with_mirrored_bins(b, y, place, length);
    Transform t = {length, is_one_sided && !is_inverse ? one_side_of(length) : length, is_inverse};
    y = transform(n, with_size(b, y, place, length), t);
    if (value_is_poison(y)) return y;
    if (gives_real) y = part_of(b, y, 0);
    if (is_inverse) y = ir_div(b, y, ir_dim(b, value_dtype(y), length));
    return cast_like(b, move_axis(b, y, place, axis), x);
}

/* PyTorch leaves out a real signal's last axis. */
static Value *short_time_fourier(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *window = arg_optional(n, "window");
    if (!node_check_rank(n, x, 2, 3) || (window && !node_check_rank(n, window, 1, 1)) ||
        !arg_required(n, "frame_step"))
        return node_skip(n);
    Dim length = window ? value_dim(window, 0) : value_dim(x, 1);
    if (arg_given(n, "frame_length")) length = arg_size(n, "frame_length");
    Attr stride = attr_int("stride", arg_int(n, "frame_step", 1));
    Transform t = {length, arg_bool(n, "onesided", true) ? one_side_of(length) : length};
    if (!dim_is_constant(length))
        return node_error(n, "unsupported frames of an open size; --shape may fix it");

    Value *frames = ir_op(b, "unfold", VALUES(ir_align(b, widened(b, x), 0, 3)),
                          ATTRS(attr_int("axis", 1), attr_int("size", length.constant), stride));
    if (window)
        frames = ir_mul(b, frames, ir_reshape(b, widened(b, window), DIMS(length, dim_of(1))));
    return cast_like(b, transform(n, frames, t), x);
}

/* ---- Windows and filters ---- */

/* constant - first * cos(angle) + second * cos(2 * angle) */
static Value *cosine_window(Node *n, double constant, double first, double second) {
    Builder *b = n->b;
    Dim size = arg_size(n, "size");
    Dim period = arg_bool(n, "periodic", true) ? size : dim_plus(size, -1);
    Value *angle = angle_of(b, ir_iota(b, DIMS(size), 0), period);
    Value *window = ir_stretch(b, ir_unary(b, "cos", angle), -first, constant);
    if (second != 0)
        window = ir_add(b, window, times(b, ir_unary(b, "cos", times(b, angle, 2)), second));
    return ir_cast(b, window, arg_dtype(n, "output_datatype", F32));
}

static Value *hann(Node *n) { return cosine_window(n, 0.5, 0.5, 0); }
static Value *blackman(Node *n) { return cosine_window(n, 0.42, 0.5, 0.08); }
static Value *first_hamming(Node *n) { return cosine_window(n, 25.0 / 46, 21.0 / 46, 0); }

static Value *hamming(Node *n) {
    double alpha = arg_float(n, "alpha", 0.54F);
    return cosine_window(n, alpha, arg_float(n, "beta", 0.46F), 0);
}

/* Mels are a multiple of log(1 + hertz / MEL_CORNER). */
enum { MEL_CORNER = 700 };

static Value *pitch_of(Node *n, const char *name) {
    Value *hertz = ir_cast(n->b, arg_value(n, name), F64);
    return ir_unary(n->b, "log1p", ir_binary_number(n->b, "div", hertz, MEL_CORNER));
}

/* The bins of `count` evenly spaced pitches, which end a step short of the upper edge. */
static Value *mel_corners(Node *n, Dim count, Dim length) {
    Builder *b = n->b;
    Value *low = pitch_of(n, "lower_edge_hertz"), *high = pitch_of(n, "upper_edge_hertz");
    Value *span = ir_sub(b, high, low), *step = ir_div(b, span, ir_dim(b, F64, count));
    Value *pitch = ir_add(b, ir_mul(b, ir_cast(b, ir_iota(b, DIMS(count), 0), F64), step), low);
    Value *hertz = times(b, ir_unary(b, "expm1", pitch), MEL_CORNER);
    Value *cycles = ir_mul(b, hertz, ir_dim(b, F64, dim_plus(length, 1)));
    return ir_unary(b, "floor", ir_div(b, cycles, ir_cast(b, arg_value(n, "sample_rate"), F64)));
}

/* A column is a triangle over three corners in a row. */
static Value *mel_filters(Node *n) {
    Builder *b = n->b;
    Dim filters = arg_size(n, "num_mel_bins"), length = arg_size(n, "dft_length");
    Value *corners = mel_corners(n, dim_plus(filters, 2), length);
    Value *peak = ir_slice_axis(b, corners, 0, dim_of(1), 1, filters);
    Value *left = ir_slice_axis(b, corners, 0, dim_of(0), 1, filters);
    Value *right = ir_slice_axis(b, corners, 0, dim_of(2), 1, filters);
    Value *bin = ir_cast(b, places_along(b, one_side_of(length), 0, 2), F64);
    Value *foot = ir_select(b, ir_binary(b, "lt", bin, peak), left, right);
    Value *run = ir_sub(b, bin, foot), *width = ir_sub(b, peak, foot);
    Value *height = ir_binary_number(b, "max", ir_div(b, run, width), 0);
    height = replaced(b, height, is_zero(b, width), 0);
    height = replaced(b, height, ir_binary(b, "eq", bin, peak), 1);
    return ir_cast(b, height, arg_dtype(n, "output_datatype", F32));
}

const OnnxImporter onnx_signal_importers[] = {
    {"BlackmanWindow(size)", 17, blackman},
    {"DFT(x, dft_length, axis)", 17, fourier},
    {"HammingWindow(size)", 17, first_hamming},
    {"HammingWindow(size)", 29, hamming},
    {"HannWindow(size)", 17, hann},
    {"MelWeightMatrix(num_mel_bins, dft_length, sample_rate, lower_edge_hertz, upper_edge_hertz)",
     17, mel_filters},
    {"STFT(x, frame_step, window, frame_length)", 17, short_time_fourier},
    {0},
};
