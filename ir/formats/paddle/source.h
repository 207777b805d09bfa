/* A Paddle program as either format gives it, and the steps from there to the IR.
 * Ops run in order, and may write a variable more than once. */
#ifndef PGC_IR_FORMATS_PADDLE_SOURCE_H
#define PGC_IR_FORMATS_PADDLE_SOURCE_H

#include "ir/formats/load.h"
#include "ir/formats/node.h"
#include "ir/support/file.h"

typedef enum Format { FORMAT_LEGACY, FORMAT_PIR } Format;

typedef struct Element {
    int code;                    /* in ProgramDesc and in tensor records */
    const char *name, *pir_type; /* as in "float32" and "0.t_f32" */
    int size;
    DType dtype; /* DTYPE_COUNT if pgc has no such type */
} Element;

const Element *element_of(DType dtype);
/* NULL if there is none. `element_named` takes either name. */
const Element *element_with_code(int64_t code);
const Element *element_named(const char *name);

typedef struct Variable {
    const char *name; /* a PIR value without one is called by its id, as in "%12" */
    int id;
    const Element *element; /* NULL unless it is declared as a dense tensor that pgc can hold */
    Ints shape;             /* -1 is an open size */
    int depth;              /* of the block that declares it; the program's own is 0 */
    bool is_weight, is_array;
    struct Variable *row_counts; /* an array's second half, which follows it in every slot */
    bool is_sequence;            /* it has LoD offsets */
    const void *data;            /* a weight's, once it is found */
    const char *absence;         /* why a weight has no value: an error only if it is read */
    /* For a training program's weights: a step changes it; an optimizer does; the start-up program
     * gives it a value. */
    bool is_mutable, is_trainable, is_started;
    struct Variable *twin;              /* the next in a ring of those that share their memory */
    const struct Variable *gradient_of; /* if a gradient op writes it */
    /* What this op writes to it gets a `gradient_of` with that name. */
    const struct SourceOp *marked_after;
    const char *mark;
} Variable;

typedef VEC(Variable *) Variables;

/* An operand or a result: one variable, a list, or none if it is left out. */
typedef struct Slot {
    const char *name; /* NULL in PIR, where slots go by position */
    Variables variables;
} Slot;

typedef VEC(Slot) Slots;

typedef struct SourceBlock SourceBlock;
typedef struct Pairing Pairing;

/* A place among the operands or the results of an op, and the variable for its gradient. */
typedef struct Link {
    int slot, item;
    Variable *gradient;
} Link;

typedef VEC(Link) Links;

typedef struct SourceOp {
    const char *type;
    Slots inputs, outputs;
    VEC(SourceAttr) attrs;
    VEC(const SourceBlock *) blocks;
    const Pairing *pairing; /* of a gradient op */
    Links wanted;           /* the operands whose gradients such ops ask for */
} SourceOp;

typedef VEC(SourceOp) SourceOps;

/* Blocks are read by recursion, which this bounds. */
enum { MAX_BLOCK_DEPTH = 64 };

/* It reads and writes the variables around it directly. Only PIR has arguments and results. */
struct SourceBlock {
    SourceOps ops;
    Variables arguments, results;
    Variables read, written; /* of those around it, each once */
};

Variables slot_variables(Arena *arena, Slots slots);
/* A slot by its name in a legacy program, and by its place in PIR. Empty if there is none. */
Variables slot_named(Slots slots, const char *name, int place);
bool same_variables(Variables a, Variables b);
bool variables_hold(Variables variables, const Variable *variable);
/* PIR marks an op that works in place with an underscore, which these two pass over. */
bool source_op_is(const SourceOp *op, const char *type);
bool source_op_among(const SourceOp *op, const char *const *types, int count);
/* Those in the op's slots, and those that its blocks use. */
Variables source_reads(Arena *arena, const SourceOp *op);
Variables source_writes(Arena *arena, const SourceOp *op);
/* Fills in `read` and `written` of a block at `depth`. */
void source_close_block(Arena *arena, SourceBlock *block, int depth);

/* An input or an output of the program. */
typedef struct Port {
    const char *name;
    Variable *variable;
    int64_t column; /* ports are ordered by this */
    int position;   /* how many ops run before it */
} Port;

typedef VEC(Port) Ports;

typedef struct Source {
    Arena *arena;
    Format format;
    SourceOps ops; /* without feeds and fetches */
    Variables variables;
    Map *by_name;
    Ports inputs, outputs;
    bool trains, updates;     /* it has gradient ops or optimizer ops; it has optimizer ops */
    Variable *learning_rate;  /* the weight that becomes the state LEARNING_RATE, or NULL */
    const void *random_state; /* the data of RANDOM_STATE, if a checkpoint gave it */
} Source;

/* A variable that hides any other of its name, which `by_name` goes on giving. */
Variable *source_new_variable(Source *source, const char *name);
/* Makes `variable` a tensor array; ops/array.h says how one is held. */
void source_declare_array(Source *source, Variable *variable);
/* Appends it, and its second half if it is an array. */
void variables_add(Arena *arena, Variables *variables, Variable *variable);
/* Made on first use. */
Variable *source_variable(Source *source, const char *name);
void source_add_port(Source *source, Ports *ports, const char *name, Variable *variable,
                     int64_t column);
/* NULL if there is none. */
const SourceAttr *source_attr(const SourceOp *op, const char *name);
/* True for attributes that say where or how an op ran, and not what it computes. */
bool attr_is_harmless(const char *name);
/* An attribute that is one number, or `fallback`. */
int64_t source_integer(const SourceOp *op, const char *name, int64_t fallback);

MUST_USE bool parse_legacy(Source *source, Bytes file, Diag *diag);
MUST_USE bool parse_pir(Source *source, Bytes file, Diag *diag);
/* Declares `variable` by the TensorDesc in a tensor record. False if that is malformed. */
MUST_USE bool parse_tensor_description(Arena *arena, Bytes message, Variable *variable);

/* Gives each weight its data, mapped in `arena`, unless there is none and it is to be random. */
MUST_USE bool load_weights(Arena *arena, Source *source, const char *program,
                           const LoadOptions *options, Diag *diag);

/* Weights that get no value from a file or from `startup`, which may be NULL, become params for
 * `fill_random_params`. NULL on an error. */
Program *import_source(Arena *arena, const Source *source, const Source *startup,
                       const LoadOptions *options, Diag *diag);

#endif
