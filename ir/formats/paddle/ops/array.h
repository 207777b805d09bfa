/* A tensor array is held as its items, stacked along a new first axis. */
#ifndef PGC_IR_FORMATS_PADDLE_OPS_ARRAY_H
#define PGC_IR_FORMATS_PADDLE_OPS_ARRAY_H

#include "ir/formats/paddle/node.h"

/* It takes its element type and shape from the first item that is written. */
Value *empty_array(Builder *b);
/* True if the op has an array as an operand, and its importer would take that for a tensor. */
bool misuses_array(Arena *arena, const SourceOp *op);

#endif
