/* What the readers of control flow have in common. */
#ifndef PGC_IR_FORMATS_BLOCKS_H
#define PGC_IR_FORMATS_BLOCKS_H

#include "ir/ir.h"

/* For a block that no op will own, so that what it used is unused again. */
void discard_block(Block *block);
/* Whether the value is one integer or bool that is known at compile time. */
bool is_known_integer(const Value *value, int64_t *known);
/* Whether it depends on a size that was made after the program had `count` of them. */
bool depends_on_sizes_from(const Program *program, Dim size, int count);
bool any_poison(Values values);

#endif
