/* Indices that come from data, for the importers. One that is out of range fails the run.
 * A row is a row-major position in a tensor's first few axes. */
#ifndef PGC_IR_FORMATS_INDICES_H
#define PGC_IR_FORMATS_INDICES_H

#include "ir/formats/node.h"

/* As i64 in [0, size). If it `wraps`, a negative index counts from the end. */
Value *checked_indices(Node *n, Value *indices, Dim size, bool wraps);
/* From rows over some axes to those over one more, of `size`. */
Value *extend_rows(Node *n, Value *rows, Value *indices, Dim size);
/* The row of each point in x's first `*depth` axes. The last axis of `coordinates` runs over those,
 * but for the first `batch_axes`, which it has in common with x. */
Value *coordinate_rows(Node *n, const Value *x, Value *coordinates, int batch_axes, int *depth);
/* Rows over as many axes as the indices have: an index gives the coordinate on `axis`, and its own
 * place the others. */
Value *rows_along(Node *n, const Value *x, Value *indices, int axis);
/* The same for indices of x's rank: positions in the flattened x. */
Value *element_positions(Node *n, const Value *x, Value *indices, int axis);

/* `ir_scatter` into x with its first `depth` axes taken as one. */
Value *scatter_rows(Builder *b, const char *combine, Value *x, int depth, Value *rows,
                    Value *updates);
/* Divides each row of `sums` by the number of its terms. Integers round down. */
Value *scattered_means(Builder *b, Value *sums, Value *rows, bool include_self);

#endif
