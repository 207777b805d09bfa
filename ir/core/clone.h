/* Copying ops, with their blocks, to where a builder stands. */
#ifndef PGC_IR_CORE_CLONE_H
#define PGC_IR_CORE_CLONE_H

#include "ir/core/builder.h"

/* It remembers what stands for each value and size in the copy. Those that it has not been told of,
 * and has not copied, stand for themselves; so to copy from another program, tell it of them all.
 * That program's params are imported, and it must last as long as the builder's. */
typedef struct Cloner Cloner;

Cloner *cloner_create(Arena *arena, Builder *b);
void cloner_map_value(Cloner *c, const Value *original, Value *copy);
void cloner_map_size(Cloner *c, Dim size, Dim copy);
Value *cloner_value(const Cloner *c, Value *original);
Dim cloner_dim(const Cloner *c, Dim original);
Type cloner_type(const Cloner *c, Type original);

/* The sizes that the op binds are new ones in the copy. NULL on an error. */
Op *cloner_copy(Cloner *c, const Op *op);
/* Copies all but the block's `return`, and gives what that would return. */
Values cloner_inline(Cloner *c, const Block *block, Values arguments);
/* Requires, where the builder stands, what the function requires of its sizes. */
void cloner_require(Cloner *c, const Function *function);

/* A new function of the same program, with the same inputs, requirements and outputs. */
Function *function_clone(Builder *b, const Function *function, const char *name);
/* It shares the program's arena, and its params' data. NULL on an error. */
Program *program_clone(const Program *program, Diag *diag);

#endif
