/* The elements that Paddle's slices take, for those that read them and those that write them. */
#ifndef PGC_IR_FORMATS_PADDLE_OPS_INDEX_H
#define PGC_IR_FORMATS_PADDLE_OPS_INDEX_H

#include "ir/formats/bounds.h"
#include "ir/formats/paddle/node.h"

/* As in Python, but that in Paddle 2 a backward slice that ends at -1 takes in element 0.
 * Otherwise a backward slice's end is clamped to `lowest_end`. */
Span span_of(Node *n, Bound start, Bound end, int64_t step, Dim size, int64_t lowest_end);

#endif
