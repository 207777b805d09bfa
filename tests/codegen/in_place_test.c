/* Compiled code against the interpreter, on random steps in which nearly every value could
 * overwrite any other: all are integers of one size, and most end up as state.
 *
 * usage: in_place_test [LAST_SEED] */
#include <stdlib.h>
#include <string.h>

#include "passes/pipeline.h"
#include "tests/codegen/session.h"
#include "tests/ir/random.h"

enum { DEFAULT_SEEDS = 10, FUNCTIONS = 3, STATES = 4, OPS = 16, SIDE = 19 };

/* Each makes %r from %a and %b. The other names are made unique too. */
static const char *const forms[] = {
    "%r = add %a, %b",
    "%r = add %a, %b",
    "%r = sub %a, %b",
    "%r = mul %a, 3",
    "%r = matmul %a, %b",
    "%t = matmul %a, %b\n%r = add %b, %t",
    "%r = transpose %a {perm = [1, 0]}",
    "%t = transpose %a {perm = [1, 0]}\n%u = xor %t, %b\n%r = transpose %u {perm = [1, 0]}",
    "%t = slice %a {starts = [18, 0], steps = [-1, 1], shape = [19, 19]}\n%r = add %t, %b",
    "%t = reshape %a {shape = [361]}\n%u = neg %t\n%r = reshape %u {shape = [19, 19]}",
    "%t = reshape %a {shape = [1, 19, 19]}\n%u = matmul %t, %b\n%r = reshape %u {shape = [19, 19]}",
    "%t = reduce_sum %a {axes = [0]}\n%r = sub %b, %t",
    "%t=reduce_max %a {axes=[1]}\n%u=sub %a, %t\n%w=reduce_sum %u {axes=[1]}\n%r=xor %u, %w",
};
/* It fails on one of the inputs below. */
static const char check_form[] = "%t = ne %x, 7\n%r = check %a, %t {message = \"found 7\"}";
static const char *const inputs[] = {"i32[19,19] 2", "i32[19,19] 7", "i32[19,19] -5"};

/* Value 0 is the input, and the state follows. */
static void put_value(Text *text, int number) {
    if (number >= 1 && number <= STATES)
        text_printf(text, "@s%d", number);
    else
        text_printf(text, number ? "%%r%d" : "%%x", number);
}

static void put_op(Text *text, Random *r, int number) {
    int a = one_in(r, 2) ? number - 1 : random_in(r, 0, number - 1);
    int b = random_in(r, 0, number - 1);
    for (const char *c = one_in(r, 14) ? check_form : PICK(r, forms); *c; c++) {
        if (*c != '%')
            text_append(text, c, 1);
        else if (strchr("abx", *++c))
            put_value(text, *c == 'a' ? a : *c == 'b' ? b : 0);
        else
            text_printf(text, "%%%c%d", *c, number);
    }
    text_puts(text, "\n");
}

static const char *random_text(Arena *arena, unsigned seed) {
    Random r = {seed};
    Text text = text_create(arena);
    for (int i = 1; i <= STATES; i++) {
        text_printf(&text, "param state @s%d: i32[19,19] = [", i);
        for (int j = 0; j < SIDE * SIDE; j++)
            text_printf(&text, "%s%d", j ? ", " : "", random_in(&r, -99, 99));
        text_puts(&text, "]\n");
    }
    for (int f = 0; f < FUNCTIONS; f++) {
        text_printf(&text, "func @f%d(%%x: i32[19,19]) {\n", f);
        for (int i = 1; i <= OPS; i++) put_op(&text, &r, STATES + i);
        for (int i = 1; i <= STATES; i++) {
            text_printf(&text, "%%new%d = add ", i);
            put_value(&text, one_in(&r, 4) ? random_in(&r, 0, STATES + OPS) : i);
            text_printf(&text, ", %%r%d\nstore ", STATES + random_in(&r, 1, OPS));
            if (one_in(&r, 3))
                put_value(&text, random_in(&r, 0, STATES + OPS));
            else
                text_printf(&text, "%%new%d", i);
            text_printf(&text, " {name = \"s%d\"}\n", i);
        }
        text_printf(&text, "return %%r%d\n}\n", STATES + OPS);
    }
    return text.data;
}

