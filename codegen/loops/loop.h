/* The loop IR: structured loops over explicit vectors, with addresses as Dims.
 *
 * A function is built front to back. An instruction's value may be used later in its own list and
 * in the lists nested there; what must outlive a loop or a branch goes through a variable. Scalar
 * operands stretch to the width of vector ones. */
#ifndef PGC_CODEGEN_LOOPS_LOOP_H
#define PGC_CODEGEN_LOOPS_LOOP_H

#include "ir/ir.h"

/* Beyond the element types. BOOL is a mask, and is never in memory; F16 and BF16 do not occur. */
#define POINTER ((DType)DTYPE_COUNT)
#define NO_VALUE ((DType)(DTYPE_COUNT + 1))

typedef enum InstKind {
    INST_PARAMETER, /* number `integer` of the function */
    INST_CONSTANT,  /* `integer` or `real` */
    INST_FUNCTION,  /* the address of `name` */
    INST_INDEX,     /* the value of `dim` */
    INST_LET,       /* gives `symbol` the value of the operand */
    INST_LANE,      /* gives `symbol` the value 0, 1, 2... */
    INST_SCALAR,    /* the machine's `scalar`: no min, max or check, and no guards on division */
    INST_FMA,       /* a * b + c, fused if the target can */
    INST_SHIFT,     /* left by `integer` bits, or right, with zeros, if that is negative */
    INST_BITCAST,
    INST_PART, /* the operand's lanes from `integer` on */
    /* Blocks of |integer| lanes from two operands in turn: their even blocks or, if it is negative,
     * their odd ones. */
    INST_WEAVE,
    INST_PERMUTE,  /* the lanes that the bytes of `data` name, counting through both operands */
    INST_VARIABLE, /* read with GET and written with SET */
    INST_GET,
    INST_SET,
    INST_LOCAL,   /* `integer` bytes of stack */
    INST_TABLE,   /* `integer` constant bytes: `data`, or zeros */
    INST_ADDRESS, /* these six are at element `dim` from operand 0, under an optional mask */
    INST_LOAD,
    INST_GATHER,
    INST_STORE,
    INST_SCATTER,
    INST_PREFETCH,
    INST_THREAD, /* these six are for GPUs; see codegen/loops/simt.h */
    INST_BLOCK,
    INST_BLOCK_COUNT,
    INST_SHARED, /* the block's memory, from byte `integer` on */
    INST_BARRIER,
    INST_SHUFFLE,    /* the operand, in the thread whose number differs in the bits of `integer` */
    INST_COPY_ASYNC, /* and so are these seven; see codegen/loops/matrix.h */
    INST_COMMIT_COPIES,
    INST_AWAIT_COPIES,
    INST_LOAD_MATRICES,
    INST_TO_TF32,
    INST_MMA_TF32,
    INST_MMA_BF16,
    INST_CALL,  /* of `name`, which returns nothing */
    INST_LOOP,  /* `body`, for `symbol` from `dim` up to `end`, in steps of the operand or 1 */
    INST_WHEN,  /* `body`, if the operand is true */
    INST_WHILE, /* `body`, for as long as the variable that is the operand is true */
} InstKind;

typedef struct Inst Inst;

typedef struct InstList {
    Inst *first, *last;
} InstList;

struct Inst {
    InstKind kind;
    DType dtype;
    int lanes, id;
    Inst *next;
    Inst **operands;
    int operand_count;
    Scalar scalar;
    DType element; /* what an offset counts */
    Dim symbol, dim, end;
    int64_t integer;
    double real;
    const char *name;
    const void *data;
    bool read_only; /* of a pointer: nothing writes there while the function runs */
    int alignment;  /* of a pointer or an access, in bytes; 0 if it is only the element's */
    InstList body;
};

typedef struct LoopFunction {
    Arena *arena;
    DimPool *dims;
    const char *name;
    bool runs_once;  /* so it is not worth optimising */
    bool overflowed; /* an index was too large to represent */
    VEC(DType) parameters;
    InstList body;
    int inst_count;
    VEC(InstList *) open; /* the lists being built, innermost last */
    int first_symbol;     /* the id of the first one made here */
    VEC(int) symbol_lanes;
    int threads;          /* in a block of a GPU kernel; 0 for a function that a CPU runs */
    int64_t shared_bytes; /* of such a block */
    bool must_not_spill;  /* even if fewer of its blocks can then run at once */
} LoopFunction;

LoopFunction *loop_function_create(Arena *arena, DimPool *dims, const char *name);
Inst *loop_parameter(LoopFunction *f, DType dtype);
/* Appends a copy of `inst`, with those of the operands that are not NULL. */
Inst *loop_append(LoopFunction *f, Inst inst, Inst *const *operands, int count);
#define LOOP_APPEND(f, inst, ...) \
    loop_append(f, inst, (Inst *[]){__VA_ARGS__}, COUNT_OF(((Inst *[]){__VA_ARGS__})))

/* ---- Values ---- */

