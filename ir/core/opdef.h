/* What defines an op. The definitions are in ir/ops, a table for each family. */
#ifndef PGC_IR_CORE_OPDEF_H
#define PGC_IR_CORE_OPDEF_H

#include "ir/core/builder.h"
#include "runtime/c_kernel.h"

/* Passes and back ends decide by class, not by name, wherever they can. */
typedef enum OpClass {
    CLASS_COMPOSITE,   /* defined by its decomposition; reaches no back end */
    CLASS_SOURCE,      /* no operands: constant, param, dims, iota */
    CLASS_ELEMENTWISE, /* operands broadcast as in NumPy */
    CLASS_VIEW,        /* each element is the element of the one operand that `index` names */
    CLASS_SELECTION,   /* chooses where to read: pad, concat, gather */
    CLASS_REDUCE,
    CLASS_WINDOW,
    CLASS_CONTRACTION, /* matmul, conv */
    CLASS_STRUCTURE,   /* fused, return, store, and the ops of ir/ops/control.h */
    CLASS_C_KERNEL,    /* computed by a C function; it is launched alone, and never fused */
    CLASS_COLLECTIVE,  /* computed by all ranks together; see ir/ops/collectives.h */
} OpClass;

/* The function that an elementwise op applies, or that a reduce or window op combines with.
 * Integers wrap, and dividing one by zero gives 0. f16 and bf16 are computed in f32 and rounded
 * after each op (once, at the end of a reduction or contraction). */
typedef enum Scalar {
    SCALAR_NONE,
    SCALAR_NEG,
    SCALAR_ABS,
    SCALAR_EXP,
    SCALAR_LOG,
    SCALAR_SQRT,
    SCALAR_TANH,
    SCALAR_ERF,
    SCALAR_SIN,
    SCALAR_COS,
    SCALAR_FLOOR,
    SCALAR_CEIL,
    SCALAR_ROUND, /* halves go to the even neighbour */
    SCALAR_NOT,   /* logical on bool, bitwise on integers; likewise and, or, xor */
    SCALAR_ADD,
    SCALAR_SUB,
    SCALAR_MUL,
    SCALAR_DIV, /* integers round toward zero */
    SCALAR_REM, /* has the dividend's sign, as in C */
    SCALAR_POW, /* floats only */
    SCALAR_MIN, /* min and max give NaN if either operand is NaN, and either one of 0 and -0 */
    SCALAR_MAX,
    SCALAR_AND,
    SCALAR_OR,
    SCALAR_XOR,
    SCALAR_EQ,
    SCALAR_NE,
    SCALAR_LT,
    SCALAR_LE,
    SCALAR_SELECT,
    SCALAR_CAST,  /* float to integer truncates and saturates, NaN gives 0; to bool is x != 0;
                     to f16 and bf16 goes through f32 */
    SCALAR_CHECK, /* check(x, ok) is x, and fails the run where ok is false */
} Scalar;

typedef enum AttrUse {
    ATTR_REQUIRED,
    ATTR_DEFAULTED,  /* when left out it is `fallback`; for lists, empty */
    ATTR_ANNOTATION, /* may be absent; says how to compute the op, not what it computes */
} AttrUse;

typedef struct AttrDef {
    const char *name;
    AttrKind kind;
    AttrUse use;
    double fallback;
} AttrDef;

#define ATTR_DEFS(...) ((const AttrDef[]){__VA_ARGS__, {0}})

enum { ANY_NUMBER = -1, NO_RESULTS = -2 };

typedef struct CKernel {
    KernelFunction *function;
    const char *name, *source;
} CKernel;

/* Defines `NAME_kernel` from C text that defines the static KernelFunction NAME, after any helpers.
 * The text is compiled here, for the interpreter, and again into each model. There it sees only
 * KernelCall, the element types and the C library, so it can use nothing else from this file. */
#define C_KERNEL(name, ...) \
    __VA_ARGS__ static const CKernel name##_kernel = {name, #name, #__VA_ARGS__}

/* What a gradient rule is given, and fills in. */
typedef struct Gradients {
    /* By result: its gradient. That is zeros where `flows` is false, and NULL unless it is a float.
     */
    Value *const *dy;
    const bool *flows;
    /* By operand. What is built for one that is not wanted is removed again. */
    const bool *wanted;
    /* By operand; NULL stands for zeros. It may have another float type, and any shape that
     * broadcasts with the operand's: it is summed or repeated to fit. */
    Value **dx;
    struct Backprop *backprop; /* for the rules of ops that hold blocks; see ir/autodiff */
} Gradients;

struct OpDef {
    const char *name;
    const char *summary; /* one line, as in "x * sigmoid(beta * x)" */
    OpClass op_class;
    Scalar scalar;
    int operands; /* how many it needs, or ANY_NUMBER */
    int optional_operands;
    int extra_results; /* beyond the first; ANY_NUMBER if there are as many as its body returns */
    const AttrDef *attrs;

    /* Checks the op and gives its results' types, or reports with `ir_error`. A composite may
     * leave it out: its types are then those of its decomposition. */
    void (*infer)(Builder *b, const Op *op, Type *results);
    /* Builds the results from simpler ops. It may report errors too. */
    void (*decompose)(Builder *b, const Op *op, Value **results);
    /* For a view: the operand's index that holds the result's element at `index`. */
    Dims (*index)(const Op *op, Dims index);
    /* For CLASS_C_KERNEL, whose last attribute is the annotation `offsets`. */
    const CKernel *kernel;
    /* Builds the operands' gradients from the results'. Without it, a composite has the gradient of
     * its decomposition, and any other op is refused. */
    void (*grad)(Builder *b, const Op *op, const Gradients *g);
    /* For CLASS_C_KERNEL: it always returns NULL, so state may be updated in place before it. */
    bool never_fails;
};

/* These two know only the built-in ops. */
const OpDef *opdef_find(const char *name);
/* The ops in a fixed order; NULL past the last. */
const OpDef *opdef_at(int index);
const AttrDef *opdef_find_attr(const OpDef *def, const char *name);

static inline OpClass op_class(const Op *op) { return op_def(op)->op_class; }

#endif
