/* exp, log, tanh and erf for f32 vectors. The polynomial of log is a Taylor series, and that of
 * erf's tail makes the largest error in erf least. The others interpolate their functions at the
 * Chebyshev points of the range given. */
#include <math.h>

#include "codegen/kernels/scalar.h"

enum { FRACTION_BITS = 23, EXPONENT_BIAS = 127 };

/* ln 2 in two parts, of which the first is short enough to multiply exactly by an exponent. */
static const double ln2_high = 0x1.63p-1, ln2_low = M_LN2 - 0x1.63p-1;

static Inst *number(LoopFunction *f, double value) { return loop_number(f, F32, value); }

/* Coefficients go from the highest power down. */
static Inst *polynomial(LoopFunction *f, Inst *x, const double *coefficients, int count) {
    Inst *sum = number(f, coefficients[0]);
    for (int i = 1; i < count; i++) sum = loop_fma(f, sum, x, number(f, coefficients[i]));
    return sum;
}

static Inst *power_of_two(LoopFunction *f, Inst *exponent) {
    return loop_bitcast(
        f, loop_shift(f, loop_with(f, SCALAR_ADD, exponent, EXPONENT_BIAS), FRACTION_BITS), F32);
}

static Inst *with_sign_of(LoopFunction *f, Inst *size, Inst *x) {
    Inst *sign = loop_with(f, SCALAR_AND, loop_bitcast(f, x, I32), INT32_MIN);
    return loop_bitcast(f, loop_binary(f, SCALAR_OR, loop_bitcast(f, size, I32), sign), F32);
}

/* e^x = 2^n e^r, with |r| at most ln 2 / 2. */
Inst *emit_exp(LoopFunction *f, Inst *x) {
    static const double series[] = {
        0.00139261818, 0.00836317763, 0.0416665546, 0.16666577, 0.5, 1, 1};
    const double rounder = 0x1.8p23; /* adding it leaves the nearest integer in the low bits */
    x = emit_combine(f, SCALAR_MAX, x, number(f, -104));
    x = emit_combine(f, SCALAR_MIN, x, number(f, 89));
    Inst *log2_e = number(f, M_LOG2E);
    Inst *shifted = loop_fma(f, x, log2_e, number(f, rounder));
    Inst *n = loop_with(f, SCALAR_SUB, shifted, rounder);
    Inst *r = loop_fma(f, n, number(f, -ln2_high), x);
    r = loop_fma(f, n, number(f, -ln2_low), r);
    /* 2^n can lie just outside f32's range when the result does not, so it is applied in halves.
     * The rounder's own bits are shifted out. */
    Inst *whole = loop_bitcast(f, shifted, I32), *half = loop_shift(f, whole, -1);
    Inst *result = polynomial(f, r, series, COUNT_OF(series));
    result = loop_binary(f, SCALAR_MUL, result, power_of_two(f, half));
    return loop_binary(f, SCALAR_MUL, result,
                       power_of_two(f, loop_binary(f, SCALAR_SUB, whole, half)));
}

/* x = 2^n m with m in [sqrt(1/2), sqrt(2)), and ln m = 2 atanh((m - 1) / (m + 1)). */
Inst *emit_log(LoopFunction *f, Inst *x) {
    static const double series[] = {2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2};
    const int root_half = 0x3f3504f3, one = EXPONENT_BIAS << FRACTION_BITS;
    Inst *bits = loop_with(f, SCALAR_ADD, loop_bitcast(f, x, I32), one - root_half);
    Inst *exponent = loop_with(f, SCALAR_SUB, loop_shift(f, bits, -FRACTION_BITS), EXPONENT_BIAS);
    Inst *fraction = loop_with(f, SCALAR_AND, bits, (1 << FRACTION_BITS) - 1);
    Inst *m = loop_bitcast(f, loop_with(f, SCALAR_ADD, fraction, root_half), F32);
    Inst *below = loop_with(f, SCALAR_SUB, m, 1);
    Inst *s = loop_binary(f, SCALAR_DIV, below, loop_with(f, SCALAR_ADD, m, 1));
    Inst *result = polynomial(f, loop_binary(f, SCALAR_MUL, s, s), series, COUNT_OF(series));
    Inst *n = loop_cast(f, exponent, F32);
    result = loop_fma(f, result, s, loop_with(f, SCALAR_MUL, n, ln2_low));
    result = loop_fma(f, n, number(f, ln2_high), result);

    result = loop_select(f, loop_with(f, SCALAR_LT, x, INFINITY), result, x);
    Inst *negative = loop_with(f, SCALAR_LT, x, 0), *zero = loop_with(f, SCALAR_EQ, x, 0);
    result = loop_select(f, negative, number(f, NAN), result);
    return loop_select(f, zero, number(f, -INFINITY), result);
}

/* x * series(x^2) near 0, where the formula for `far`, a function of |x|, would cancel. */
static Inst *odd_function(LoopFunction *f, Inst *x, const double *series, int count, double limit,
                          Inst *far) {
    Inst *near = polynomial(f, loop_binary(f, SCALAR_MUL, x, x), series, count);
    near = loop_binary(f, SCALAR_MUL, near, x);
    Inst *is_near = loop_with(f, SCALAR_LT, loop_unary(f, SCALAR_ABS, x), limit);
    return loop_select(f, is_near, near, with_sign_of(f, far, x));
}

static Inst *one_minus(LoopFunction *f, Inst *x) {
    return loop_binary(f, SCALAR_SUB, number(f, 1), x);
}

Inst *emit_tanh(LoopFunction *f, Inst *x) {
    static const double series[] = {-0.00626911971, 0.021110959,  -0.0538739488,
                                    0.133329154,    -0.333333303, 1};
    Inst *growth = emit_exp(f, loop_with(f, SCALAR_MUL, loop_unary(f, SCALAR_ABS, x), 2));
    growth = loop_with(f, SCALAR_ADD, growth, 1);
    Inst *far = one_minus(f, loop_binary(f, SCALAR_DIV, number(f, 2), growth));
    return odd_function(f, x, series, COUNT_OF(series), 0.6, far);
}

Inst *emit_erf(LoopFunction *f, Inst *x) {
    static const double series[] = {7.8758751e-05, -0.00080168643, 0.00518908742, -0.026854212,
                                    0.112835947,   -0.376126267,   1.12837917};
    /* The fourth root of erfc(1 + t) for t in [0, 3]; beyond that erf rounds to 1. */
    static const double tail[] = {-1.93413089e-05, -2.00856648e-05, 0.00145062245,
                                  -0.00567366742,  -0.00358330715,  0.0507477969,
                                  0.00433724606,   -0.415486485,    0.629769504};
    Inst *t = loop_with(f, SCALAR_SUB, loop_unary(f, SCALAR_ABS, x), 1);
    Inst *root = polynomial(f, emit_combine(f, SCALAR_MIN, t, number(f, 3)), tail, COUNT_OF(tail));
    root = loop_binary(f, SCALAR_MUL, root, root);
    Inst *far = loop_fma(f, loop_unary(f, SCALAR_NEG, root), root, number(f, 1));
    return odd_function(f, x, series, COUNT_OF(series), 1, far);
}
