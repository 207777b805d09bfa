/* Floating-point arithmetic and comparison. An `.approx` instruction is as exact as the C library.
 */
#include <fenv.h>
#include <float.h>
#include <tgmath.h>

#include "tests/cuda/stand_in/machine/lanewise.h"

/* A number wins over a NaN, and -0 is less than +0. */
#define MINIMUM (a != a ? b : b != b ? a : a == b ? (copysign(1.0f, a) < 0 ? a : b) : a < b ? a : b)
#define MAXIMUM (a != a ? b : b != b ? a : a == b ? (copysign(1.0f, a) < 0 ? b : a) : a > b ? a : b)
#define UNORDERED ((a != a) | (b != b))

#define TEST(X, what, T, value) X(what##_##T, "testp." #what "." #T, 0, pred, T, none, none, value)

/* The names with a space are parts of other instructions. */
#define ARITHMETIC(X, T, smallest_normal)                                                 \
    MOVES(X, T)                                                                           \
    BINARY(X, add, T, a + b)                                                              \
    BINARY(X, sub, T, a - b)                                                              \
    BINARY(X, mul, T, a *b)                                                               \
    BINARY(X, div, T, a / b)                                                              \
    BINARY(X, min, T, MINIMUM)                                                            \
    BINARY(X, max, T, MAXIMUM)                                                            \
    BINARY(X, copysign, T, copysign(b, a))                                                \
    UNARY(X, abs, T, fabs(a))                                                             \
    UNARY(X, neg, T, -a)                                                                  \
    UNARY(X, rcp, T, 1 / a)                                                               \
    UNARY(X, sqrt, T, sqrt(a))                                                            \
    UNARY(X, rsqrt, T, 1 / sqrt((f64)a))                                                  \
    X(fma_##T, "fma." #T, 0, T, T, T, T, fma(a, b, c))                                    \
    X(mad_##T, "mad." #T, 0, T, T, T, T, fma(a, b, c))                                    \
    X(flush_##T, "flush " #T, 0, T, T, none, none, fabs(a) < smallest_normal ? a * 0 : a) \
    X(saturate_##T, "saturate " #T, 0, T, T, none, none, a > 1 ? 1 : a > 0 ? a : 0)       \
    COMPARISON(X, eq, T, a == b)                                                          \
    COMPARISON(X, ne, T, (a < b) | (a > b))                                               \
    COMPARISON(X, lt, T, a < b)                                                           \
    COMPARISON(X, le, T, a <= b)                                                          \
    COMPARISON(X, gt, T, a > b)                                                           \
    COMPARISON(X, ge, T, a >= b)                                                          \
    COMPARISON(X, equ, T, !((a < b) | (a > b)))                                           \
    COMPARISON(X, neu, T, a != b)                                                         \
    COMPARISON(X, ltu, T, !(a >= b))                                                      \
    COMPARISON(X, leu, T, !(a > b))                                                       \
    COMPARISON(X, gtu, T, !(a <= b))                                                      \
    COMPARISON(X, geu, T, !(a < b))                                                       \
    COMPARISON(X, num, T, !UNORDERED)                                                     \
    COMPARISON(X, nan, T, UNORDERED)                                                      \
    TEST(X, finite, T, fabs(a) < INFINITY)                                                \
    TEST(X, infinite, T, fabs(a) == INFINITY)                                             \
    TEST(X, number, T, a == a)                                                            \
    TEST(X, notanumber, T, a != a)

static f32 flush(f32 a) {
    u32 bits = bits_of_float(a);
    return float_of_bits(bits & 0x7f800000 ? bits : bits & 0x80000000);
}

/* The usual operations flush as they go; the others get further instructions for it. */
#define FLUSHING(X, op, C, value) X(op##_ftz, #op ".f32 ftz", 0, f32, f32, f32, C, flush(value))

#define OPERATIONS(X)                                                             \
    FLUSHING(X, add, none, flush(a) + flush(b))                                   \
    FLUSHING(X, sub, none, flush(a) - flush(b))                                   \
    FLUSHING(X, mul, none, flush(a) * flush(b))                                   \
    FLUSHING(X, fma, f32, fma(flush(a), flush(b), flush(c)))                      \
    ARITHMETIC(X, f32, FLT_MIN)                                                   \
    ARITHMETIC(X, f64, DBL_MIN)                                                   \
    UNARY(X, ex2, f32, exp2(a))                                                   \
    UNARY(X, lg2, f32, log2(a))                                                   \
    UNARY(X, sin, f32, sin(a))                                                    \
    UNARY(X, cos, f32, cos(a))                                                    \
    UNARY(X, tanh, f32, tanh(a))                                                  \
    X(min_nan, "min.NaN.f32", 80, f32, f32, f32, none, UNORDERED ? NAN : MINIMUM) \
    X(max_nan, "max.NaN.f32", 80, f32, f32, f32, none, UNORDERED ? NAN : MAXIMUM)

/* NOLINTNEXTLINE(misc-redundant-expression): a NaN differs from itself */
OPERATIONS(DEFINE_HANDLER)

const Operation float_operations[] = {OPERATIONS(TABLE_ROW){0}};

void run_rounded(Warp *warp, const Instruction *in, Mask mask) {
    static const int modes[] = {[TO_ZERO] = FE_TOWARDZERO, [DOWN] = FE_DOWNWARD, [UP] = FE_UPWARD};
    (void)fesetround(modes[in->rounding]);
    in->rounded(warp, in, mask);
    (void)fesetround(FE_TONEAREST);
}
