/* What the passes that use the linearity of convs share. They come before `layout`, so images are
 * [n, channels, height, width]. */
#ifndef PGC_PASSES_SIMPLIFY_CONVS_H
#define PGC_PASSES_SIMPLIFY_CONVS_H

#include "passes/pass.h"

enum { CHANNELS = 1, HEIGHT = 2, WIDTH = 3, IMAGE_RANK = 4 };

/* Whether `op` is a conv of f32 images, in one group, whose filter can be rearranged beforehand. */
static inline bool is_plain_conv(const Op *op) {
    return op_is(op, "conv") && op_int(op, "groups") == 1 && !op_bool(op, "channels_last") &&
           value_rank(op_result(op, 0)) == IMAGE_RANK && value_dtype(op_operand(op, 0)) == F32 &&
           contraction_precision(op) == PRECISION_FP32 && value_is_invariant(op_operand(op, 1)) &&
           !value_is_invariant(op_operand(op, 0));
}

static inline bool is_plain_pointwise_conv(const Op *op) {
    return is_plain_conv(op) && op_is_pointwise_conv(op);
}

static inline Value *pointwise_conv(Builder *b, Value *x, Value *filter, int64_t groups) {
    return ir_conv(b, x, filter, (Window){0}, groups);
}

#endif
