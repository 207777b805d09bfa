/* The state of an import, for the reader itself and for the few ops that hold tensors or graphs. */
#ifndef PGC_IR_FORMATS_ONNX_IMPORT_H
#define PGC_IR_FORMATS_ONNX_IMPORT_H

#include "ir/formats/load.h"
#include "ir/formats/onnx/model.h"
#include "ir/formats/onnx/node.h"
#include "ir/formats/problems.h"
#include "ir/formats/tensors/safetensors.h"

typedef struct Import {
    Model *model;
    const LoadOptions *options;
    Arena *arena;
    Builder *b;
    Block *body; /* the function's */
    Problems problems;
    Map *importers;
    int depth, node_count; /* of the graph being imported, and of the nodes so far */

    Safetensors given; /* the weights of --params */
    Map *tensors;      /* the values of stored tensors, by their address */
    Map *roles;        /* for `torch_role` */
    VEC(const Param *) weights;

    Value *key;   /* RANDOM_STATE, once an op has asked for it */
    Value *round; /* tells apart the rounds of the loops around the node; NULL if there are none */
    Map *seeds;   /* their streams of random numbers */
    int streams;
} Import;

typedef struct Scope Scope;

/* An attribute, and the scope in which it is written, whose names its graph may read. */
typedef struct ScopedAttr {
    const char *name;
    const Ox__Attr *proto;
    Scope *scope;
} ScopedAttr;

typedef VEC(ScopedAttr) ScopedAttrs;

/* A call of a function that is being inlined. */
typedef struct Call {
    const Ox__Function *function;
    ScopedAttrs attrs;
    const struct Call *caller;
} Call;

/* The values of a graph's names, each time that it is imported. */
struct Scope {
    const Graph *graph;
    Scope *outer;
    const Call *call; /* NULL outside functions */
    Map *bindings;
};

typedef struct OnnxNode {
    Node node;
    Import *import;
    const Ox__Node *proto;
    Scope *scope;
    Origin origin;
    int opset;
    Values inputs;     /* NULL where one is left out */
    ScopedAttrs attrs; /* with those of the call in place of references to them */
} OnnxNode;

static inline const OnnxNode *onnx_node(const Node *n) { return (const OnnxNode *)n; }

/* ---- Graphs: import.c ---- */

/* From a qualified type to its rows. */
Map *onnx_importers_by_type(Arena *arena);
/* Lists a problem, and returns poison. */
Value *onnx_report(Import *im, Origin origin, const char *message);

Scope *scope_create(Import *im, const Graph *graph, Scope *outer, const Call *call);
/* NULL stands for an input that a call leaves out. */
void scope_bind(Import *im, Scope *scope, const char *name, Value *value);
/* Imports the nodes that `names` depend on, where the builder stands, and gives their values. */
Values scope_import(Import *im, Scope *scope, Names names);
/* The same for a graph of the node `n`, after which the builder has that origin again. */
Values scope_import_within(Node *n, Scope *scope, Names names);

/* ---- Arguments: node.c ---- */

/* Makes arguments of the node's inputs, which `signature` names, and of its attributes. */
void onnx_bind(OnnxNode *n, const char *signature);
const ScopedAttr *find_attr(ScopedAttrs attrs, const char *name);

typedef struct Subgraph {
    const Graph *graph; /* NULL after an error */
    Scope *outer;
} Subgraph;

Subgraph arg_graph(Node *n, const char *name);
/* Its outputs, from a value for each of its inputs. */
Values import_subgraph(Node *n, Subgraph subgraph, Values inputs);

/* ---- Tensors and state: weights.c ---- */

/* Reads the file of --params, if there is one. */
MUST_USE bool open_given_weights(Import *im);
Value *import_initializer(Import *im, const char *name, Stored stored);
Value *import_constant(Node *n, Stored stored);
/* For an Identity of x. PyTorch's older exporter stores parameters that are equal once, as fresh
 * biases are, and names the others so. Each of those is a weight of its own. */
Value *weight_copy(Node *n, Value *x);
/* Ends the step of the random ops, if there are any. */
void store_random_state(Import *im);
/* Once the function is complete: drops the weights that no op reads, and checks the others. */
void settle_weights(Import *im);

/* ---- Other ways to import a node ---- */

Value *import_call(Node *n); /* function.c */
/* custom.c: NULL unless a plugin maps the node's type. */
ImportFunction *plugin_importer(const Import *im, const Ox__Node *node);
Value *import_by_plugin(Node *n);

/* fold.c: a constant in place of a small value that follows from literals alone. */
Value *folded(Builder *b, Value *value);

#endif
