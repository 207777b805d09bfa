/* How an importer reads its op, in any format.
 *
 * It asks for arguments by name, and does not care whether the file holds one as an attribute or as
 * a tensor. Whatever it leaves unread is reported as unsupported. So it reads all its arguments
 * before it returns, even when an operand is poison. After an error the readers return values that
 * are safe to go on with. */
#ifndef PGC_IR_FORMATS_NODE_H
#define PGC_IR_FORMATS_NODE_H

#include "ir/ir.h"

typedef struct Strings {
    const char *const *at;
    int count;
} Strings;

/* Files disagree on widths, and on whether one number is a list, so numbers are a vector of i64 or
 * f64, unless the file holds a whole tensor. An element type is its code. */
typedef struct SourceAttr {
    const char *name;
    enum { SOURCE_OTHER, SOURCE_NUMBERS, SOURCE_TEXT, SOURCE_TEXTS } kind;
    Tensor numbers;
    const char *text;
    Strings texts;
} SourceAttr;

SourceAttr source_numbers(Arena *arena, const char *name, DType dtype, size_t count);
/* Its value, for messages. */
const char *attr_text(Arena *arena, const SourceAttr *attr);

typedef struct Argument {
    const char *name, *source_name;
    const SourceAttr *attr; /* NULL for tensors */
    Values values;
    bool is_read;
} Argument;

/* An element type of a file format. */
typedef struct ElementType {
    const char *name; /* NULL if the format has none with the code that was asked for */
    DType dtype;      /* DTYPE_COUNT if pgc lacks it */
} ElementType;

/* Each format has a larger struct that starts with this one. */
typedef struct Node {
    Builder *b;
    Arena *arena;   /* lasts only while the program is read */
    const char *op; /* from the importer's row */
    ElementType (*element_type)(int64_t code);
    VEC(Argument) arguments;
    Values results;
    VEC(const char *) errors;
    bool has_poison;
} Node;

/* Both return poison. An error is about the operands, and is dropped if one of them is poison. */
Value *node_error(Node *n, const char *format, ...) PRINTF_LIKE(2, 3);
Value *node_refuse(Node *n, const char *format, ...) PRINTF_LIKE(2, 3);
/* For an op with several results: `return node_results(n, all)`. */
Value *node_results(Node *n, Values results);
/* Gives up after an error, without the remaining arguments being reported. Returns poison. */
Value *node_skip(Node *n);
/* Reports an error unless x's rank is in [least, most]. */
bool node_check_rank(Node *n, const Value *x, int least, int most);
/* `axis`, counted from the end if it is negative, as one of `rank`. A scalar has the axis 0. */
int node_axis(Node *n, int64_t axis, int rank);
/* Refuses an argument that the importer has left unread. */
void node_refuse_argument(Node *n, const Argument *argument);

bool arg_given(Node *n, const char *name);
Value *arg_value(Node *n, const char *name);
Value *arg_optional(Node *n, const char *name); /* NULL if it is left out */
Values arg_values(Node *n, const char *name);   /* at least one */
/* One number of rank 0, which may be known only at run time. */
Value *arg_scalar(Node *n, const char *name, DType dtype, double fallback);
/* True if the argument is known at compile time, or is left out. */
bool arg_is_known(Node *n, const char *name);
/* True if that number is known to be `value`, or is left out. */
bool arg_is(Node *n, const char *name, double value);

/* The rest must be known at compile time. A list that is left out is empty. */
Tensor arg_numbers(Node *n, const char *name);
Dims arg_dims(Node *n, const char *name);
Ints arg_ints(Node *n, const char *name);
Ints arg_axes(Node *n, const char *name, int rank); /* distinct */
int arg_axis(Node *n, const char *name, int64_t fallback, int rank);
int64_t arg_int(Node *n, const char *name, int64_t fallback);
double arg_float(Node *n, const char *name, double fallback);
bool arg_bool(Node *n, const char *name, bool fallback);
DType arg_dtype(Node *n, const char *name, DType fallback);
const char *arg_string(Node *n, const char *name, const char *fallback);
Strings arg_strings(Node *n, const char *name);
/* The position of a string among `choices`, as in "max|avg". The first is the default. */
int arg_choice(Node *n, const char *name, const char *choices);

#endif
