/* Convs by Winograd's method, against the interpreter's direct ones. */
#include <math.h>
#include <string.h>

#include "tests/codegen/compiled.h"
#include "tests/codegen/random_program.h"

/* Of the largest output. A wrong coefficient or index gives an error near 1. */
static const double most_error = 1e-5;

static double relative_error(const Tensor *found, const Tensor *expected) {
    assert_true(ints_equal(found->shape, expected->shape));
    double error = 0, largest = 0;
    for (int64_t i = 0; i < tensor_count(expected); i++) {
        assert_true(isfinite(tensor_get_float(found, i)));
        error = fmax(error, fabs(tensor_get_float(found, i) - tensor_get_float(expected, i)));
        largest = fmax(largest, fabs(tensor_get_float(expected, i)));
    }
    return error / largest;
}

static bool has_winograd_kernel(const Program *program) {
    FOR_EACH_NESTED_OP (op, program_entry(program))
        if (op_find_attr(op, "panels")) return true;
    return false;
}

/* `body` makes %y from the inputs. Open sizes are 19. */
static void compare_on(Arena *arena, const char *cpu, const char *inputs, const char *body) {
    const char *text = arena_printf(arena, "func @run(%s) {\n%s\nreturn %%y\n}", inputs, body);
    Program *reference = program_from_text(arena, text), *program = program_from_text(arena, text);
    const Tensor *x = random_inputs(arena, reference, 1, 0);
    const Compiled *compiled = compile_or_fail(arena, program, (Build){cpu, "default"});
    assert_true(has_winograd_kernel(program));
    const Tensor *expected = interpret_or_fail(arena, program_entry(reference), x), *alone = NULL;
    for (int threads = 1; threads <= 3; threads++) {
        pgc_error error;
        const Tensor *found = run_compiled(arena, compiled, x, threads, &error);
        if (!found) {
            fail_msg("%s", error.message);
            return;
        }
        double off = relative_error(found, expected);
        if (off > most_error) fail_msg("%s: off by %g", text, off);
        if (alone) assert_memory_equal(found->data, alone->data, tensor_bytes(found));
        alone = found;
    }
}

static void compare(Arena *arena, const char *inputs, const char *body) {
    compare_on(arena, NULL, inputs, body);
}

static void ragged_in_every_way(void **state) {
    Cpus cpus = runnable_cpus();
    for (int i = 0; i < cpus.count; i++)
        for (int patch = 2; patch <= 4; patch += 2)
            compare_on(*state, cpus.at[i], "%x: f32[2,13,11,75], %w: f32[83,75,3,3]",
                       arena_printf(*state,
                                    "%%y = conv %%x, %%w {pad_low = [1, 2], pad_high = [1, -1],"
                                    " channels_last = true, winograd = %d}",
                                    patch));
}

static void chosen_by_the_pass_with_an_epilogue(void **state) {
    compare(*state, "%x: f32[1,64,20,20], %w: f32[64,64,3,3], %b: f32[64,1,1]",
            "%c = conv %x, %w {pad_low = [1, 1], pad_high = [1, 1]}\n"
            "%d = add %c, %b\n%e = add %d, %x\n%y = max %e, 0");
}

static void several_blocks_of_a_large_image(void **state) {
    compare(*state, "%x: f32[1,70,50,16], %w: f32[16,16,3,3]",
            "%y = conv %x, %w {channels_last = true, winograd = 4}");
}

static void open_sizes(void **state) {
    compare(*state, "%x: f32[2,h,w,32], %w: f32[24,32,3,3]",
            "%y = conv %x, %w {pad_low = [1, 1], pad_high = [1, 1], channels_last = true}");
}

static void smaller_than_a_patch(void **state) {
    compare(*state, "%x: f32[n,1,1,3], %w: f32[2,3,3,3]",
            "%y = conv %x, %w {pad_low = [1, 1], pad_high = [1, 1], channels_last = true, winograd "
            "= 4}");
    compare(*state, "%x: f32[1,4,5,3], %w: f32[2,3,3,3]",
            "%y = conv %x, %w {channels_last = true, winograd = 4}");
}

static void a_schedule_given_by_hand(void **state) {
    compare(*state, "%x: f32[1,9,9,10], %w: f32[21,10,3,3]",
            "%y = fused %x, %w {tile = [3, 6], block = 2, panels = 3, depth = 4} body(%a, %b) {\n"
            "%c = conv %a, %b {channels_last = true, winograd = 2}\nreturn %c\n}");
    compare(*state, "%x: f32[2,9,9,10], %w: f32[21,10,3,3]",
            "%y = fused %x, %w {tile = [3, 4], block = 2, panels = 4, depth = 8, by_line = true,"
            " prefetch = true} body(%a, %b) {\n"
            "%c = conv %a, %b {channels_last = true, winograd = 4}\nreturn %c\n}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(ragged_in_every_way),
        ARENA_TEST(chosen_by_the_pass_with_an_epilogue),
        ARENA_TEST(several_blocks_of_a_large_image),
        ARENA_TEST(open_sizes),
        ARENA_TEST(smaller_than_a_patch),
        ARENA_TEST(a_schedule_given_by_hand),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
