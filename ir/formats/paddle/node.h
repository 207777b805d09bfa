/* What an importer is, and how it reads its op. To support an op, add a row to a table in ops/.
 *
 * An importer asks for arguments by their PIR names, and does not care whether the file holds one
 * as an attribute or as a tensor. Whatever it leaves unread is reported as unsupported, unless
 * arguments.c knows it to be harmless. So it reads all its arguments before it returns, even when
 * an operand is poison. After an error the readers return values that are safe to go on with. */
#ifndef PGC_IR_FORMATS_PADDLE_NODE_H
#define PGC_IR_FORMATS_PADDLE_NODE_H

#include "ir/formats/paddle/source.h"

typedef struct Node Node;

/* A signature is `TYPE|TYPE(ARGUMENT, ...) -> SLOT, ...`, or NULL if the format has no such op.
 *
 *   name: A|B|C   The argument is the first of these slots and attributes that is not empty.
 *   _: A|B        These make no difference to this op.
 *   name          In PIR, the next operand. Without parentheses, the operands are x and y.
 *   -> SLOT       In legacy programs, where the results go, if not to Out.
 *
 * Everything else keeps its name, but for the legacy slots X and Y, which are x and y. */
typedef struct Importer {
    Value *(*import)(Node *n);
    const char *op; /* for an importer with several rows: what to build */
    const char *legacy, *pir;
} Importer;

/* Each table ends in a row of zeros. */
extern const Importer activation_importers[], arithmetic_importers[], creation_importers[],
    grid_importers[], special_importers[], index_importers[], layer_importers[],
    reduction_importers[], resize_importers[], shape_importers[], window_importers[];
extern const Importer einsum_importers[], quantize_importers[], sampling_importers[],
    scatter_importers[];
extern const Importer array_importers[], recurrent_importers[], set_value_importers[];

extern const Importer box_importers[], detection_importers[], prior_importers[],
    sorting_importers[];
extern const Importer loss_importers[], optimizer_importers[], random_importers[];

/* The tables one by one, then NULL. */
const Importer *importer_table(int index);

typedef struct Argument {
    const char *name, *source_name;
    const SourceAttr *attr; /* NULL for tensors */
    Values values;
    bool is_read;
} Argument;

struct Node {
    Builder *b;
    Arena *arena; /* lasts only while the program is read */
    Format format;
    const char *op; /* from the importer's row */
    VEC(Argument) arguments;
    Variables outputs; /* where the results go, with their declared types */
    Values results;
    Value *row_counts; /* if the first result is a LoD tensor: how many rows each image has */
    VEC(const char *) errors;
    bool has_poison;
    const SourceOp *source;
    struct Import *import;
};

/* Gives `n` the arguments and outputs of `op`. `operands` has an item an input slot. */
void node_bind(Node *n, const SourceOp *op, const char *signature, const Values *operands);
void node_report_unread(Node *n);

/* The set's import function for `op`, or NULL, and the importer that calls it. */
ImportFunction *custom_importer(const OpSet *set, const SourceOp *op);
Value *import_custom(Node *n);

/* Both return poison. An error is about the operands, and is dropped if one of them is poison. */
Value *node_error(Node *n, const char *format, ...) PRINTF_LIKE(2, 3);
Value *node_refuse(Node *n, const char *format, ...) PRINTF_LIKE(2, 3);
/* For an op with several results: `return node_results(n, all)`. */
Value *node_results(Node *n, Values results);
/* The same where a legacy op may lack some: `slots` names each result's, as in "Out Index". */
Value *node_results_in(Node *n, const char *slots, Values results);
/* Gives up after an error, without the remaining arguments being reported. Returns poison. */
Value *node_skip(Node *n);
/* The variable that the first result goes to, if the program declares its type; else NULL. */
const Variable *node_declared(const Node *n);
/* Reports an error unless x's rank is in [least, most]. */
bool node_check_rank(Node *n, const Value *x, int least, int most);
/* `axis`, counted from the end if it is negative, as one of `rank`. A scalar has the axis 0. */
int node_axis(Node *n, int64_t axis, int rank);

/* Whether the op belongs to a training program, or to its start-up program. */
bool node_may_train(const Node *n);
/* What a random op needs: the value of RANDOM_STATE, and an attribute `stream` that no other has.
 */
Value *node_random_key(Node *n);
Attr node_stream(Node *n);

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
/* The position of a string among `choices`, as in "max|avg". The first is the default. */
int arg_choice(Node *n, const char *name, const char *choices);
/* From `data_format`. */
bool arg_channels_last(Node *n);

#endif
