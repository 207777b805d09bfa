/* The tables of op definitions, each ending in a zeroed row, and the checks that they share. */
#ifndef PGC_IR_OPS_FAMILIES_H
#define PGC_IR_OPS_FAMILIES_H

#include "ir/ops/control.h"
#include "ir/ops/primitives.h"

extern const OpDef source_ops[], elementwise_ops[], view_ops[], selection_ops[], reduce_ops[],
    window_ops[], matmul_ops[], structure_ops[], control_ops[];
extern const OpDef unfold_ops[], conv_grad_ops[], direct_ops[], collective_ops[];
extern const OpDef ordering_ops[], suppression_ops[], region_ops[];
extern const OpDef optimizer_ops[], special_ops[];
extern const OpDef activation_ops[], normalize_ops[], pool_ops[], lookup_ops[], resize_ops[],
    conv_transpose_ops[], quantize_ops[], sampling_ops[], accumulate_ops[];
extern const OpDef statistics_ops[], softmax_ops[], binary_loss_ops[], random_ops[],
    activation_grad_ops[], accumulate_grad_ops[];

/* As C_KERNEL, for a text that several kernels share. */
#define C_TEXT(name, ...) __VA_ARGS__ static const char name[] = #__VA_ARGS__
#define KERNEL_IN(text, name) (&(const CKernel){name, #name, text})

/* Each reports what is wrong and returns false. */
bool expect_axis(Builder *b, const Op *op, int64_t axis, int rank);
bool expect_float(Builder *b, const Op *op, const Value *x);
bool expect_floats(Builder *b, const Op *op); /* every operand */
bool expect_number(Builder *b, const Op *op, const Value *x);
bool expect_same_dtype(Builder *b, const Op *op, const Value *x, const Value *y);
/* A list attribute with an item for each of `count` axes. */
bool expect_length(Builder *b, const Op *op, const char *attr, int found, int count);
/* The first operand and the attributes of an op that slides a window. */
bool expect_window(Builder *b, const Op *op);
bool expect_window_steps(Builder *b, const Op *op, const Window *w, int count);
/* The second operand and the groups of a conv, transposed or not. */
bool expect_filter(Builder *b, const Op *op);
/* The `precision` of a matmul or conv, and the type of its result, which follows from it. */
bool expect_precision(Builder *b, const Op *op);
DType contraction_dtype(const Op *op);

/* The one size that `x` and `y` must both be, on `axis`; a fixed one if either is. */
Dim unify_sizes(Builder *b, Dim x, Dim y, int axis);
/* The shape that both broadcast to. */
Dims broadcast_shapes(Builder *b, Dims x, Dims y);

/* The attributes that `op_window` reads, apart from the size. */
/* clang-format off */
#define SLIDING_ATTRS                                                                   \
    {"strides", ATTR_INTS, ATTR_DEFAULTED}, {"dilations", ATTR_INTS, ATTR_DEFAULTED},   \
    {"pad_low", ATTR_DIMS, ATTR_DEFAULTED}, {"pad_high", ATTR_DIMS, ATTR_DEFAULTED},    \
    {"channels_last", ATTR_BOOL, ATTR_DEFAULTED}
/* clang-format on */

/* Makes an op with those attributes and up to MAX_OWN_ATTRS more. */
enum { MAX_OWN_ATTRS = 4 };
Value *sliding_op(Builder *b, const char *name, Values operands, Window w, Attrs own);

/* Composites of several steps work in this type, and round once at their end. */
static inline Value *at_least_f32(Builder *b, Value *x) {
    return value_dtype(x) == F64 ? x : ir_cast(b, x, F32);
}

/* The pairs of sizes in which the two blocks' results differ. */
SizeFlows branch_size_flows(const Block *if_true, const Block *if_false);
/* The sizes of its results that the block finds itself, each as both values. */
SizeFlows escaping_size_flows(const Block *block);
/* `type` with the first, or the second, value in place of each size. */
Type type_after_flows(Type type, const SizeFlows *flows, bool first);

#endif
