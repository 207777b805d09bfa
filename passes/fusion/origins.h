/* Origins as the units of fusion: the ops that one source op became, and those of its gradient. */
#ifndef PGC_PASSES_FUSION_ORIGINS_H
#define PGC_PASSES_FUSION_ORIGINS_H

#include "passes/pass.h"

/* The one region that asks for its cheap ops to be computed again at each tap of a window. */
#define RELU_DEPTHWISE_CONV "fused_relu_depthwise_conv"

bool same_origin(const Op *a, const Op *b);
/* Also if one belongs to the gradient of the other's source op. */
bool same_origin_or_gradient(const Op *a, const Op *b);
bool is_from_gradient(const Op *op);
Origin origin_of_gradient(Arena *arena, Origin forward);

/* Makes each op that has no origin a source op of its own, or part of the gradient of one. */
void name_origins(PassContext *context, Function *function);

#endif
