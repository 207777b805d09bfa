/* What a reader hands to an ImportFunction: one op, in terms that suit every format. */
#ifndef PGC_IR_FORMATS_FOREIGN_H
#define PGC_IR_FORMATS_FOREIGN_H

#include "ir/formats/node.h"

typedef struct ForeignOperand {
    const char *slot; /* NULL in a format that goes by position */
    Values values;
    bool is_read;
} ForeignOperand;

typedef struct ForeignResult {
    const char *slot;
    int count; /* of its tensors */
    VEC(Value *) values;
} ForeignResult;

/* Has numbers, text, or neither if it is of a kind that an importer cannot read. */
typedef struct ForeignAttr {
    const char *name;
    const Tensor *numbers;
    const char *text;
    bool is_read;
} ForeignAttr;

ForeignAttr foreign_attr(const SourceAttr *attr);

struct ForeignOp {
    Builder *b;
    Arena *arena;
    const char *type;
    DType (*dtype_with_code)(int64_t code); /* DTYPE_COUNT if there is none */
    VEC(ForeignOperand) operands;
    VEC(ForeignResult) results;
    VEC(ForeignAttr) attrs;
};

/* Whether the type is part of a program's structure, so that no mapping can replace it. */
bool format_reserves(SourceFormat format, const char *type);

/* Makes the op that is named as the type. */
ImportFunction import_by_name;

#endif
