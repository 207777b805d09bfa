/* The heads of attention: [batch, heads, sequence, width]. */
#ifndef PGC_IR_FORMATS_ONNX_OPS_HEADS_H
#define PGC_IR_FORMATS_ONNX_OPS_HEADS_H

#include "ir/formats/onnx/node.h"

/* From [batch, sequence, heads * width], and back. */
Value *split_heads(Node *n, Value *x, int64_t heads);
Value *joined_heads(Builder *b, Value *x);
/* Repeats each head for the group of `heads` that shares it. */
Value *shared_heads(Builder *b, Value *x, Dim heads);
/* 1 / sqrt(width), as f32. */
Value *usual_scale(Builder *b, const Value *query);

#endif
