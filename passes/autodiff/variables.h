/* The values that the options of a pass name, to be differentiated by or to be held fixed. */
#ifndef PGC_PASSES_AUTODIFF_VARIABLES_H
#define PGC_PASSES_AUTODIFF_VARIABLES_H

#include "passes/pass.h"

typedef VEC(Value *) ValueList;

static inline Values as_values(ValueList list) { return (Values){list.items, list.count}; }
bool is_among(ValueList list, const Value *value);
/* A param's name, or else the value's own. */
const char *variable_name(Arena *arena, const Value *value);

/* Makes every read of the param, at any depth, a use of `value`, which is in the function's body
 * and stands before them all. */
void replace_reads(const Function *function, const Param *param, Value *value);

/* A param among these is read once, at the start of the function, and handed to the blocks that
 * use it, so that one value collects its whole gradient. */
ValueList trainable_variables(PassContext *context, Function *function);
/* Those that the option lists: inputs, params, or values of the function's body. */
ValueList named_variables(PassContext *context, Function *function, const char *option);

#endif
