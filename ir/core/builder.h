/* Making ops. The builder infers and checks types as it goes.
 *
 * An error goes to the Diag with the current origin, and the call returns a poison value that
 * every other call accepts. So code that builds reads straight through and checks once, at its
 * end. C leaves the order of arguments open: give sibling builder calls their own statements. */
#ifndef PGC_IR_CORE_BUILDER_H
#define PGC_IR_CORE_BUILDER_H

#include "ir/core/graph.h"
#include "ir/support/diag.h"

typedef struct Builder Builder;

Builder *builder_create(Program *program, Diag *diag);
Program *builder_program(const Builder *b);
Arena *builder_arena(const Builder *b);
Diag *builder_diag(const Builder *b);
Block *builder_block(const Builder *b);
Origin builder_origin(const Builder *b);
/* The op after which the next one goes; NULL at the start of a block. */
Op *builder_previous_op(const Builder *b);

void builder_append_to(Builder *b, Block *block);
/* Also takes on `op`'s origin. */
void builder_insert_before(Builder *b, Op *op);
/* Every op and error that follows has this origin. The strings are copied. */
void builder_set_origin(Builder *b, Origin origin);

typedef struct Values {
    Value *const *at;
    int count;
} Values;

typedef struct Attrs {
    const Attr *at;
    int count;
} Attrs;

#define VALUES(...) ((Values){(Value *[]){__VA_ARGS__}, COUNT_OF(((Value *[]){__VA_ARGS__}))})
#define ATTRS(...) ((Attrs){(const Attr[]){__VA_ARGS__}, COUNT_OF(((const Attr[]){__VA_ARGS__}))})
#define NO_VALUES ((Values){NULL, 0})
#define NO_ATTRS ((Attrs){NULL, 0})

/* Makes exactly this op; NULL on an error or a poison operand. Trailing NULL operands are left
 * out. `body` is a complete block for an op that takes one, else NULL. */
Op *ir_create(Builder *b, const char *name, Values operands, Attrs attrs, Block *body);
/* The same, for an op with one result and no block. */
Value *ir_op(Builder *b, const char *name, Values operands, Attrs attrs);
/* A copy of `op`, which has no block, on other operands and with some attributes replaced. */
Op *ir_clone(Builder *b, const Op *op, Values operands, Attrs changed);
/* A result of `op`; poison if `op` is NULL. */
Value *ir_result(Builder *b, const Op *op, int index);

/* Reports an error and returns poison. */
Value *ir_error(Builder *b, const char *format, ...) PRINTF_LIKE(2, 3);
Value *ir_poison(Builder *b);
/* For messages. */
const char *ir_type_name(Builder *b, const Value *value);

/* Proves the relation, or has it checked when the function is entered. If it cannot hold, this
 * reports "REASON: expected RIGHT, found LEFT" and returns false. */
bool ir_require(Builder *b, Dim left, Relation relation, Dim right, const char *reason, ...)
    PRINTF_LIKE(5, 6);

/* Checks every invariant of the IR; ir/core/verify.c lists them. */
MUST_USE bool program_verify(Program *program, Diag *diag);

#endif
