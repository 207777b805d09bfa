/* A conv and its gradients as direct ops, compiled and interpreted, against their decompositions.
 */
#include <float.h>
#include <stdlib.h>

#include "tests/codegen/compiled.h"
#include "tests/codegen/random_program.h"

typedef struct Case {
    const char *x, *filter, *dy; /* shapes; open sizes are 19 */
    const char *size, *window;
    const char *cropped; /* the high padding that makes the transposed conv as large as x */
    const char *direct;  /* for y, dx and the filter's gradient: 'd' if it is to be direct */
} Case;

static const char *program_text(Arena *arena, const char *dtype, const Case *c) {
    return arena_printf(arena,
                        "func @run(%%x: %s[%s], %%w: %s[%s], %%dy: %s[%s]) {\n"
                        "%%y = conv %%x, %%w {%s}\n"
                        "%%t = conv_transpose %%dy, %%w {%s}\n"
                        "%%dx = add %%t, %%x\n"
                        "%%g = conv_filter_grad %%x, %%dy {size = [%s], %s}\n"
                        "%%next = sub %%w, %%g\n"
                        "return %%y, %%dx, %%next\n}",
                        dtype, c->x, dtype, c->filter, dtype, c->dy, c->window,
                        c->cropped ? c->cropped : c->window, c->size, c->window);
}

static void expect_direct_ops(const Program *program, const Case *c) {
    static const char *const names[] = {"direct_conv", "direct_input_grad", "direct_filter_grad"};
    char found[] = "---";
    FOR_EACH_OP (op, function_body(program_entry(program)))
        for (int i = 0; i < COUNT_OF(names); i++)
            if (op_is(op, names[i])) found[i] = 'd';
    assert_string_equal(found, c->direct);
}

static void expect_near(const Case *c, const Tensor *found, const Tensor *expected) {
    for (int i = 0; i < 3; i++) assert_tensor_near(c->x, &found[i], &expected[i], DBL_MIN);
}

static void compare(Arena *arena, const char *cpu, const char *dtype, const Case *c) {
    const char *text = program_text(arena, dtype, c);
    Program *reference = program_from_text(arena, text), *direct = program_from_text(arena, text);
    run_passes(reference, "prim_decompose");
    run_passes(direct, "direct_convs, prim_decompose");
    expect_direct_ops(direct, c);
    const Tensor *x = random_inputs(arena, reference, 1, 0);
    const Tensor *expected = interpret_or_fail(arena, program_entry(reference), x);
    expect_near(c, interpret_or_fail(arena, program_entry(direct), x), expected);

    /* The sums are of integers, and exact unless Winograd's method takes a conv that is left. */
    Build build = {cpu, "default{winograd.largest=0}"};
    const Compiled *compiled = compile_or_fail(arena, program_from_text(arena, text), build);
    for (int threads = 1; threads <= 2; threads++) {
        pgc_error error;
        const Tensor *found = run_compiled(arena, compiled, x, threads, &error);
        if (!found) fail_msg("%s", error.message);
        expect_near(c, found, expected);
    }
}

/* Each case on another processor, or on all if the variable TEST_ALL_CPUS is set. */
static void compare_all(Arena *arena, const char *dtype, const Case *cases, int count) {
    Cpus cpus = runnable_cpus();
    for (int i = 0; i < count; i++)
        for (int j = 0; j < cpus.count; j++)
            if (j == i % cpus.count || getenv("TEST_ALL_CPUS"))
                compare(arena, cpus.at[j], dtype, &cases[i]);
}

#define SAME "pad_low = [1, 1], pad_high = [1, 1]"
#define HALVED "strides = [2, 2], pad_low = [1, 1], pad_high = "

static void dense_convs(void **state) {
    static const Case cases[] = {
        {"16,80,2,2", "112,80,3,3", "16,112,2,2", "3, 3", SAME, NULL, "ddd"},
        {"21,37,5,6", "53,37,3,3", "21,53,3,3", "3, 3", HALVED "[1, 1]", HALVED "[1, 0]", "ddd"},
        {"3,150,11,9", "70,150,1,1", "3,70,11,9", "1, 1", "groups = 1", NULL, "ddd"},
        {"5,16,4,4", "24,16,1,1", "5,24,2,2", "1, 1", "strides = [2, 2]",
         "strides = [2, 2], pad_high = [-1, -1]", "ddd"},
        {"4,9,23", "17,9,5", "4,17,7", "5", "strides = [3], dilations = [2], pad_low = [4]", NULL,
         "ddd"},
        {"4,8,3,2,3", "8,8,2,3,3", "4,8,2,2,3", "2, 3, 3",
         "pad_low = [0, 1, 1], pad_high = [0, 1, 1]", NULL, "ddd"},
    };
    compare_all(*state, "f32", cases, COUNT_OF(cases));
    compare_all(*state, "f64", cases + 1, 1);
}

static void filter_gradients_in_parts(void **state) {
    static const Case cases[] = {
        {"3,3,41,70", "20,3,3,3", "3,20,21,35", "3, 3", HALVED "[1, 1]", HALVED "[1, 0]", "--d"},
        {"1,8,37,150", "8,8,3,3", "1,8,37,150", "3, 3", SAME, NULL, "--d"},
    };
    compare_all(*state, "f32", cases, COUNT_OF(cases));
}

static void depthwise_convs(void **state) {
    static const Case cases[] = {
        {"3,21,25,14", "21,1,3,3", "3,21,13,7", "3, 3", "groups = 21, " HALVED "[1, 1]",
         "groups = 21, " HALVED "[1, 0]", "-dd"},
        {"2,210,3,2", "210,1,3,3", "2,210,3,2", "3, 3", "groups = 210, " SAME, NULL, "--d"},
        {"1,8,40,30", "8,1,5,3", "1,8,36,28", "5, 3",
         "groups = 8, dilations = [1, 2], "
         "pad_low = [0, 2]",
         NULL, "--d"},
    };
    compare_all(*state, "f32", cases, COUNT_OF(cases));
}

static void open_sizes(void **state) {
    static const Case cases[] = {
        {"n,24,3,3", "40,24,3,3", "n,40,3,3", "3, 3", SAME, NULL, "ddd"},
        {"2,8,h,w", "9,8,3,3", "2,9,h,w", "3, 3", SAME, NULL, "--d"},
        {"n,9,h,h", "9,1,3,3", "n,9,h,h", "3, 3", "groups = 9, " SAME, NULL, "--d"},
        {"n,24,2,3", "10,24,1,1", "n,10,2,3", "1, 1", "groups = 1", NULL, "ddd"},
    };
    compare_all(*state, "f32", cases, COUNT_OF(cases));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(dense_convs),
        ARENA_TEST(filter_gradients_in_parts),
        ARENA_TEST(depthwise_convs),
        ARENA_TEST(open_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