Inst *loop_int(LoopFunction *f, DType dtype, int64_t value);
Inst *loop_number(LoopFunction *f, DType dtype, double value);
Inst *loop_unary(LoopFunction *f, Scalar scalar, Inst *x);
Inst *loop_binary(LoopFunction *f, Scalar scalar, Inst *x, Inst *y);
/* With a constant of x's type as the second operand. */
Inst *loop_with(LoopFunction *f, Scalar scalar, Inst *x, double y);
Inst *loop_select(LoopFunction *f, Inst *condition, Inst *if_true, Inst *if_false);
Inst *loop_cast(LoopFunction *f, Inst *x, DType to);
Inst *loop_bitcast(LoopFunction *f, Inst *x, DType to);
Inst *loop_fma(LoopFunction *f, Inst *a, Inst *b, Inst *c);
Inst *loop_shift(LoopFunction *f, Inst *x, int left);
Inst *loop_part(LoopFunction *f, Inst *x, int first, int lanes);
/* Lane i is lane `sources[i]` of x and y side by side. The array must last as long as `f`. */
Inst *loop_permute(LoopFunction *f, Inst *x, Inst *y, const uint8_t *sources);
/* Transposes a square, given as `count` vectors of `count` lanes, which is a power of two. */
void loop_transpose(LoopFunction *f, Inst **vectors, int count);
Inst *loop_function_address(LoopFunction *f, const char *name);
void loop_call(LoopFunction *f, const char *name, Inst *const *arguments, int count);

/* Conditions fold to constants where they can be proved. */
Inst *loop_and(LoopFunction *f, Inst *x, Inst *y);
Inst *loop_not(LoopFunction *f, Inst *x);
Inst *loop_less(LoopFunction *f, Dim x, Dim y);
/* 0 <= index < size */
Inst *loop_inside(LoopFunction *f, Dim index, Dim size);
bool inst_is_true(const Inst *condition);

/* ---- Indices ---- */

Inst *loop_index(LoopFunction *f, Dim value);
/* A symbol for `value`, which the caller knows to lie in [0, extent). */
Dim loop_name(LoopFunction *f, Inst *value, Dim extent);
/* The same for an index: it is computed here, once, and the simplifier sees only its range. */
Dim loop_let(LoopFunction *f, Dim value, Dim extent);
Dims loop_let_unflattened(LoopFunction *f, Dim position, Dims shape);
/* A symbol that counts the lanes of a vector, of which only the first `active` matter. */
Dim loop_lane(LoopFunction *f, int lanes, Dim active);
/* 1 if `d` is the same in every lane. */
int loop_dim_lanes(const LoopFunction *f, Dim d);
/* How many times `d`, written out, mentions an index. */
int loop_dim_weight(Dim d);
/* Whether `d`, and any sum of some of its terms, always does. */
bool loop_dim_fits_i32(Dim d);
/* The largest power of two, up to `most`, that provably divides `d`. */
int loop_dim_divisor(Dim d, int most);
void loop_bind(LoopFunction *f, Dim symbol, Inst *value);
/* Gives each of the program's open sizes its value from the array `sizes`, anew. */
void loop_bind_sizes(LoopFunction *f, const Program *program, Inst *sizes);

/* ---- Memory ---- */

Inst *loop_variable(LoopFunction *f, Inst *initial, int lanes);
Inst *loop_get(LoopFunction *f, Inst *variable);
void loop_set(LoopFunction *f, Inst *variable, Inst *value);
Inst *loop_local(LoopFunction *f, int64_t bytes);
Inst *loop_table(LoopFunction *f, const void *data, int64_t bytes);

typedef struct Access {
    Inst *base;
    DType element;
    Dim offset;
    int lanes;  /* consecutive elements, unless `offset` itself differs from lane to lane */
    Inst *mask; /* or NULL; lanes that are off read as 0 */
    /* Bytes that the caller knows the address to be a multiple of. Without it, that follows from
     * the base's alignment and the offset's coefficients. */
    int alignment;
} Access;

Inst *loop_address(LoopFunction *f, Inst *base, DType element, Dim offset);
/* The same, in a register of its own. x86 splits an FMA in two if its address has two registers. */
Inst *loop_pinned_address(LoopFunction *f, Inst *base, DType element, Dim offset);
Inst *loop_load(LoopFunction *f, Access access);
void loop_store(LoopFunction *f, Access access, Inst *value);
/* Into L2. The address need not be valid. */
void loop_prefetch(LoopFunction *f, Inst *base, DType element, Dim offset);
/* One element of an array. */
Inst *loop_load_item(LoopFunction *f, Inst *array, DType element, int64_t index);
void loop_store_item(LoopFunction *f, Inst *array, int64_t index, Inst *value);

/* ---- Control. The C statement that follows builds the body: once, or not at all if it could
 * never run. It must not be left by `break` or `return`. ---- */

/* `index` goes from `first` up to `end`, and is known to stay in [0, extent). */
#define LOOP_RANGE(f, index, first, end, extent) \
    for (Dim index = loop_begin(f, first, end, extent); dim_is_valid(index); (index) = loop_end(f))
#define LOOP(f, index, extent) LOOP_RANGE (f, index, dim_of(0), extent, extent)
/* The same in steps of `step`, a positive Dim. `first` must not be negative. */
#define LOOP_STRIDED(f, index, first, end, step)                                   \
    for (Dim index = loop_begin_strided(f, first, end, step); dim_is_valid(index); \
         (index) = loop_end(f))
#define WHEN(f, condition) WHEN_NAMED(f, condition, ON_LINE(taken_, __LINE__))
#define WHEN_NAMED(f, condition, taken) \
    for (bool taken = when_begin(f, condition); taken; (taken) = dim_is_valid(loop_end(f)))
#define ON_LINE(name, line) PASTE(name, line)
#define PASTE(a, b) a##b

Dim loop_begin(LoopFunction *f, Dim first, Dim end, Dim extent);
Dim loop_begin_strided(LoopFunction *f, Dim first, Dim end, Dim step);
bool when_begin(LoopFunction *f, Inst *condition);
void while_begin(LoopFunction *f, Inst *variable);
/* Closes any of these, and returns an invalid Dim. */
Dim loop_end(LoopFunction *f);

/* The body alone: two functions that print the same do the same. */
void loop_print_body(Text *text, const LoopFunction *f);

#endif
