/* A tensor array is held as two tensors: its items, stacked along a new first axis, and the number
 * of rows that each has. Where those may differ, the items are padded to a found size; in any
 * other case the counts are not read. */
#ifndef PGC_IR_FORMATS_PADDLE_OPS_ARRAY_H
#define PGC_IR_FORMATS_PADDLE_OPS_ARRAY_H

#include "ir/formats/paddle/node.h"

/* It takes its element type and shape from the first item that is written. */
Value *empty_array(Builder *b);
/* For the ops that take either a tensor or an array: the importer for an array, or NULL. */
const Importer *array_importer(Arena *arena, const SourceOp *op);
/* True if the op has an array as an operand, and its importer would take that for a tensor. */
bool misuses_array(Arena *arena, const SourceOp *op);

#endif
