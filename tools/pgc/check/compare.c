#include "tools/pgc/check/compare.h"

#include <math.h>

#include "ir/formats/text/elements.h"

/* Where terms cancel, a whole tensor may be nothing but rounding noise. */
static const double least_scale = 1e-3;

static double typical_size(const Tensor *tensor) {
    long double squares = 0;
    int64_t count = tensor_count(tensor);
    for (int64_t i = 0; i < count; i++) {
        long double element = tensor_get_float(tensor, i);
        if (isfinite(element)) squares += element * element;
    }
    return fmax(least_scale, count ? (double)sqrtl(squares / (long double)count) : 0);
}

static double error_at(const Tensor *found, const Tensor *expected, int64_t i, double scale) {
    if (!dtype_is_float(expected->dtype))
        return tensor_get_int(found, i) == tensor_get_int(expected, i) ? 0 : INFINITY;
    double x = tensor_get_float(found, i), y = tensor_get_float(expected, i);
    if (x == y || (isnan(x) && isnan(y))) return 0;
    return isfinite(x) && isfinite(y) ? fabs(x - y) / (fabs(y) + scale) : INFINITY;
}

Comparison compare_tensors(Arena *arena, const Tensor *found, const Tensor *expected,
                           double tolerance) {
    Type type = tensor_type(expected);
    if (!type_equal(tensor_type(found), type))
        return (Comparison){INFINITY,
                            arena_printf(arena, "expected %s, found %s", type_string(arena, type),
                                         type_string(arena, tensor_type(found)))};
    double scale = typical_size(expected), largest = 0;
    int64_t count = tensor_count(expected), wrong = 0, worst = 0;
    for (int64_t i = 0; i < count; i++) {
        double error = error_at(found, expected, i, scale);
        wrong += error > tolerance;
        if (error > largest) worst = i;
        largest = fmax(largest, error);
    }
    if (!wrong) return (Comparison){largest, NULL};

    Text text = text_create(arena);
    text_printf(&text, "%lld of %lld elements differ; at %s, expected ", (long long)wrong,
                (long long)count, dims_string(arena, dims_unflatten(dim_of(worst), type.shape)));
    element_print(&text, expected, worst);
    text_puts(&text, ", found ");
    element_print(&text, found, worst);
    if (isfinite(largest)) text_printf(&text, " (error %.2g, tolerance %g)", largest, tolerance);
    return (Comparison){largest, text.data};
}

double default_tolerance(const Program *program) {
    static const double by_dtype[DTYPE_COUNT] = {[F16] = 1e-2, [BF16] = 5e-2};
    double tolerance = 1e-3;
    FOR_EACH_OP (op, function_body(program_entry(program)))
        for (int i = 0; i < op_result_count(op); i++)
            tolerance = fmax(tolerance, by_dtype[value_dtype(op_result(op, i))]);
    return tolerance;
}
