/* Each primitive against values worked by hand. */
#include "tests/ir/harness.h"

#define MATRIX "f32[2,3] [1, 2, 3, 4, 5, 6]"
#define IMAGE "f32[1,1,3,3] [1, 2, 3, 4, 5, 6, 7, 8, 9]"
#define MIN64 "-9223372036854775808"

static void float_functions(void **state) {
    static const OpCase cases[] = {
        {"exp", {"f32[3] [0, 1, -inf]"}, "f32[3] [1, 2.7182818, 0]"},
        {"log", {"f64[3] [10, 0, -1]"}, "f64[3] [2.3025851, -inf, nan]"},
        {"sqrt", {"f32[2] [2, -1]"}, "f32[2] [1.4142136, nan]"},
        {"tanh", {"f32[2] [0.5, inf]"}, "f32[2] [0.46211716, 1]"},
        {"erf", {"f32[1] [1]"}, "f32[1] [0.8427008]"},
        {"sin", {"f32[1] [1]"}, "f32[1] [0.84147098]"},
        {"cos", {"f32[1] [1]"}, "f32[1] [0.5403023]"},
        {"pow", {"f32[3] [2, -2, 9]", "f32[3] [10, 3, 0.5]"}, "f32[3] [1024, -8, 3]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), 2e-7);
}

static void float_arithmetic_is_exact(void **state) {
    static const OpCase cases[] = {
        {"neg", {"f32[2] [0, -2]"}, "f32[2] [-0, 2]"},
        {"abs", {"f32[2] [-0, -2]"}, "f32[2] [0, 2]"},
        {"floor", {"f32[2] [-1.5, 1.5]"}, "f32[2] [-2, 1]"},
        {"ceil", {"f32[2] [-1.5, 1.5]"}, "f32[2] [-1, 2]"},
        {"round", {"f32[4] [0.5, 1.5, 2.5, -0.5]"}, "f32[4] [0, 2, 2, -0]"},
        {"sub",
         {"f32[2,1] [1, 2]", "f32[3] [10, 20, 30]"},
         "f32[2,3] [-9, -19, -29, -8, -18, -28]"},
        {"mul", {MATRIX, "f32[] 2"}, "f32[2,3] [2, 4, 6, 8, 10, 12]"},
        {"div", {"f32[3] [1, -1, 0]", "f32[] 0"}, "f32[3] [inf, -inf, nan]"},
        {"rem", {"f32[2] [-7, 7]", "f32[2] [2, -2]"}, "f32[2] [-1, 1]"},
        {"max", {"f32[3] [nan, 1, 1]", "f32[3] [1, nan, 2]"}, "f32[3] [nan, nan, 2]"},
        {"min", {"f32[3] [nan, 1, 1]", "f32[3] [1, nan, 2]"}, "f32[3] [nan, nan, 1]"},
        {"eq", {"f32[2] [nan, 0]", "f32[2] [nan, -0]"}, "bool[2] [false, true]"},
        {"ne", {"f32[2] [nan, 0]", "f32[2] [nan, -0]"}, "bool[2] [true, false]"},
        {"le", {"f32[3] [nan, 1, 2]", "f32[] 1"}, "bool[3] [false, true, false]"},
        {"add", {"f16[2] [2048, 65504]", "f16[2] [1, 16]"}, "f16[2] [2048, inf]"},
        {"add", {"bf16[2] [256, 256]", "bf16[2] [1, 3]"}, "bf16[2] [256, 260]"},
        {"add", {"f64[] 4503599627370496", "f64[] 1"}, "f64[] 4503599627370497"},
        {"select",
         {"bool[2,1] [true, false]", "f32[2] [1, 2]", "f32[] nan"},
         "f32[2,2] [1, 2, nan, nan]"},
        {"add", {"f32[0,3] []", "f32[3] [1, 2, 3]"}, "f32[0,3] []"},
    };
    check_cases(*state, cases, COUNT_OF(cases), 0);
}

static void integers_wrap_and_never_trap(void **state) {
    static const OpCase cases[] = {
        {"add", {"i8[] 127", "i8[] 1"}, "i8[] -128"},
        {"sub", {"u8[] 1", "u8[] 2"}, "u8[] 255"},
        {"mul", {"i16[] 256", "i16[] 257"}, "i16[] 256"},
        {"add", {"i64[] 9007199254740992", "i64[] 1"}, "i64[] 9007199254740993"},
        {"div", {"i64[3] [-7, 7, " MIN64 "]", "i64[3] [2, 0, -1]"}, "i64[3] [-3, 0, " MIN64 "]"},
        {"rem", {"i64[3] [-7, 7, " MIN64 "]", "i64[3] [2, 0, -1]"}, "i64[3] [-1, 0, 0]"},
        {"abs", {"i32[2] [-5, -2147483648]"}, "i32[2] [5, -2147483648]"},
        {"lt", {"u8[2] [200, 1]", "u8[] 100"}, "bool[2] [false, true]"},
        {"not", {"u8[] 1"}, "u8[] 254"},
        {"not", {"bool[2] [true, false]"}, "bool[2] [false, true]"},
        {"and", {"i32[] 12", "i32[] 10"}, "i32[] 8"},
        {"or", {"i32[] 12", "i32[] 10"}, "i32[] 14"},
        {"xor", {"i32[] 12", "i32[] 10"}, "i32[] 6"},
    };
    check_cases(*state, cases, COUNT_OF(cases), 0);
}

static void casts(void **state) {
    static const OpCase cases[] = {
        {"cast {to = i8}", {"f32[4] [-1.9, 300, -inf, nan]"}, "i8[4] [-1, 127, -128, 0]"},
        {"cast {to = u8}", {"i32[2] [257, -1]"}, "u8[2] [1, 255]"},
        {"cast {to = bool}", {"f32[3] [0.1, -0, nan]"}, "bool[3] [true, false, true]"},
        {"cast {to = bool}", {"i32[2] [256, 0]"}, "bool[2] [true, false]"},
        {"cast {to = f16}", {"f64[2] [2049, 1e5]"}, "f16[2] [2048, inf]"},
        /* 2^60 + 2^36 + 1: through a double it would fall on a tie, and round down. */
        {"cast {to = f32}", {"i64[] 1152921573326323713"}, "f32[] 1152921642045800448"},
    };
    check_cases(*state, cases, COUNT_OF(cases), 0);
}

static void movement(void **state) {
    static const OpCase cases[] = {
        {"iota {shape = [2, 3], axis = 0}", {0}, "i64[2,3] [0, 0, 0, 1, 1, 1]"},
        {"dims {values = [4, 5]}", {0}, "i64[2] [4, 5]"},
        {"reshape {shape = [3, 2]}", {MATRIX}, "f32[3,2] [1, 2, 3, 4, 5, 6]"},
        {"transpose {perm = [1, 2, 0]}",
         {"i16[2,2,3] [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]"},
         "i16[2,3,2] [0, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11]"},
        {"broadcast {shape = [2, 2, 2]}", {"u8[2,1] [1, 2]"}, "u8[2,2,2] [1, 1, 2, 2, 1, 1, 2, 2]"},
        {"slice {starts = [1, 2], steps = [-1, -2], shape = [2, 2]}",
         {MATRIX},
         "f32[2,2] [6, 4, 3, 1]"},
        {"unpack {axis = 0, size = [3]}",
         {"i32[2,2,2] [1, 2, 3, 4, 5, 6, 7, 8]"},
         "i32[3,2] [1, 3, 2, 4, 5, 7]"},
        {"unpack {axis = 1, size = [3]}",
         {"i32[2,2,2] [1, 2, 3, 4, 5, 6, 7, 8]"},
         "i32[2,3] [1, 2, 5, 3, 4, 7]"},
        {"pad {low = [1, 0], high = [0, 1]}",
         {"f64[1,2] [1, 2]", "f64[] 9"},
         "f64[2,3] [9, 9, 9, 1, 2, 9]"},
        {"concat {axis = 1}",
         {MATRIX, "f32[2,0] []", "f32[2,1] [7, 8]"},
         "f32[2,4] [1, 2, 3, 7, 4, 5, 6, 8]"},
        {"gather {axis = 1}",
         {MATRIX, "i32[2,2] [1, -5, 9, 1]"},
         "f32[2,2,2] [2, 1, 3, 2, 5, 4, 6, 5]"},
        {"gather {axis = 0}", {MATRIX, "i64[] 1"}, "f32[3] [4, 5, 6]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), 0);
}

static void reductions_and_windows(void **state) {
    static const OpCase cases[] = {
        {"reduce_sum {axes = [0]}", {MATRIX}, "f32[1,3] [5, 7, 9]"},
        {"reduce_prod {axes = [1]}", {MATRIX}, "f32[2,1] [6, 120]"},
        {"reduce_sum {axes = [0]}", {"f32[3] [1e8, 1, -1e8]"}, "f32[1] [1]"},
        {"reduce_max {axes = [1]}", {"f32[2,2] [nan, 1, -3, -2]"}, "f32[2,1] [nan, -2]"},
        {"reduce_max {axes = [0]}", {"f32[0] []"}, "f32[1] [-inf]"},
        {"reduce_max {axes = [0]}", {"i8[0] []"}, "i8[1] [-128]"},
        {"reduce_min {axes = [0]}", {"i64[0] []"}, "i64[1] [9223372036854775807]"},
        {"window_sum {size = [2, 2], strides = [2, 2], pad_low = [1, 1]}",
         {IMAGE},
         "f32[1,1,2,2] [1, 5, 11, 28]"},
        {"window_max {size = [2], pad_low = [1], pad_high = [-1]}",
         {"f32[1,1,3] [-3, -2, -1]"},
         "f32[1,1,2] [-3, -2]"},
        {"window_sum {size = [2], dilations = [2], channels_last = true}",
         {"i32[1,3,2] [1, 2, 3, 4, 5, 6]"},
         "i32[1,1,2] [6, 8]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), 0);
}

static void contractions(void **state) {
    static const OpCase cases[] = {
        {"matmul", {MATRIX, "f32[3,2] [1, 2, 3, 4, 5, 6]"}, "f32[2,2] [22, 28, 49, 64]"},
        {"matmul",
         {"i32[2,1,1,2] [1, 2, 3, 4]", "i32[2,2,1] [1, 10, 100, 1000]"},
         "i32[2,2,1,1] [21, 2100, 43, 4300]"},
        {"matmul", {"f32[2,0] []", "f32[0,1] []"}, "f32[2,1] [0, 0]"},
        {"matmul", {"f16[1,3] [2048, 1, 1]", "f16[3,1] [1, 1, 1]"}, "f16[1,1] [2050]"},
        {"conv",
         {IMAGE, "f32[1,1,2,2] [1, 10, 100, 1000]"},
         "f32[1,1,2,2] [5421, 6532, 8754, 9865]"},
        {"conv {strides = [2, 1], dilations = [1, 2], pad_low = [1, 0]}",
         {IMAGE, "f32[1,1,2,2] [1, 10, 100, 1000]"},
         "f32[1,1,2,1] [3100, 9764]"},
        {"conv {groups = 2}",
         {"f32[1,4,2] [1, 2, 3, 4, 5, 6, 7, 8]", "f32[4,2,1] [1, 0, 0, 1, 1, 1, 1, -1]"},
         "f32[1,4,2] [1, 2, 3, 4, 12, 14, -2, -2]"},
        {"conv {channels_last = true}",
         {"i32[1,3,2] [1, 2, 3, 4, 5, 6]", "i32[2,2,2] [1, 10, 100, 1000, 0, 0, 0, 1]"},
         "i32[1,2,2] [4231, 4, 6453, 6]"},
    };
    check_cases(*state, cases, COUNT_OF(cases), 0);
}

static void long_rows_are_done_in_pieces(void **state) {
    enum { ROWS = 3, COLUMNS = 1300 };
    Tensor operands[] = {sample_tensor(*state, F32, INTS(ROWS, COLUMNS), 1),
                         sample_tensor(*state, F32, INTS(COLUMNS), 2)};
    Tensor found = run_op(*state, "sub", operands, 2, false);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        assert_int_equal(tensor_get_int(&found, i), tensor_get_int(&operands[0], i) -
                                                        tensor_get_int(&operands[1], i % COLUMNS));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(float_functions),
        ARENA_TEST(float_arithmetic_is_exact),
        ARENA_TEST(integers_wrap_and_never_trap),
        ARENA_TEST(casts),
        ARENA_TEST(movement),
        ARENA_TEST(reductions_and_windows),
        ARENA_TEST(contractions),
        ARENA_TEST(long_rows_are_done_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
