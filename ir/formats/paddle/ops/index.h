/* Indices that come from data, for the importers. One that is out of range fails the run. */
#ifndef PGC_IR_FORMATS_PADDLE_OPS_INDEX_H
#define PGC_IR_FORMATS_PADDLE_OPS_INDEX_H

#include "ir/formats/paddle/node.h"

/* As i64 in [0, size). If it `wraps`, a negative index counts from the end. */
Value *checked_indices(Node *n, Value *indices, Dim size, bool wraps);
/* From row-major positions over some axes to those over one more, of `size`. */
Value *extend_rows(Node *n, Value *rows, Value *indices, Dim size);
/* The last axis of `coordinates` runs over x's first `*depth` axes; this gives the row-major
 * position of each point in those. */
Value *coordinate_rows(Node *n, const Value *x, Value *coordinates, int *depth);

#endif
