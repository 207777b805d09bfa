/* Each composite against values worked from its definition. */
#include "tests/ir/harness.h"

#define POINTS "f32[5] [-30, -1.5, 0, 0.5, 30]"
#define MATRIX "f32[2,3] [1, 2, 3, 4, 6, 8]"
#define ROW "f32[1,1,5] [1, 2, 4, 8, 16]"
#define IMAGE "f32[1,1,3,3] [1, 2, 3, 4, 5, 6, 7, 8, 9]"
#define PAIR "f32[2] [1, 2]"

static const double tolerance = 5e-7;

static void activations(void **state) {
    static const OpCase cases[] = {
        {"relu", {POINTS}, "f32[5] [0, 0, 0, 0.5, 30]"},
        {"leaky_relu {slope = 0.25}", {POINTS}, "f32[5] [-7.5, -0.375, 0, 0.5, 30]"},
        {"elu {alpha = 2}", {POINTS}, "f32[5] [-2, -1.5537397, 0, 0.5, 30]"},
        {"sigmoid", {POINTS}, "f32[5] [0, 0.18242552, 0.5, 0.62245933, 1]"},
        {"silu", {POINTS}, "f32[5] [0, -0.27363829, 0, 0.31122967, 30]"},
        {"swish {beta = 2}", {POINTS}, "f32[5] [0, -0.07113881, 0, 0.36552929, 30]"},
        {"hard_sigmoid {slope = 0.2, offset = 0.5}", {POINTS}, "f32[5] [0, 0.2, 0.5, 0.6, 1]"},
        {"hard_swish", {POINTS}, "f32[5] [0, -0.375, 0, 0.29166667, 30]"},
        {"softsign", {POINTS}, "f32[5] [-0.96774194, -0.6, 0, 0.33333333, 0.96774194]"},
        {"softplus {beta = 4}", {POINTS}, "f32[5] [0, 0.00061892, 0.1732868, 0.531732, 30]"},
        {"mish", {POINTS}, "f32[5] [0, -0.29809974, 0, 0.37524521, 30]"},
        {"gelu", {POINTS}, "f32[5] [0, -0.1002108, 0, 0.34573123, 30]"},
        {"gelu {approximate = true}", {POINTS}, "f32[5] [0, -0.10042842, 0, 0.34571401, 30]"},
        {"square", {POINTS}, "f32[5] [900, 2.25, 0, 0.25, 900]"},
        {"relu", {"f32[2] [nan, -inf]"}, "f32[2] [nan, 0]"},
        {"sigmoid", {"f32[3] [-inf, -200, inf]"}, "f32[3] [0, 0, 1]"},
        {"mish", {"f32[] 200"}, "f32[] 200"},
        {"reciprocal", {"f32[2] [4, 0]"}, "f32[2] [0.25, inf]"},
        {"rsqrt", {"f32[2] [4, 0]"}, "f32[2] [0.5, inf]"},
        {"sign", {"f32[4] [-3, 0, 0.1, nan]"}, "f32[4] [-1, 0, 1, nan]"},
        {"prelu", {"f32[2,2] [-1, -1, 1, 1]", "f32[2] [2, 3]"}, "f32[2,2] [-2, -3, 1, 1]"},
        {"clip", {POINTS, "f32[] -1", "f32[] 6"}, "f32[5] [-1, -1, 0, 0.5, 6]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), tolerance);
}

static void division_rounds_down(void **state) {
    static const OpCase cases[] = {
        {"floor_div",
         {"i32[5] [7, -7, 7, -7, -6]", "i32[5] [2, 2, -2, -2, 2]"},
         "i32[5] [3, -4, -4, 3, -3]"},
        {"mod",
         {"i32[5] [7, -7, 7, -7, -6]", "i32[5] [2, 2, -2, -2, 2]"},
         "i32[5] [1, 1, -1, -1, 0]"},
        {"floor_div", {"f32[3] [1, -7.5, 1]", "f32[3] [0.1, 2, 0]"}, "f32[3] [9, -4, inf]"},
        {"mod", {"f32[2] [-7.5, 7.5]", "f32[2] [2, -2]"}, "f32[2] [0.5, -0.5]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), 0);
}

static void normalizations(void **state) {
    static const OpCase cases[] = {
        {"reduce_mean {axes = [1]}", {MATRIX}, "f32[2,1] [2, 6]"},
        {"reduce_mean {axes = [0]}", {"f16[2] [60000, 60000]"}, "f16[1] [60000]"},
        {"softmax {axis = 1}",
         {"f32[1,3] [1000, 1001, -inf]"},
         "f32[1,3] [0.26894142, 0.73105858, 0]"},
        {"log_softmax {axis = 0}", {"f32[2] [1000, 1001]"}, "f32[2] [-1.3132617, -0.3132617]"},
        {"arg_max {axis = 1}", {"f32[2,3] [1, 5, 5, 9, nan, nan]"}, "i64[2,1] [1, 1]"},
        {"arg_min {axis = 0}", {"i32[2,2] [1, 5, 1, 4]"}, "i64[1,2] [0, 1]"},
        {"batch_norm {epsilon = 1, axis = 0}",
         {MATRIX, PAIR, "f32[2] [10, 20]", "f32[2] [1, 4]", "f32[2] [3, 15]"},
         "f32[2,3] [10, 10.5, 11, 20, 21, 22]"},
        {"layer_norm {epsilon = 3, axis = 1}",
         {"f32[2,2] [1000001, 1000003, 5, 5]", PAIR, "f32[] 10"},
         "f32[2,2] [9.5, 11, 10, 10]"},
        {"layer_norm {epsilon = 0, axis = 0}",
         {"f32[2,2] [1, 1, 3, 3]"},
         "f32[2,2] [-1, -1, 1, 1]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), tolerance);
}

static void pooling(void **state) {
    static const OpCase cases[] = {
        {"avg_pool {size = [2, 2]}", {IMAGE}, "f32[1,1,2,2] [3, 4, 6, 7]"},
        {"avg_pool {size = [2, 2], strides = [2, 1], pad_low = [1, 0]}",
         {IMAGE},
         "f32[1,1,2,2] [1.5, 2.5, 6, 7]"},
        {"avg_pool {size = [3], strides = [2], pad_low = [1], pad_high = [3], counted_low = [1], "
         "counted_high = [1]}",
         {ROW},
         "f32[1,1,4] [1, 4.6666667, 8, 0]"},
        {"avg_pool {size = [4], strides = [2], pad_high = [2], counted_high = [0]}",
         {ROW},
         "f32[1,1,2] [3.75, 9.3333333]"},
        {"avg_pool {size = [2], dilations = [3], pad_low = [1], pad_high = [1]}",
         {ROW},
         "f32[1,1,4] [4, 4.5, 9, 4]"},
        {"adaptive_avg_pool {sizes = [1, 1]}", {IMAGE}, "f32[1,1,1,1] [5]"},
        {"adaptive_avg_pool {sizes = [2, 1]}", {IMAGE}, "f32[1,1,2,1] [3.5, 6.5]"},
        {"adaptive_avg_pool {sizes = [2]}", {"f32[1,1,4] [1, 2, 4, 8]"}, "f32[1,1,2] [1.5, 6]"},
        {"adaptive_avg_pool {sizes = [3]}", {ROW}, "f32[1,1,3] [1.5, 4.6666667, 12]"},
        {"adaptive_avg_pool {sizes = [3]}", {PAIR}, "f32[3] [1, 1.5, 2]"},
        {"adaptive_avg_pool {sizes = [3]}", {"f32[5] [1, 3, inf, 5, 7]"}, "f32[3] [2, inf, 6]"},
        {"adaptive_max_pool {sizes = [3]}", {ROW}, "f32[1,1,3] [2, 8, 16]"},
        {"adaptive_max_pool {sizes = [2]}", {"i32[1,1,4] [1, 2, 8, 4]"}, "i32[1,1,2] [2, 8]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), tolerance);
}

#define RESIZE(op, size, coordinates, more) \
    "resize_" op " {axis = 2, size = [" size "], coordinates = \"" coordinates "\"" more "}"

static void lookups(void **state) {
    static const OpCase cases[] = {
        {RESIZE("nearest", "7", "asymmetric", ""), {ROW}, "f32[1,1,7] [1, 1, 2, 4, 4, 8, 16]"},
        {RESIZE("nearest", "2", "asymmetric", ", scale = 0.4"), {ROW}, "f32[1,1,2] [1, 4]"},
        {RESIZE("nearest", "2", "asymmetric", ", scale = 0.55"), {ROW}, "f32[1,1,2] [1, 2]"},
        {RESIZE("nearest", "4", "corners", ", round = true"), {ROW}, "f32[1,1,4] [1, 2, 8, 16]"},
        {RESIZE("linear", "4", "asymmetric", ""), {"f32[1,1,2] [0, 8]"}, "f32[1,1,4] [0, 4, 8, 8]"},
        {RESIZE("linear", "4", "half_pixel", ""), {"f32[1,1,2] [0, 8]"}, "f32[1,1,4] [0, 2, 6, 8]"},
        {RESIZE("linear", "5", "corners", ""), {"f32[1,1,2] [0, 8]"}, "f32[1,1,5] [0, 2, 4, 6, 8]"},
        {RESIZE("linear", "1", "corners", ""), {ROW}, "f32[1,1,1] [1]"},
        {RESIZE("linear", "1", "half_pixel", ""), {ROW}, "f32[1,1,1] [4]"},
        {RESIZE("linear", "1", "half_pixel", ", first_if_single = true"), {ROW}, "f32[1,1,1] [1]"},
        {"embedding", {MATRIX, "i32[1,2] [1, 0]"}, "f32[1,2,3] [4, 6, 8, 1, 2, 3]"},
        {"embedding {padding_index = 0}",
         {"f32[2,1] [nan, 5]", "i64[2] [1, 0]"},
         "f32[2,1] [5, 0]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), tolerance);
}

/* In each case n2, the size of the operand's last axis, is open. */
static void attributes_may_be_open(void **state) {
    static const OpCase cases[] = {
        {"adaptive_max_pool {sizes = [n2 - 2]}", {ROW}, "f32[1,1,3] [2, 8, 16]"},
        {"adaptive_avg_pool {sizes = [n2/2]}", {ROW}, "f32[1,1,2] [2.3333333, 9.3333333]"},
        {"avg_pool {size = [2], strides = [3], pad_low = [n2 - 4]}", {ROW}, "f32[1,1,2] [1, 6]"},
        {RESIZE("linear", "n2/5", "half_pixel", ", first_if_single = true"),
         {ROW},
         "f32[1,1,1] [1]"},
        {RESIZE("linear", "n2/2", "half_pixel", ", first_if_single = true"),
         {ROW},
         "f32[1,1,2] [1.75, 10]"},
        {RESIZE("linear", "n2/5", "corners", ""), {ROW}, "f32[1,1,1] [1]"},
        {"conv_transpose {strides = [2], pad_low = [n2], pad_high = [n2 - 3]}",
         {ROW, "f32[1,1,2] [1, 10]"},
         "f32[1,1,3] [40, 8, 80]"},
    };
    for (const OpCase *c = cases; c < cases + COUNT_OF(cases); c++)
        check_case(*state, c, true, tolerance);
}

static void nearest_rounds_in_f32(void **state) {
    for (int in = 1; in <= 30; in++) {
        Tensor x = sample_tensor(*state, I32, INTS(1, 1, in), 0);
        for (int i = 0; i < in; i++) tensor_set_int(&x, i, i);
        for (int out = 40; out <= 48; out++) {
            const char *op = arena_printf(*state, RESIZE("nearest", "%d", "asymmetric", ""), out);
            Tensor found = run_op(*state, op, &x, 1, true);
            for (int i = 0; i < out; i++)
                assert_int_equal(tensor_get_int(&found, i),
                                 (int)((float)in / (float)out * (float)i));
        }
    }
}

static void bad_operands_and_attributes(void **state) {
    static const OpCase cases[] = {
        {"sigmoid", {"i32[2] 0"}, "sigmoid: expected floats, found i32[2]"},
        {"relu", {"bool[2] false"}, "relu: expected numbers, found bool[2]"},
        {"softmax {axis = 2}", {MATRIX}, "softmax: expected an axis in [0, 2), found 2"},
        {"arg_max {axis = 0}", {"f32[0] []"}, "arg_max needs elements along axis 0"},
        {"batch_norm {epsilon = 0, axis = 1}",
         {MATRIX, PAIR, PAIR, PAIR, PAIR},
         "the mean needs an element for each channel: expected 3, found 2"},
        {"layer_norm {epsilon = 0, axis = 1}", {MATRIX, PAIR}, "expected 3, found 2"},
        {"avg_pool {size = [2]}", {IMAGE}, "avg_pool: expected 2 items in 'size', found 1"},
        {"avg_pool {size = [2], strides = [0]}", {ROW}, "avg_pool: expected 'strides' in [1,"},
        {"adaptive_avg_pool {sizes = [0]}",
         {ROW},
         "the new size of axis 2: expected at least 1, found 0"},
        {"adaptive_max_pool {sizes = [1, 1]}", {PAIR}, "expected at least 2 axes, found f32[2]"},
        {RESIZE("linear", "2", "middle", ""), {ROW}, "centres or region, found 'middle'"},
        {RESIZE("nearest", "2", "corners", ", scale = -1"), {ROW}, "positive scale, found -1"},
        {"embedding", {MATRIX, PAIR}, "integer ids, found f32[2,3] and f32[2]"},
        {"embedding", {MATRIX, "i64[2] [1, 2]"}, "expected an id in [0, 2), found 2"},
        {"embedding", {MATRIX, "i64[] -1"}, "expected an id in [0, 2), found -1"},
        {"conv_transpose",
         {ROW, "f32[2,1,1] 0"},
         "must match the filter f32[2,1,1]: expected 2, found 1"},
        {"conv_transpose {groups = 2}", {ROW, "f32[1,1,1] 0"}, "2 groups do not divide"},
        {"conv_transpose", {ROW, "f32[1,1,1] 0", PAIR}, "each output channel: expected 1, found 2"},
        {"conv_transpose {pad_low = [9]}", {ROW, "f32[1,1,1] 0"}, "expected at least 1, found -4"},
    };
    check_refusals(*state, cases, COUNT_OF(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(activations),
        ARENA_TEST(division_rounds_down),
        ARENA_TEST(normalizations),
        ARENA_TEST(pooling),
        ARENA_TEST(lookups),
        ARENA_TEST(attributes_may_be_open),
        ARENA_TEST(nearest_rounds_in_f32),
        ARENA_TEST(bad_operands_and_attributes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
