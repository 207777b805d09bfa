/* An ONNX file, unpacked and checked, before anything is built from it. */
#ifndef PGC_IR_FORMATS_ONNX_MODEL_H
#define PGC_IR_FORMATS_ONNX_MODEL_H

#include "ir/formats/node.h"
#include "ir/formats/onnx/model.pb-c.h"
#include "ir/support/file.h"

/* Of graphs in graphs, and of calls of functions. */
enum { MAX_NESTING = 48 };

typedef struct Model {
    Arena *keep; /* the program's: the file is unpacked into it, so that weights can stay there */
    Arena *scratch;
    Diag *diag;
    const char *path;
    const Ox__Model *proto;
    Map *functions; /* by domain, name and overload */
    Map *graphs;    /* by the address of the attribute or function that holds each */
    Map *files;     /* of external data, by location */
} Model;

/* ---- The file: model.c ---- */

MUST_USE bool model_unpack(Model *model, Bytes file);

ElementType onnx_element_type(int64_t code);
/* Why pgc has no such elements or values, as in "unsupported element type uint4"; else NULL. */
const char *element_refusal(Arena *arena, int64_t code);
const char *type_refusal(Arena *arena, const Ox__Type *type);

/* The standard domain, which has two names, is "". */
const char *onnx_domain(const char *name);
/* As in an importer's signature: `Relu`, or `com.microsoft:Gelu`. */
const char *qualified_type(Arena *arena, const Ox__Node *node);
/* The function that the node calls, or NULL. */
const Ox__Function *model_function(const Model *model, const Ox__Node *node);
/* The version of `domain` inside the function, or outside all if that is NULL; 0 if it has none. */
int model_opset(const Model *model, const Ox__Function *function, const char *domain);

/* ---- Graphs: graph.c ---- */

typedef VEC(const char *) Names;

/* A tensor that the file holds in one of two ways. */
typedef struct Stored {
    const Ox__Tensor *dense;
    const Ox__Sparse *sparse;
} Stored;

typedef struct GraphNode {
    const Ox__Node *proto;
    Names reads; /* its inputs, and what its graphs take from around them */
} GraphNode;

/* What gives a name its value: a node, or an input, an initializer or both of those. */
typedef struct Definition {
    int node; /* -1 if none does */
    bool is_input;
    Stored stored;
} Definition;

/* The main graph, one in an attribute, or a function's body. */
typedef struct Graph {
    const Ox__Graph *proto; /* NULL for a function */
    Names inputs, outputs;
    Names captures; /* what it reads and does not define */
    Map *definitions;
    VEC(GraphNode) nodes; /* in the file's order */
    VEC(int) order;       /* of the nodes, each after those that it reads from */
} Graph;

/* These give NULL, with an error, for a graph that is malformed or holds one that is. */
const Graph *main_graph(Model *model);
const Graph *attr_graph(Model *model, const Ox__Attr *attr);
const Graph *function_graph(Model *model, const Ox__Function *function);
/* By node: whether any of the names depends on it. */
const bool *needed_nodes(Arena *arena, const Graph *graph, Names names);

/* ---- What PyTorch says of its initializers: pytorch.c ---- */

/* A literal is what the exporter worked out from other things than parameters. */
typedef enum TorchRole { TORCH_UNKNOWN, TORCH_PARAMETER, TORCH_BUFFER, TORCH_LITERAL } TorchRole;

Map *torch_roles(Arena *arena, const Ox__Graph *graph);
TorchRole torch_role(const Map *roles, const char *name);

/* ---- Tensors: tensor.c and external.c ---- */

typedef struct Decoded {
    Tensor tensor;
    const char *error; /* NULL if the tensor has its data */
    bool is_absent;    /* the error is only that its external file is missing */
} Decoded;

static inline bool is_stored(Stored stored) { return stored.dense || stored.sparse; }
/* The data lives as long as the program. */
Decoded decode_tensor(Model *model, Stored stored);
/* Gives `tensor`, whose type is set, the data that `proto` places in another file. */
Decoded map_external(Model *model, const Ox__Tensor *proto, Tensor tensor);

#endif
