/* The numbers behind the FileCheck tests: every function of each file that is given must compute
 * the same after the pass that the file is named for, and after the default pipeline.
 *
 * usage: same_results PASS[.CASE].pgir... */
#include <string.h>

#include "ir/formats/load.h"
#include "ir/support/file.h"
#include "tests/ir/harness.h"

enum { OPEN_SIZE = 5 };

/* The file's function number `index`, alone but for `prepare`, and ready for the interpreter. */
static Function *load_function(Arena *arena, const char *path, int index, const char *passes) {
    Diag diag = {0};
    Program *program = load_program(arena, path, &(LoadOptions){.random_params = true}, &diag);
    if (!program) fail_msg("%s", diag.text);
    Function *chosen = NULL;
    for (int i = program_function_count(program) - 1; i >= 0; i--) {
        Function *function = program_function(program, i);
        if (!strcmp(function_name(function), "prepare")) continue;
        if (index-- == 0)
            chosen = function;
        else
            program_remove_function(program, function);
    }
    if (chosen) run_passes(program, arena_printf(arena, "%s,prim_decompose", passes));
    return chosen;
}

static const Tensor *sample_inputs(Arena *arena, const Block *body) {
    Tensor *inputs = NEW_ARRAY(arena, Tensor, block_argument_count(body));
    for (int i = 0; i < block_argument_count(body); i++) {
        const Value *argument = block_argument(body, i);
        Ints shape = {.count = value_rank(argument)};
        for (int axis = 0; axis < shape.count; axis++) {
            Dim size = value_dim(argument, axis);
            shape.at[axis] = dim_is_constant(size) ? size.constant : OPEN_SIZE;
        }
        inputs[i] = sample_tensor(arena, value_dtype(argument), shape, (unsigned)i + 1);
    }
    return inputs;
}

static void compare(Arena *arena, const char *path, const char *passes) {
    for (int index = 0;; index++) {
        const Function *before = load_function(arena, path, index, "dce");
        if (!before) {
            assert_true(index > 0);
            return;
        }
        const Tensor *inputs = sample_inputs(arena, function_body(before));
        const Tensor *expected = interpret_or_fail(arena, before, inputs);
        const Tensor *found =
            interpret_or_fail(arena, load_function(arena, path, index, passes), inputs);
        const char *what = arena_printf(arena, "%s after %s", function_name(before), passes);
        for (int i = 0; i < op_operand_count(block_last(function_body(before))); i++)
            assert_tensor_near(what, &found[i], &expected[i], 1e-5);
    }
}

static void results_stay_the_same(void **state) {
    Arena *arena = arena_create();
    const char *path = *state, *name = path_base(path);
    const char *pass = arena_strndup(arena, name, strcspn(name, "."));
    compare(arena, path, pass);
    compare(arena, path, "default");
    if (!strncmp(name, "fuse_", strlen("fuse_")))
        compare(arena, path, arena_printf(arena, "%s,build_strategy", pass));
    arena_destroy(arena);
}

int main(int argc, char **argv) {
    int failed = argc < 2;
    for (int i = 1; i < argc; i++) {
        const struct CMUnitTest tests[] = {
            {.name = path_base(argv[i]),
             .test_func = results_stay_the_same,
             .initial_state = argv[i]},
        };
        failed |= cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failed;
}
