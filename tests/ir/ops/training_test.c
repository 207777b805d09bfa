/* The layers, losses and random numbers of training. */
#include <math.h>

#include "tests/ir/harness.h"

static void layers_and_losses(void **state) {
    static const OpCase cases[] = {
        {"dropout {rate = 0.25}", {"f32[2] [4, 8]"}, "f32[2] [4, 8]"},
        {"dropout {rate = 0.25, upscale = false}", {"f32[2] [4, 8]"}, "f32[2] [3, 6]"},
        {"dropout {rate = 0}", {"f32[2] [4, 8]", "i64[2] 1"}, "f32[2] [4, 8]"},
        {"dropout {rate = 1}", {"f32[2] [4, inf]", "i64[2] 1"}, "f32[2] 0"},
        {"softmax_cross_entropy {axis = 1}",
         {"f32[3,2] [0, 1.0986123, 1000, 1000, 5, 7]", "i32[3,1] [0, 1, -100]"},
         "f32[3,1] [1.3862944, 0.6931472, 0]"},
        {"softmax_cross_entropy {axis = 0}",
         {"f32[3] [0, 1.0986123, -inf]", "f32[3] [0.5, 0.5, 0]"},
         "f32[1] 0.8369882"},
        {"bce",
         {"f32[4] [0.25, 0, 1, 1.5]", "f32[4] [0.5, 1, 1, 1]"},
         "f32[4] [0.8369882, 100, 0, nan]"},
        {"bce_with_logits",
         {"f32[3] [0, -200, 200]", "f32[3] [1, 1, 0.5]"},
         "f32[3] [0.6931472, 200, 100]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), 1e-6);
}

/* In f32, the mean of these squares less the squared mean is 0 or 8. */
static void batch_statistics_survive_a_large_mean(void **state) {
    Program *program = program_from_text(
        *state,
        "func @run(%x: f32[n,2], %scale: f32[2], %bias: f32[2]) {\n"
        "%y, %mean, %variance = batch_norm_train %x, %scale, %bias {epsilon = 0, axis = 1}\n"
        "return %y, %mean, %variance\n}");
    run_passes(program, "prim_decompose");
    Tensor inputs[] = {tensor_from_text(*state, "f32[2,2] [10000, 1, 10002, 5]"),
                       tensor_from_text(*state, "f32[2] [1, 3]"),
                       tensor_from_text(*state, "f32[2] [0, 10]")};
    const Tensor *found = interpret_or_fail(*state, program_entry(program), inputs);
    const char *expected[] = {"f32[2,2] [-1, 7, 1, 13]", "f32[2] [10001, 3]", "f32[2] [1, 4]"};
    for (int i = 0; i < COUNT_OF(expected); i++) {
        Tensor tensor = tensor_from_text(*state, expected[i]);
        assert_tensor_near(expected[i], &found[i], &tensor, 0);
    }
}

/* Each line spreads by 1 about its own mean, and those spread by 2 about 10000. */
static void a_large_batch_has_its_moments_taken_in_parts(void **state) {
    Program *program = program_from_text(
        *state, "func @run(%x: f32[64,1,64,32], %one: f32[1]) {\n"
                "%y, %mean, %variance = batch_norm_train %x, %one, %one {epsilon = 0, axis = 1}\n"
                "return %mean, %variance\n}");
    run_passes(program, "prim_decompose");
    Tensor inputs[] = {sample_tensor(*state, F32, INTS(64, 1, 64, 32), 0),
                       tensor_from_text(*state, "f32[1] [1]")};
    for (int64_t i = 0; i < tensor_count(inputs); i++)
        tensor_set_float(inputs, i, 10000 + (i % 2 ? 1 : -1) + (i / 32 % 2 ? 2 : -2));
    const Tensor *found = interpret_or_fail(*state, program_entry(program), inputs);
    Tensor mean = tensor_from_text(*state, "f32[1] [10000]");
    Tensor variance = tensor_from_text(*state, "f32[1] [5]");
    assert_tensor_near("mean", &found[0], &mean, 0);
    assert_tensor_near("variance", &found[1], &variance, 0);
}

enum { DRAWS = 1 << 16 };
/* Five standard errors, for a quantity of variance 1. */
static const double chance = 5.0 / 256;

static Tensor draw(Arena *arena, const char *op, const char *attrs, const char *key) {
    Tensor operand = tensor_from_text(arena, key);
    op = arena_printf(arena, "%s {shape = [%d]%s}", op, DRAWS, attrs);
    return run_op(arena, op, &operand, 1, false);
}

static double moment(const Tensor *x, int power) {
    double sum = 0;
    for (int i = 0; i < DRAWS; i++) sum += pow(tensor_get_float(x, i), power);
    return sum / (double)DRAWS;
}

/* Of two uniform sequences, the second `lag` places on. */
static double correlation(const Tensor *x, const Tensor *y, int lag) {
    double sum = 0;
    for (int i = 0; i < DRAWS; i++)
        sum += (tensor_get_float(x, i) - 0.5) * (tensor_get_float(y, (i + lag) % DRAWS) - 0.5);
    return 12 * sum / (double)DRAWS;
}

static void uniform_numbers_fill_their_range_evenly(void **state) {
    enum { BINS = 16, EXPECTED = DRAWS / BINS, SLACK = 5 * 64 };
    static const char *const types[] = {"", ", dtype = f64", ", dtype = f16", ", dtype = bf16"};
    for (int type = 0; type < COUNT_OF(types); type++) {
        Tensor x = draw(*state, "random_uniform", types[type], "i64[2] 0");
        int counts[BINS] = {0};
        for (int i = 0; i < DRAWS; i++) {
            assert_true(tensor_get_float(&x, i) >= 0 && tensor_get_float(&x, i) < 1);
            counts[(int)(tensor_get_float(&x, i) * (double)BINS)]++;
        }
        for (int i = 0; i < BINS; i++)
            assert_in_range(counts[i], EXPECTED - SLACK, EXPECTED + SLACK);
    }
}

static void seeds_steps_streams_and_neighbours_are_unrelated(void **state) {
    Tensor x = draw(*state, "random_uniform", "", "i64[2] [1, 2]");
    Tensor others[] = {draw(*state, "random_uniform", "", "i64[2] [2, 2]"),
                       draw(*state, "random_uniform", "", "i64[2] [1, 3]"),
                       draw(*state, "random_uniform", "", "i64[2] [2, 1]"),
                       draw(*state, "random_uniform", "", "i64[2] [4294967297, 2]"),
                       draw(*state, "random_uniform", ", stream = 1", "i64[2] [1, 2]")};
    for (int i = 0; i < COUNT_OF(others); i++)
        for (int lag = -1; lag <= 1; lag++)
            assert_true(fabs(correlation(&x, &others[i], DRAWS + lag)) < chance);
    for (int lag = 1; lag < DRAWS; lag *= 2) assert_true(fabs(correlation(&x, &x, lag)) < chance);
}

static void normal_numbers_have_a_normals_moments(void **state) {
    Tensor x = draw(*state, "random_normal", "", "i64[2] [1, 2]");
    static const double expected[] = {0, 1, 0, 3}, variances[] = {1, 2, 15, 96};
    for (int i = 0; i < COUNT_OF(expected); i++)
        assert_true(fabs(moment(&x, i + 1) - expected[i]) < chance * sqrt(variances[i]));
}

static void dropout_drops_where_the_uniform_number_is_below_the_rate(void **state) {
    Tensor numbers = draw(*state, "random_uniform", ", stream = 4", "i64[2] [1, 2]");
    Tensor operands[] = {sample_tensor(*state, F32, INTS(5, 7, 9), 1),
                         tensor_from_text(*state, "i64[2] [1, 2]")};
    Tensor y = run_op(*state, "dropout {rate = 0.75, stream = 4}", operands, 2, true);
    for (int i = 0; i < tensor_count(&y); i++)
        assert_true(tensor_get_float(&y, i) ==
                    (tensor_get_float(&numbers, i) < 0.75 ? 0 : 4 * tensor_get_float(operands, i)));
}

static void bad_operands_and_attributes(void **state) {
    static const OpCase cases[] = {
        {"dropout {rate = 1.5}", {"f32[2] 0"}, "expected a rate from 0 to 1, found 1.5"},
        {"dropout {rate = 0.5}", {"i32[2] 0"}, "expected floats"},
        {"dropout {rate = 0.5}", {"f32[2] 0", "i64[1] 0"}, "expected a key of type i64[2]"},
        {"random_uniform {shape = [2], dtype = i32}", {"i64[2] 0"}, "expected a float type"},
        {"random_normal {shape = [-2]}", {"i64[2] 0"}, "the size of axis 0"},
        {"softmax_cross_entropy {axis = 1}",
         {"f32[1,3] 0", "i64[1,1] 3"},
         "expected a class in [0, 3), found 3"},
        {"softmax_cross_entropy {axis = 1}", {"f32[1,3] 0", "i64[1,1] -1"}, "found -1"},
        {"softmax_cross_entropy {axis = 1}", {"f32[3,3] 0", "i64[3] 0"}, "a label of shape [3,1]"},
        {"softmax_cross_entropy {axis = 1}", {"f32[3,3] 0", "f32[3,1] 0"}, "axis 1 of the label"},
        {"softmax_cross_entropy {axis = 2}", {"f32[3,3] 0", "i64[3,1] 0"}, "expected an axis"},
        {"bce", {"f32[2] 0", "i64[2] 0"}, "expected floats, found i64[2]"},
        {"gather_grad {axis = 1, size = [4]}", {"f32[2] 0", "i64[2] 0"}, "expected an axis"},
        {"gather_grad {axis = 0, size = [4]}", {"f32[2] 0", "i64[3] 0"}, "must agree on axis 0"},
        {"recurrence {axis = 0}", {"f64[2] 0", "f64[3] 0"}, "operands of one shape"},
        {"roi_align_grad {size = [2, 2], samples = 1, shape = [1, 4, 4, 3]}",
         {"f32[1,2,2,2] 0", "f32[1,4] 0", "i64[1] 1"},
         "must agree on axis 3"},
    };
    check_refusals(*state, cases, COUNT_OF(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(layers_and_losses),
        ARENA_TEST(batch_statistics_survive_a_large_mean),
        ARENA_TEST(a_large_batch_has_its_moments_taken_in_parts),
        ARENA_TEST(uniform_numbers_fill_their_range_evenly),
        ARENA_TEST(seeds_steps_streams_and_neighbours_are_unrelated),
        ARENA_TEST(normal_numbers_have_a_normals_moments),
        ARENA_TEST(dropout_drops_where_the_uniform_number_is_below_the_rate),
        ARENA_TEST(bad_operands_and_attributes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
