/* Ops beyond the built-in ones, and how the ops of a model file become them. docs/custom-ops.md
 * is the guide. */
#ifndef PGC_IR_CORE_OP_SET_H
#define PGC_IR_CORE_OP_SET_H

#include "ir/core/opdef.h"

/* ---- Reading an op of a model file ---- */

/* An op as its file gives it. It, and what it hands out, last only while it is imported. */
typedef struct ForeignOp ForeignOp;

/* Builds what `op` computes, and sets its results. Errors go through `ir_error`, and so does every
 * operand or attribute that is left unread. */
typedef void ImportFunction(Builder *b, ForeignOp *op);

const char *foreign_type(const ForeignOp *op);
int foreign_operand_count(const ForeignOp *op); /* both count slots */
int foreign_result_count(const ForeignOp *op);

/* Operands and results lie in slots. Where the format names its slots, `slot` chooses one; where
 * it does not, or `slot` is NULL, `position` does. */
Value *foreign_operand(ForeignOp *op, const char *slot, int position);
/* For a slot that holds a list, or may be empty. */
Values foreign_operands(ForeignOp *op, const char *slot, int position);
/* Gives the slot's next tensor its value. */
void foreign_set_result(ForeignOp *op, const char *slot, int position, Value *value);

/* Each of these counts as reading the attribute. A list that is absent is empty. */
bool foreign_has_attr(ForeignOp *op, const char *name);
int64_t foreign_int(ForeignOp *op, const char *name, int64_t fallback); /* or a bool */
double foreign_float(ForeignOp *op, const char *name, double fallback);
const char *foreign_string(ForeignOp *op, const char *name, const char *fallback);
DType foreign_dtype(ForeignOp *op, const char *name, DType fallback);
Ints foreign_ints(ForeignOp *op, const char *name);
Tensor foreign_numbers(ForeignOp *op, const char *name); /* any number of them, as i64 or f64 */

/* ---- Sets of ops ---- */

typedef enum SourceFormat { SOURCE_PADDLE, SOURCE_ONNX, SOURCE_FORMAT_COUNT } SourceFormat;

/* A name that is taken and a definition that is malformed are reported to `diag`, and left out. */
OpSet *op_set_create(Arena *arena, Diag *diag);

/* Adds a composite, which has `decompose`, or an op that has `infer` and `kernel`. The definition
 * is copied, but what it points to must last as long as the set. */
#define op_set_add(set, ...) op_set_add_sized(set, __VA_ARGS__, sizeof(OpDef))
bool op_set_add_sized(OpSet *set, const OpDef *def, size_t size);

/* Has the format's ops of that type read by `import`. NULL stands for the op of the same name,
 * which must exist by now, with the operands in order and the attributes by name. */
bool op_set_map(OpSet *set, SourceFormat format, const char *type, ImportFunction *import);

/* These cover the built-in ops too, and accept NULL for a set that adds none. */
const OpDef *op_set_find(const OpSet *set, const char *name);
const OpDef *op_set_at(const OpSet *set, int index); /* NULL past the last */
/* The `name` in the definition of the op that a user calls `name`. They differ only where a
 * plugin's op has the name of a built-in one. */
const char *op_set_inner_name(const OpSet *set, const char *name);
/* NULL unless `op_set_map` was given that type. */
ImportFunction *op_set_importer(const OpSet *set, SourceFormat format, const char *type);

/* Lets the program's builders make the set's ops. The set must last as long as the program. */
void program_use_ops(Program *program, const OpSet *set);
const OpSet *program_ops(const Program *program);

#endif
