/* What the parts of random_program.h share. */
#ifndef PGC_TESTS_CODEGEN_RANDOM_GENERATOR_H
#define PGC_TESTS_CODEGEN_RANDOM_GENERATOR_H

#include "tests/ir/autodiff/differences.h"
#include "tests/ir/random.h"

enum {
    LARGEST_OPEN_SIZE = 19,
    MOST_ELEMENTS = 20000, /* in an operand, which keeps the interpreter quick */
    MOST_STEPS = 10,
    SAMPLE_BOUND = 4,
    TAME_BOUND = 28, /* MOST_ELEMENTS products of two such numbers add up to less than 2^24 */
};

/* A value, and a bound on the size of its elements if they are floats. */
typedef struct Known {
    Value *value;
    double bound;
} Known;

typedef enum Purpose { FOR_RESULTS, FOR_GRADIENTS, FOR_DIFFERENCES } Purpose;

typedef struct Generator {
    Purpose purpose;
    Random *r;
    Arena *arena;
    Builder *b;
    bool open, empty; /* whether sizes may be open, and 0 */
    VEC(Known) pool;
} Generator;

/* ---- Sizes and operands: random_operands.c ---- */

/* Finite differences need every float in f64. */
DType usable(const Generator *g, DType dtype);
int64_t largest(Dim size);
/* As if no axis were empty, since a reduction or a pad may fill it again. */
int64_t elements(Dims shape);
/* At most `most`, and often next to the edge of a vector or a tile. */
Dim fixed_size(Generator *g, int64_t most);
Dim any_size(Generator *g, int64_t most);
Ints permutation(Generator *g, int count);
Known new_input(Generator *g, DType dtype, Dims shape);
/* A constant or an input of this type. Sizes that no input can have are reached by broadcasting. */
Known new_operand(Generator *g, DType dtype, Dims shape);
/* A shape that is the same in run 0, but maybe not provably: an op on both gets a requirement. */
Dims alike(Generator *g, Dims shape);
/* Often a value that is already there, so that values have several users. */
Known partner(Generator *g, DType dtype, Dims shape);
/* A shape that broadcasts to `shape`. */
Dims narrowed(Generator *g, Dims shape);
/* Makes x fit for arithmetic. */
Known tame(Generator *g, Known x);
Known with_rank(Generator *g, Known x, int least);
int any_axis(Generator *g, const Value *x);

/* ---- Steps, each of which computes something of x: random_steps.c ---- */

Known add_any(Generator *g, Known x);
Known add_unary(Generator *g, Known x);

#endif
