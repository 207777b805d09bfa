/* What an importer is, and how it reads its op. To support an op, add a row to a table in ops/.
 *
 * An importer asks for arguments by their PIR names, with the readers of ir/formats/node.h. What it
 * leaves unread is reported as unsupported, unless arguments.c knows it to be harmless. */
#ifndef PGC_IR_FORMATS_PADDLE_NODE_H
#define PGC_IR_FORMATS_PADDLE_NODE_H

#include "ir/formats/paddle/source.h"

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
extern const Importer quantize_importers[], sampling_importers[], scatter_importers[];
extern const Importer array_importers[], recurrent_importers[], set_value_importers[];

extern const Importer box_importers[], detection_importers[], prior_importers[],
    sorting_importers[];
extern const Importer loss_importers[], optimizer_importers[], random_importers[],
    collective_importers[];

/* The tables one by one, then NULL. */
const Importer *importer_table(int index);

typedef struct PaddleNode {
    Node node;
    Format format;
    Variables outputs; /* where the results go, with their declared types */
    Value *row_counts; /* if the first result is a LoD tensor: how many rows each image has */
    const SourceOp *source;
    struct Import *import;
} PaddleNode;

static inline PaddleNode *paddle_node(const Node *n) { return (PaddleNode *)n; }

/* Gives `n` the arguments and outputs of `op`. `operands` has an item an input slot. */
void node_bind(Node *n, const SourceOp *op, const char *signature, const Values *operands);
void node_report_unread(Node *n);

/* The set's import function for `op`, or NULL, and the importer that calls it. */
ImportFunction *custom_importer(const OpSet *set, const SourceOp *op);
Value *import_custom(Node *n);

/* `node_results` where a legacy op may lack some: `slots` names each result's, as in "Out Index".
 */
Value *node_results_in(Node *n, const char *slots, Values results);
/* The variable that the first result goes to, if the program declares its type; else NULL. */
const Variable *node_declared(const Node *n);

/* Whether the op belongs to a training program, or to its start-up program. */
bool node_may_train(const Node *n);
/* What a random op needs: the value of RANDOM_STATE, and an attribute `stream` that no other has.
 */
Value *node_random_key(Node *n);
Attr node_stream(Node *n);

/* From `data_format`. */
bool arg_channels_last(Node *n);

#endif
