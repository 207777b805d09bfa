/* Builders for the primitive ops: the only ones that the interpreter and the back ends see.
 * Axes are never negative. Where an op would do nothing, these return the operand. */
#ifndef PGC_IR_OPS_PRIMITIVES_H
#define PGC_IR_OPS_PRIMITIVES_H

#include "ir/core/opdef.h"

/* ---- Sources ---- */

/* Up to MAX_KNOWN elements are copied into a `constant {value}`. More become a constant param
 * named after the origin, whose data must live as long as the program. */
Value *ir_constant(Builder *b, Tensor tensor);
/* Constants of rank 0. */
Value *ir_scalar(Builder *b, DType dtype, double value);
Value *ir_integer(Builder *b, DType dtype, int64_t value);
Value *ir_full(Builder *b, Type type, double value);
/* param {name}. A mutable one reads as it was when the function was entered. */
Value *ir_param(Builder *b, const Param *param);
Param *op_param(const Op *op); /* of a `param` or a `store`; else NULL */
/* dims {values}: sizes as an i64 vector. */
Value *ir_dims(Builder *b, Dims values);
/* One size, as a value of rank 0. */
Value *ir_dim(Builder *b, DType dtype, Dim value);
/* iota {shape, axis}: i64 elements that equal their index along `axis`. */
Value *ir_iota(Builder *b, Dims shape, int axis);

/* ---- Elementwise. Operands have one element type, and broadcast as in NumPy, except that only
 * a size known to be 1 stretches: two open sizes are required to be equal. ---- */

/* neg abs exp log sqrt tanh erf sin cos floor ceil round not */
Value *ir_unary(Builder *b, const char *name, Value *x);
/* add sub mul div rem pow min max and or xor; eq ne lt le give bool */
Value *ir_binary(Builder *b, const char *name, Value *x, Value *y);
/* The same, with a number of x's element type as the second operand. */
Value *ir_binary_number(Builder *b, const char *name, Value *x, double y);
Value *ir_add(Builder *b, Value *x, Value *y);
Value *ir_sub(Builder *b, Value *x, Value *y);
Value *ir_mul(Builder *b, Value *x, Value *y);
Value *ir_div(Builder *b, Value *x, Value *y);
Value *ir_select(Builder *b, Value *condition, Value *if_true, Value *if_false);
/* cast {to} */
Value *ir_cast(Builder *b, Value *x, DType to);
/* check {message}: the integers x. Where `ok` is false the run fails with
 * "ORIGIN: MESSAGE, found ELEMENT". */
Value *ir_check(Builder *b, Value *x, Value *ok, const char *message);

/* ---- Views ---- */

/* reshape {shape} */
Value *ir_reshape(Builder *b, Value *x, Dims shape);
/* Puts axes of size 1 around x's, so that it has `rank` axes and its first is at `axis`. */
Value *ir_align(Builder *b, Value *x, int axis, int rank);
/* transpose {perm}: the result's axis i is x's axis perm[i]. */
Value *ir_transpose(Builder *b, Value *x, Ints perm);
/* broadcast {shape} */
Value *ir_broadcast(Builder *b, Value *x, Dims shape);
/* slice {starts, steps, shape}: element i of an axis is x's start + i * step. Steps may be
 * negative, and empty `steps` means ones. Every element must lie inside x. */
Value *ir_slice(Builder *b, Value *x, Dims starts, Ints steps, Dims shape);
Value *ir_slice_axis(Builder *b, Value *x, int axis, Dim start, int64_t step, Dim size);
/* stop_gradient: x, through which no gradient flows. */
Value *ir_stop_gradient(Builder *b, Value *x);
/* unpack {axis, size}: reads packed weights. `panels` is [p, d..., width]; the result is [d...]
 * with an axis of `size` inserted at `axis`, whose element i is [i / width, d..., i % width].
 * It is never invariant, which keeps it from being folded back into the plain layout. */
Value *ir_unpack(Builder *b, Value *panels, int axis, Dim size);

/* ---- Selections ---- */

/* pad {low, high}: neither is negative. `fill` has rank 0. */
Value *ir_pad(Builder *b, Value *x, Value *fill, Dims low, Dims high);
/* concat {axis}. With the annotation `coalesce`, the parts are computed by kernels of their own,
 * straight into their places if the memory plan can arrange it. */
Value *ir_concat(Builder *b, Values parts, int axis);
/* gather {axis}: the axes of `indices` take the place of `axis`. Indices are clamped into
 * range; put an `ir_check` on them if the source wants an error. */
Value *ir_gather(Builder *b, Value *x, Value *indices, int axis);

/* ---- Reductions ---- */

/* reduce_sum reduce_prod reduce_max reduce_min {axes}. Reduced axes stay, with size 1. Over no
 * elements they give 0, 1, the lowest value (-inf for floats) and the highest. Not for bool. */
Value *ir_reduce(Builder *b, const char *name, Value *x, Ints axes);

/* Which of several equal extremes get the gradient: each all of it, the first, or each a share. */
typedef enum Ties { TIES_EACH, TIES_FIRST, TIES_SHARE } Ties;

/* reduce_max reduce_min {axes, ties = TIES_EACH} */
Value *ir_extreme(Builder *b, const char *name, Value *x, Ints axes, Ties ties);

/* How a window slides over the spatial axes of [n, c, spatial...], or of [n, spatial..., c].
 * Each list has an item a spatial axis. Padding may be negative at the high end only. The output
 * size is (in + low + high - dilation * (size - 1) - 1) / stride + 1. */
typedef struct Window {
    Ints size, strides, dilations;
    Dims pad_low, pad_high;
    bool channels_last;
} Window;

/* The window of a conv or of a window op. */
Window op_window(const Op *op);
static inline int window_first_axis(const Window *window) { return window->channels_last ? 1 : 2; }
static inline int window_channel_axis(const Window *window) {
    return window->channels_last ? window->size.count + 1 : 1;
}

/* window_sum window_max {size, strides, dilations, pad_low, pad_high, channels_last}. Padding
 * takes no part. In attributes, an empty list means ones, or zeros for padding. */
Value *ir_window(Builder *b, const char *name, Value *x, Window window);

/* ---- Contractions. With {precision = "tf32"} the operands are f32, and are rounded to 10 bits of
 * fraction, halves away from zero. With "bf16" they are bf16. Either way the result is f32. ---- */

/* [batch..., m, k] by [batch..., k, n]; the batch axes broadcast. */
Value *ir_matmul(Builder *b, Value *x, Value *y);
/* conv {strides, dilations, pad_low, pad_high, channels_last, groups}. In either layout the
 * filter is [out, in / groups, spatial...], of fixed size; `window.size` is taken from it. */
Value *ir_conv(Builder *b, Value *x, Value *filter, Window window, int64_t groups);

/* ---- Structure ---- */

/* Ends a block. */
Op *ir_return(Builder *b, Values results);
/* store {name}: the value that a mutable param has once the function has succeeded. It stands in
 * the function's body, not in a nested block, and at most once for each param. */
Op *ir_store(Builder *b, const Param *param, Value *value);
/* One kernel. The body sees nothing but its arguments, which stand for the operands, and returns
 * the results. Its annotations are described in ir/core/kernel.h. */
Op *ir_fused(Builder *b, Values operands, Block *body);

/* The arithmetic that `op` does, counting a multiply-add as two; for `fused`, its body's. */
Dim op_flops(const Op *op);

#endif
