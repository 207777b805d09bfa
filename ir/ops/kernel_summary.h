/* What profiles, graphs and reports say of a launched op: `fused`, or one with a C kernel. */
#ifndef PGC_IR_OPS_KERNEL_SUMMARY_H
#define PGC_IR_OPS_KERNEL_SUMMARY_H

#include "ir/core/graph.h"

/* As in `depthwise conv 3x3`, `matmul` or `map`. */
const char *kernel_kind(Arena *arena, const Op *kernel);

/* The types of the source ops that it computes, each once, as in `conv2d, batch_norm, relu`. An op
 * with no origin gives its own name. */
const char *kernel_sources(Arena *arena, const Op *kernel);

/* The size of its operands and its results. */
Dim kernel_bytes(const Op *kernel);

#endif
