/* Arithmetic on boxes, [..., 4], for the importers. It works on pairs (x, y), [..., 2]. */
#ifndef PGC_IR_FORMATS_PADDLE_OPS_BOXES_H
#define PGC_IR_FORMATS_PADDLE_OPS_BOXES_H

#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"

/* `count` elements of the last axis. */
Value *columns(Builder *b, Value *x, int first, int count);
/* From rows that begin with a height and a width. */
Value *width_and_height(Builder *b, Value *sizes);

/* `border` is 1 if a box includes its last pixel, else 0. */
Value *box_size(Builder *b, Value *boxes, int border);
/* The priors, moved by the deltas' first pair and scaled by the exponential of their second,
 * which counts as at most `limit`. */
Value *decode_boxes(Builder *b, Value *priors, Value *deltas, int border, double limit);

/* Reports an error unless x is of floats, and has the rank `rank` and a last axis of 4. */
bool node_check_boxes(Node *n, const Value *x, int rank);
/* A list of numbers as a vector. */
Value *arg_vector(Node *n, const char *name, DType dtype);

#endif
