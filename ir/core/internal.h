/* What lies behind the IR's handles. Only ir/core includes this. */
#ifndef PGC_IR_CORE_INTERNAL_H
#define PGC_IR_CORE_INTERNAL_H

#include "ir/core/op_set.h"
#include "ir/core/requirements.h"
#include "ir/support/map.h"

typedef enum SizeKind { SIZE_GIVEN, SIZE_UNBOUND, SIZE_BOUND } SizeKind;

struct Program {
    Arena *arena;
    const OpSet *ops;
    DimPool *dims;
    VEC(Dim) sizes;
    VEC(SizeKind) size_kinds;
    Map *sizes_by_name;
    VEC(Param *) params;
    Map *params_by_name;
    Map *suffixes; /* the last suffix given to each name that was taken */
    VEC(Function *) functions;
    int op_limit, value_limit;
};

struct Param {
    const char *name;
    ParamKind kind;
    Tensor tensor;
    int index;
    const Param *original; /* if it was imported from another program */
    /* See ir/core/coalesced.h. */
    VEC(Param *) parts;
    Param *whole;
    size_t offset;
};

struct Function {
    const char *name;
    Program *program;
    Block *body;
    VEC(const char *) output_names;
    VEC(Requirement) requirements;
    bool is_cached;
    bool had_control; /* false spares a walk in search of blocks */
    Map *required;    /* the requirements as a set */
};

struct Block {
    Function *function;
    Op *owner, *first, *last;
    VEC(Value *) arguments;
    Block *next;
    const Block *stands_for; /* of a block for trying a decomposition: where its op will be */
};

struct Use {
    Value *value;
    Op *op;
    Use *next, **link; /* `link` is whatever points at this use */
};

struct Op {
    const OpDef *def;
    int id;
    Origin origin;
    Block *parent, *body;
    Op *previous, *next;
    int operand_count, result_count, attr_count;
    Use *operands;
    Value **results; /* each stays where it is when a loop gains more */
    Attr *attrs;     /* has room for all that the definition lists */
    Param *param;    /* of a `param` or a `store` */
};

struct Value {
    Type type;
    int id, index;
    const char *name;
    Op *op;
    Block *block; /* of an argument */
    Use *uses;
    const Dim *known; /* the elements, if they are tracked */
    bool poison, invariant;
};

struct Builder {
    Program *program;
    Diag *diag;
    Block *block;
    Op *before; /* NULL for the block's end */
    Origin origin;
    Value poison;
    bool inferring;     /* a type rule is running */
    Requirements *late; /* if set, it collects what is not checked on entry */
    int depth;          /* of decompositions that are being tried for their types */
};

/* Sets or replaces an attribute, keeping the definition's order. */
void op_put_attr(Op *op, Attr attr);
void op_link(Op *op, Block *block, Op *before);
/* Gives `op` one more result, for which `results` has room. */
void op_add_result(Program *program, Op *op, Type type);
/* Works out what is known of the results from the operands. True if that changed. */
bool op_derive_facts(Op *op);
/* Checks `op` as the builder does, and gives its results' types. */
bool op_infer_types(Builder *b, const Op *op, Type *results);

#endif
