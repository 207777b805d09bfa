/* A plugin's op may have the name of a built-in that came after the plugin ABI's first release.
 *
 * Each side then keeps its own. To pgc's code the name means the built-in, and the plugin's op is
 * NAME__plugin. To everyone outside (plugins, hosts, and text) it means the plugin's op, and the
 * built-in is pgc_NAME. */
#ifndef PGC_IR_CORE_SHADOWING_H
#define PGC_IR_CORE_SHADOWING_H

#include "ir/core/op_set.h"

#define SHADOW_SUFFIX "__plugin"

bool op_name_is_reserved(const char *name);
/* By either of its names; NULL for a built-in op. */
const OpDef *op_set_find_added(const OpSet *set, const char *name);

/* tools/library/interface.sh exports each outer_NAME in place of NAME. */
const OpDef *outer_op_set_find(const OpSet *set, const char *name);
const char *outer_op_name(const Op *op);
bool outer_op_is(const Op *op, const char *name);
Op *outer_value_op_if(const Value *value, const char *name);
Op *outer_ir_create(Builder *b, const char *name, Values operands, Attrs attrs, Block *body);
Value *outer_ir_op(Builder *b, const char *name, Values operands, Attrs attrs);
Value *outer_ir_unary(Builder *b, const char *name, Value *x);
Value *outer_ir_binary(Builder *b, const char *name, Value *x, Value *y);

#endif
