/* The state of an import, shared by the ops that only compute and those that hold blocks. */
#ifndef PGC_IR_FORMATS_PADDLE_IMPORT_H
#define PGC_IR_FORMATS_PADDLE_IMPORT_H

#include "ir/formats/paddle/node.h"
#include "ir/formats/problems.h"

/* What a variable holds at this point of the program. */
typedef struct Binding {
    Value *value;
    const char *omitted_by; /* the op that writes it, if its importer gives no such result */
    bool is_needed;
    bool is_state; /* a weight whose stored value has been read */
} Binding;

/* A tensor that Paddle divides among the images by a LoD, which pgc's tensors do not have. */
typedef struct LodResult {
    Dim rows;
    Value *counts;
} LodResult;

/* The ops that a forward op was imported as. */
typedef struct Trace Trace;

/* What such an op reads in place of a value. */
typedef struct View {
    Value *view, *value;
} View;

typedef struct Import {
    const Source *source;
    const LoadOptions *options;
    Arena *arena;
    Builder *b;
    Diag *diag;
    Problems problems;
    Map *importers;
    Binding *bindings; /* by variable id */
    Ports outputs;
    VEC(LodResult) lod_results;
    Origin origin;
    int depth;  /* of the block that is being imported */
    int trials; /* of loop bodies so far */

    bool is_startup;
    bool lacks_weight; /* the first that is absent has been reported */
    Value *key;        /* RANDOM_STATE, once an op has asked for it */
    int streams;       /* of random numbers so far */
    Trace **traces;    /* by the position of the op */
    VEC(View) views;
} Import;

/* From an op's type to its Importer. */
Map *importers_by_type(Arena *arena, Format format);

/* Lists a problem with the current op, and returns poison. */
Value *import_report(Import *im, const char *message);
/* Reports a variable that pgc has no type for. */
bool import_check_type(Import *im, const Variable *variable);
Value *import_read(Import *im, const Variable *variable);
void import_write(Import *im, const Variable *variable, Value *value);
void import_op(Import *im, const SourceOp *op);

/* ---- Weights and state: state.c ---- */

/* Makes the weight a param. */
Value *read_weight(Import *im, const Variable *weight);
/* The param that gets its first value from this variable of the start-up program, or NULL. */
const Param *started_param(const Import *im, const Source *main, const Variable *variable);
void store_variable(Import *im, const Param *param, const Variable *variable);
/* Stores all that the ops have changed. */
void store_state(Import *im);

/* ---- Gradient ops: gradient.c ---- */

/* Around the import of an op whose gradient is wanted. The first replaces some of `operands`. */
void trace_begin(Import *im, const SourceOp *op, Values *operands);
void trace_end(Import *im, const SourceOp *op);
void import_gradient(Import *im, const SourceOp *op);
/* Once the function is complete, removes the views and whatever no result needs. */
void tidy_gradients(Import *im);

/* ---- Control flow ---- */

/* An op of control flow reads and writes the variables itself. The names are op types. */
typedef struct FlowImporter {
    void (*import)(Import *im, const SourceOp *op);
    const char *legacy, *pir;
} FlowImporter;

/* It ends in a row of zeros. */
extern const FlowImporter flow_importers[];
/* Imports an op of control flow whose gradient is wanted. */
void trace_flow(Import *im, const FlowImporter *flow, const SourceOp *op);
/* NULL for any other type of op. */
const FlowImporter *flow_importer(Format format, const char *type);

#endif