/* A budget that it misses leaves a valid program, with more kernels repeated than any other. */
static void recompute_all(Program *program) {
    Diag diag = {0};
    Target target;
    assert_true(target_find(NULL, NULL, &target, &diag));
    const Pipeline *pipeline =
        pipeline_parse(program_arena(program), NULL, "recompute{budget=4500}", NULL, &diag);
    if (!pipeline_run(pipeline, program, &target, NULL, &diag))
        assert_contains(diag.text, "cannot fit");
}

static Program *optimised(Arena *arena, const char *text, unsigned seed) {
    static const char *const pipelines[] = {
        "default",
        "fusion_group{fuse=false}, inplace_addto_op, buffer_sharing",
        "fusion_group{fuse=false}, buffer_shared_inplace, buffer_sharing",
        "fusion_group, recompute_cheap{above=0}, buffer_shared_inplace, buffer_sharing",
    };
    Program *program = program_from_text(arena, text);
    unsigned choice = seed % (COUNT_OF(pipelines) + 1);
    run_passes(program, "dce");
    run_passes(program, choice ? pipelines[choice - 1] : "fusion_group{fuse=false}");
    if (!choice) recompute_all(program);
    return program;
}

typedef struct Seen {
    int ties, updates, failures;
} Seen;

static void count_annotations(const Function *function, Seen *seen) {
    FOR_EACH_OP (op, function_body(function)) {
        seen->ties += op_find_attr(op, "tied") != NULL;
        seen->updates += op_bool(op, "in_place");
    }
}

static void check_seed(unsigned seed, Seen *seen) {
    Arena *arena = arena_create();
    const char *text = random_text(arena, seed);
    Program *reference = program_from_text(arena, text), *program = optimised(arena, text, seed);
    run_passes(reference, "dce"); /* a check that nothing needs may be left out */
    InterpreterState *expected = interpreter_state_create(arena, reference, &(Diag){0});
    Session *s = session_open(arena, compile_or_fail(arena, program, (Build){0}));
    for (int f = 0; f < FUNCTIONS; f++) count_annotations(program_function(program, f), seen);
    for (int call = 0; call < FUNCTIONS * COUNT_OF(inputs); call++) {
        const Function *function = program_function(reference, call % FUNCTIONS);
        const char *what = arena_printf(arena, "seed %u, call %d", seed, call);
        Tensor x = tensor_from_text(arena, inputs[call / FUNCTIONS]), output;
        bool ok = interpret_with_state(arena, expected, function, &x, &output, &(Diag){0});
        pgc_status status = session_call(s, function_name(function), inputs[call / FUNCTIONS]);
        if ((status == PGC_OK) != ok) fail_msg("%s: only one of the two failed", what);
        seen->failures += !ok;
        Tensor found = ok ? session_output(s, 0) : x;
        if (ok) assert_tensor_near(what, &found, &output, 0);
        for (int i = 0; i < program_param_count(reference); i++) {
            const Param *param = program_param(reference, i);
            found = session_tensor(s, param_name(param));
            assert_tensor_near(what, &found, interpreter_state_tensor(expected, param), 0);
        }
    }
    arena_destroy(arena);
}

static void outputs_and_state_agree_with_the_interpreter(void **state) {
    Seen seen = {0};
    for (unsigned seed = 1; seed <= *(unsigned *)*state; seed++) check_seed(seed, &seen);
    assert_true(seen.ties > 0 && seen.updates > 0 && seen.failures > 0);
}

int main(int argc, char **argv) {
    unsigned seeds = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : DEFAULT_SEEDS;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(outputs_and_state_agree_with_the_interpreter, &seeds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
