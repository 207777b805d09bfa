/* The composites of training. Those without a builder are made with `ir_op` or `ir_create`.
 *
 * Layers
 *   batch_norm_train(x, scale, bias; epsilon, axis) -> y, mean, variance
 *       With the batch's own statistics. They are vectors, of f32 unless x is f64, and the
 *       variance is the biased one. The attribute `momentum` of `batch_norm`, 0.9 by default,
 *       says how much of a running statistic a step keeps, and `unbiased` that the running
 *       variance follows the unbiased one. With `training`, a `batch_norm` uses the batch's
 *       statistics even outside a training step. With `synchronized`, the batch is that of all
 *       ranks together.
 *   unbiased_variance(x, variance; axis, synchronized = false)
 *   random_uniform(key; shape, stream = 0, dtype = f32)       random_normal, likewise
 *       In [0, 1), or of mean 0 and variance 1. `key` is i64[2]: the seed and the step. An
 *       element depends on those, on `stream` and on its own position, and on nothing else.
 *   dropout(x, [key]; rate, upscale = true, stream = 0)
 *       With a key it zeroes each element with probability `rate`, and if `upscale` divides
 *       the rest by 1 - rate. Without one it is x, times 1 - rate unless `upscale`.
 *
 * Losses, before any mean
 *   softmax_cross_entropy(logits, label; axis, ignore_index = -100, precise = false)
 *       The axis stays, with size 1. `label` is either class numbers of that shape, or floats
 *       of the logits' shape. A class out of range fails the run.
 *   bce(probability, label)       bce_with_logits(logit, label)
 *       The operands broadcast. A probability outside [0, 1] gives NaN.
 *
 * Updates, by Paddle's formulas. `rate` and the powers have one element.
 *   sgd(param, grad, rate) -> param
 *   momentum(param, grad, rate, velocity; mu, nesterov = false, l2 = 0, rescale = 1)
 *       -> param, velocity
 *   adam(param, grad, rate, moment1, moment2, power1, power2; beta1, beta2, epsilon, decay = 0)
 *       -> param, moment1, moment2, power1, power2.       With `decay` it is AdamW.
 *   One op may update many params, which lie in the rows of a matrix. It then takes `owners`, with
 *   the number of each row's param, and perhaps `decays` in place of `l2` or `decay`. That, `rate`
 *   and the powers may be columns, [params, 1].
 */
#ifndef PGC_IR_OPS_TRAINING_H
#define PGC_IR_OPS_TRAINING_H

#include "ir/ops/primitives.h"

enum { UPDATE_PARAM, UPDATE_GRAD, UPDATE_RATE };
/* The attribute of an update that `decays` replaces. */
static inline const char *update_decay_name(const Op *op) {
    return op_is(op, "adam") ? "decay" : "l2";
}

/* The state that is the key of every random op, and the one that is the learning rate. */
#define RANDOM_STATE "random_state"
#define LEARNING_RATE "learning_rate"

#endif
