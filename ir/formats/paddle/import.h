/* The state of an import, shared by the ops that only compute and those that hold blocks. */
#ifndef PGC_IR_FORMATS_PADDLE_IMPORT_H
#define PGC_IR_FORMATS_PADDLE_IMPORT_H

#include "ir/formats/paddle/node.h"

/* One line of the report, for all ops of a type that fail in the same way. */
typedef struct Problem {
    Origin first;
    const char *message;
    int count;
} Problem;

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

typedef struct Import {
    const Source *source;
    const LoadOptions *options;
    Arena *arena;
    Builder *b;
    Diag *diag, *builder_diag;
    Map *importers, *problems_by_key;
    VEC(Problem *) problems;
    Binding *bindings; /* by variable id */
    Ports outputs;
    VEC(LodResult) lod_results;
    Origin origin;
    int error_count; /* of problems and errors so far, repeats included */
    int depth;       /* of the block that is being imported */
    int trials;      /* of loop bodies so far */
} Import;

/* Lists a problem with the current op, and returns poison. */
Value *import_report(Import *im, const char *message);
/* Empties the builder's errors, passing them on if they are `wanted`. True if there were any. */
bool import_drain_errors(Import *im, bool wanted);
Value *import_read(Import *im, const Variable *variable);
void import_write(Import *im, const Variable *variable, Value *value);
void import_op(Import *im, const SourceOp *op);

/* An op of control flow reads and writes the variables itself. The names are op types. */
typedef struct FlowImporter {
    void (*import)(Import *im, const SourceOp *op);
    const char *legacy, *pir;
} FlowImporter;

/* It ends in a row of zeros. */
extern const FlowImporter flow_importers[];
/* NULL for any other type of op. */
const FlowImporter *flow_importer(Format format, const char *type);

#endif
