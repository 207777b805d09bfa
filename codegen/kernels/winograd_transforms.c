/* The taps are a polynomial, which is evaluated at 0, at pairs of points p and -p, and at infinity.
 * The inputs are multiplied by the numerators of Lagrange's polynomials for those points. The
 * denominators are left to the last transform, whose coefficients are not 1 anyway. */
#include "codegen/kernels/winograd_transforms.h"

#include <math.h>

/* A pair on either side of 1 keeps the rounding errors a few times smaller than the usual 1 and 2.
 */
static const float points_for_2[] = {0, 1, -1}, points_for_4[] = {0, 0.625F, -0.625F, 1.5F, -1.5F};

static const float *points_for(int patch) { return patch == 2 ? points_for_2 : points_for_4; }

/* x + factor * y; x may be NULL. */
static Inst *plus_times(LoopFunction *f, Inst *x, double factor, Inst *y) {
    if (!x) return factor == 1 ? y : loop_with(f, SCALAR_MUL, y, factor);
    if (fabs(factor) == 1) return loop_binary(f, factor > 0 ? SCALAR_ADD : SCALAR_SUB, x, y);
    return loop_fma(f, loop_number(f, F32, factor), y, x);
}

void transform_taps(LoopFunction *f, int patch, Inst **x) {
    Inst *middle = x[1], *last = x[2];
    for (int i = 1; i < patch; i += 2) {
        double p = points_for(patch)[i];
        Inst *even = plus_times(f, x[0], p * p, last);
        x[i] = plus_times(f, even, p, middle);
        x[i + 1] = plus_times(f, even, -p, middle);
    }
    x[patch + 1] = last;
}

Inst *place_of_point(LoopFunction *f, int patch, Dim number) {
    Inst *table = loop_table(f, points_for(patch), (patch + 1) * (int64_t)sizeof(float));
    return loop_load(f, (Access){table, F32, number, 1});
}

Inst *taps_at_point(LoopFunction *f, Inst *const *taps, Inst *place) {
    return loop_fma(f, place, loop_fma(f, place, taps[2], taps[1]), taps[0]);
}

/* Applies z^2 - p^2, where z steps to the next input, for each pair of points but `spared`. Each
 * leaves two values fewer, and in the end there are two. */
static void apply_pairs(LoopFunction *f, int patch, int spared, Inst *const *x, Inst **two) {
    int count = spared ? patch : patch + 2;
    Inst *rest[WINOGRAD_POINTS] = {0};
    for (int i = 0; i < count; i++) rest[i] = x[i];
    for (int pair = 1; pair < patch; pair += 2) {
        if (pair == spared) continue;
        double p = points_for(patch)[pair];
        count -= 2;
        for (int i = 0; i < count; i++) rest[i] = plus_times(f, rest[i + 2], -p * p, rest[i]);
    }
    two[0] = rest[0];
    two[1] = rest[1];
}

void transform_inputs(LoopFunction *f, int patch, Inst **x) {
    Inst *inputs[WINOGRAD_POINTS] = {0}, *two[2];
    for (int i = 0; i < patch + 2; i++) inputs[i] = x[i];
    apply_pairs(f, patch, 0, inputs, two);
    x[0] = two[0];
    x[patch + 1] = two[1];
    for (int i = 1; i < patch && i < WINOGRAD_PATCH; i += 2) {
        apply_pairs(f, patch, i, inputs + 1, two);
        double p = points_for(patch)[i];
        x[i] = plus_times(f, two[1], p, two[0]);
        x[i + 1] = plus_times(f, two[1], -p, two[0]);
    }
}

static double denominator(int patch, int point) {
    const float *points = points_for(patch);
    double product = 1;
    for (int i = 0; i <= patch; i++)
        if (i != point) product *= (double)points[point] - points[i];
    return product;
}

void transform_products(LoopFunction *f, int patch, Inst **x) {
    Inst *outputs[WINOGRAD_PATCH] = {plus_times(f, NULL, 1 / denominator(patch, 0), x[0])};
    outputs[patch == 2 ? 1 : WINOGRAD_PATCH - 1] = x[patch + 1];
    for (int i = 1; i < patch; i += 2) {
        Inst *even = plus_times(f, x[i], 1, x[i + 1]), *odd = plus_times(f, x[i], -1, x[i + 1]);
        for (int power = 0; power < patch; power++) {
            double factor = pow(points_for(patch)[i], power) / denominator(patch, i);
            outputs[power] = plus_times(f, outputs[power], factor, power % 2 ? odd : even);
        }
    }
    for (int i = 0; i < patch; i++) x[i] = outputs[i];
}
