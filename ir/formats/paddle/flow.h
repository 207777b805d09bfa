/* What branches and loops share. */
#ifndef PGC_IR_FORMATS_PADDLE_FLOW_H
#define PGC_IR_FORMATS_PADDLE_FLOW_H

#include "ir/formats/blocks.h"
#include "ir/formats/paddle/import.h"
#include "ir/ops/control.h"

/* The state of the import in front of an op with blocks. */
typedef struct Checkpoint {
    Block *block;
    const Binding *bindings;
    int error_count;
    int size_count; /* later sizes are found inside the blocks */
} Checkpoint;

Checkpoint flow_checkpoint(Import *im, const SourceOp *op);
void flow_restore(Import *im, const Checkpoint *checkpoint);
/* Imports the block's ops where the builder stands. */
void flow_import_ops(Import *im, const SourceBlock *block);
/* Gives poison to all that the op writes, after reporting `message` unless it is NULL. */
void flow_fail(Import *im, const SourceOp *op, const char *message);

/* The variables of a legacy slot. */
Variables flow_slot(const SourceOp *op, const char *name);
/* What the op's blocks write around them, but for constant weights. */
Variables flow_changed(Import *im, const SourceOp *op);
/* What the variable holds; NULL if nothing has written it. */
Value *flow_peek(Import *im, const Variable *variable);
/* The variable as a bool of rank 0. */
Value *flow_condition(Import *im, const Variable *variable);

/* True if `value` says nothing of the type that the variable has on other paths: it is NULL, an
 * empty array, or the number that Paddle writes for a Python name without a value. */
bool flow_is_blank(const Variable *variable, const Value *value);
/* What stands for a blank where another path has `type`: zeros, or an array without items. */
Value *flow_stand_in(Builder *b, const Checkpoint *checkpoint, const Variable *variable, Type type);
/* One element is of rank 0 or 1 at the exporter's whim; this gives it the rank of `like`. */
Value *flow_match_rank(Builder *b, Value *value, const Value *like);

void import_while(Import *im, const SourceOp *op);

#endif
