/* Macros that make a handler, and its row in a table, from an expression of a lane's `a`, `b`, `c`.
 *
 * A file lists its operations in a macro that takes X, and calls X(name, spelling, since,
 * result type, types of a, b and c, expression) for each. */
#ifndef PGC_TESTS_CUDA_STAND_IN_MACHINE_LANEWISE_H
#define PGC_TESTS_CUDA_STAND_IN_MACHINE_LANEWISE_H

#include "tests/cuda/stand_in/machine/floats.h"
#include "tests/cuda/stand_in/machine/handlers.h"
#include "tests/cuda/stand_in/machine/warp.h"

/* The types by their names in PTX. */
typedef uint16_t u16, b16;
typedef uint32_t u32, b32;
typedef uint64_t u64, b64;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;
typedef bool pred;

/* For each: its digit in Operation.bytes, how a row holds it, and how to read lane `i`. */
#define FACTS_b16 "2", u32, ELEMENT
#define FACTS_u16 "2", u32, ELEMENT
#define FACTS_s16 "2", s32, ELEMENT
#define FACTS_b32 "4", u32, ELEMENT
#define FACTS_u32 "4", u32, ELEMENT
#define FACTS_s32 "4", s32, ELEMENT
#define FACTS_f32 "4", f32, ELEMENT
#define FACTS_b64 "8", u64, ELEMENT
#define FACTS_u64 "8", u64, ELEMENT
#define FACTS_s64 "8", s64, ELEMENT
#define FACTS_f64 "8", f64, ELEMENT
#define FACTS_pred "p", Mask, BIT
#define FACTS_none "", u32, NOTHING

#define APPLY(macro, ...) macro(__VA_ARGS__)
#define DIGIT_OF(digit, Held, how) digit
#define DIGIT(T) APPLY(DIGIT_OF, FACTS_##T)

#define READ_ELEMENT(T, Held, name, k) T name = (T)ROW(Held, in->at[k])[i];
#define READ_BIT(T, Held, name, k) bool name = PREDICATE_AT(in->at[k]) & lane_bit[i];
#define READ_NOTHING(T, Held, name, k)
#define READ_AS(T, name, k, digit, Held, how) READ_##how(T, Held, name, k)
#define OPERAND(T, name, k) APPLY(READ_AS, T, name, k, FACTS_##T)

#define COMPUTE_ELEMENT(T, Held, reads, value)                     \
    Held result[LANES];                                            \
    for (int i = 0; i < LANES; i++) {                              \
        reads result[i] = (T)(value);                              \
    }                                                              \
    if (sizeof(Held) == 8)                                         \
        write_64(warp, in->at[0], (const uint64_t *)result, mask); \
    else                                                           \
        write_32(warp, in->at[0], (const uint32_t *)result, mask);
#define COMPUTE_BIT(T, Held, reads, value)            \
    Mask result = 0;                                  \
    for (int i = 0; i < LANES; i++) {                 \
        reads result |= -(Mask)(value) & lane_bit[i]; \
    }                                                 \
    write_predicate(warp, in->at[0], result, mask);
#define COMPUTE_AS(T, reads, value, digit, Held, how) COMPUTE_##how(T, Held, reads, value)

#define DEFINE_HANDLER(name, spelling, since, T, A, B, C, value)                                   \
    static void run_##name(Warp *warp, const Instruction *in, Mask mask) {                         \
        APPLY(COMPUTE_AS, T, OPERAND(A, a, 1) OPERAND(B, b, 2) OPERAND(C, c, 3), value, FACTS_##T) \
    }

#define TABLE_ROW(name, spelling, since, T, A, B, C, value) \
    {spelling, DIGIT(T) DIGIT(A) DIGIT(B) DIGIT(C), run_##name, since},

/* Operations of every target, whose operands have the type that they are named after. */
#define UNARY(X, op, T, value) X(op##_##T, #op "." #T, 0, T, T, none, none, value)
#define BINARY(X, op, T, value) X(op##_##T, #op "." #T, 0, T, T, T, none, value)
#define COMPARISON(X, op, T, value) X(op##_##T, "setp." #op "." #T, 0, pred, T, T, none, value)
#define MOVES(X, T)     \
    UNARY(X, mov, T, a) \
    X(selp_##T, "selp." #T, 0, T, T, T, pred, c ? a : b)

#endif
