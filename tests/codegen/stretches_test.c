/* Matmuls that take their depth in stretches, at sizes that have several blocks, runs and
 * stretches. The operands are small integers, so that every order of summing gives the same bits.
 */
#include "tests/codegen/compiled.h"
#include "tests/codegen/random_program.h"

static bool has_annotation(const Program *program, const char *name) {
    FOR_EACH_NESTED_OP (op, program_entry(program))
        if (op_is(op, "fused") && op_find_attr(op, name)) return true;
    return false;
}

static void compare_on(Arena *arena, const char *cpu, const char *text, const char *annotation) {
    Program *reference = program_from_text(arena, text), *program = program_from_text(arena, text);
    const Tensor *x = random_inputs(arena, reference, 1, 0);
    const Compiled *compiled = compile_or_fail(arena, program, (Build){cpu, "default"});
    assert_true(has_annotation(program, annotation));
    const Tensor *expected = interpret_or_fail(arena, program_entry(reference), x);
    for (int threads = 1; threads <= 3; threads++) {
        pgc_error error;
        const Tensor *found = run_compiled(arena, compiled, x, threads, &error);
        if (!found) {
            fail_msg("%s", error.message);
            return;
        }
        assert_true(ints_equal(found->shape, expected->shape));
        for (int64_t i = 0; i < tensor_count(expected); i++)
            if (tensor_get_float(found, i) != tensor_get_float(expected, i))
                fail_msg("%s: element %lld differs on %s", text, (long long)i, cpu);
    }
}

/* `body` makes %y from the inputs. */
static void compare(Arena *arena, const char *annotation, const char *inputs, const char *body) {
    const char *text = arena_printf(arena, "func @run(%s) {\n%s\nreturn %%y\n}", inputs, body);
    Cpus cpus = runnable_cpus();
    for (int i = 0; i < cpus.count; i++) compare_on(arena, cpus.at[i], text, annotation);
}

static void a_weight_gradient_with_its_update(void **state) {
    compare(*state, "copy_left", "%x: f32[150,139], %dy: f32[150,485], %w: f32[139,485]",
            "%t = transpose %x {perm = [1, 0]}\n%g = matmul %t, %dy\n%y = sub %w, %g");
}

static void one_stretch_for_several_runs(void **state) {
    compare(*state, "copy_left", "%x: f32[32,140], %dy: f32[32,768]",
            "%t = transpose %x {perm = [1, 0]}\n%y = matmul %t, %dy");
}

static void a_batch_with_transposed_panels(void **state) {
    compare(*state, "run", "%q: f32[3,20,256], %k: f32[3,150,256]",
            "%t = transpose %k {perm = [0, 2, 1]}\n%y = matmul %q, %t");
}

static void open_sizes(void **state) {
    compare(*state, "copy_left", "%x: f32[k,m], %dy: f32[k,520]",
            "%t = transpose %x {perm = [1, 0]}\n%y = matmul %t, %dy");
    compare(*state, "run", "%x: f32[m,k], %w: f32[k,n]", "%y = matmul %x, %w");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_weight_gradient_with_its_update),
        ARENA_TEST(one_stretch_for_several_runs),
        ARENA_TEST(a_batch_with_transposed_panels),
        ARENA_TEST(open_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
