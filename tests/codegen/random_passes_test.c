/* The interpreter before and after passes, on random programs, with the verifier on. */
#include <float.h>

#include "passes/pipeline.h"
#include "tests/codegen/random_program.h"
#include "tests/ir/harness.h"
#include "tests/ir/random.h"

enum { SEEDS = 120, ORDERS = 3, LONGEST_ORDER = 12, FEWEST_REWRITTEN = 5 };

/* Those that keep a program's results, and that find work in random programs. */
static const char *const pass_names[] = {
    "simplify",     "fuse_elewise_add_act", "constant_folding",     "cse",
    "dce",          "conv_bn_fuse",         "prim_decompose",       "layout",
    "pack_weights", "hoist_invariants",     "evaluate_prepare",     "fusion_group",
    "schedule",     "buffer_sharing",       "buffer_shared_inplace"};

/* Some passes find work only in a program that is lowered this far. */
static const char *const stages[] = {"", "prim_decompose, hoist_invariants",
                                     "prim_decompose, fusion_group"};

typedef struct Sample {
    Arena *arena;
    unsigned seed;
    const Tensor *inputs, *expected;
} Sample;

static Sample sample_for(unsigned seed) {
    Arena *arena = arena_create();
    Program *program = random_program(arena, seed);
    run_passes(program, pipeline_for_interpreter);
    const Tensor *inputs = random_inputs(arena, program, seed, 0);
    return (Sample){arena, seed, inputs, interpret_or_fail(arena, program_entry(program), inputs)};
}

/* Returns whether `passes` rewrote anything. */
static bool compare_after(const Sample *sample, const char *stage, const char *passes) {
    Arena *arena = arena_create();
    const char *what = arena_printf(arena, "seed %u, '%s' then '%s'", sample->seed, stage, passes);
    Program *program = random_program(arena, sample->seed);
    int count = op_operand_count(block_last(function_body(program_entry(program))));
    run_passes(program, stage);
    Diag diag = {0};
    Target target;
    Instruments instruments = {.arena = arena, .verify_each = true};
    const Pipeline *pipeline = pipeline_parse(arena, NULL, passes, NULL, &diag);
    if (!pipeline || !target_find(NULL, NULL, &target, &diag) ||
        !pipeline_run(pipeline, program, &target, &instruments, &diag))
        fail_msg("%s: %s", what, diag.text);
    if (instruments.rewrite_count) {
        run_passes(program, pipeline_for_interpreter);
        assert_int_equal(op_operand_count(block_last(function_body(program_entry(program)))),
                         count);
        const Tensor *found = interpret_or_fail(arena, program_entry(program), sample->inputs);
        /* Only the sign of a zero may depend on the order of a sum. */
        for (int i = 0; i < count; i++)
            assert_tensor_near(what, &found[i], &sample->expected[i], DBL_MIN);
    }
    arena_destroy(arena);
    return instruments.rewrite_count > 0;
}

static void each_pass_alone_keeps_the_results(void **state) {
    int *rewritten = NEW_ARRAY(*state, int, COUNT_OF(pass_names));
    for (unsigned seed = 1; seed <= SEEDS; seed++) {
        Sample sample = sample_for(seed);
        for (int i = 0; i < COUNT_OF(pass_names); i++) {
            bool rewrote = false;
            for (int stage = 0; stage < COUNT_OF(stages) && !rewrote; stage++)
                rewrote = compare_after(&sample, stages[stage], pass_names[i]);
            rewritten[i] += rewrote;
        }
        arena_destroy(sample.arena);
    }
    for (int i = 0; i < COUNT_OF(pass_names); i++)
        if (rewritten[i] < FEWEST_REWRITTEN)
            fail_msg("%s rewrote only %d programs", pass_names[i], rewritten[i]);
}

static void any_order_of_passes_keeps_the_results(void **state) {
    for (unsigned seed = SEEDS + 1; seed <= 2 * SEEDS; seed++) {
        Sample sample = sample_for(seed);
        Random r = {seed};
        for (int order = 0; order < ORDERS; order++) {
            Text passes = text_create(*state);
            for (int left = random_in(&r, 2, LONGEST_ORDER); left > 0; left--)
                text_printf(&passes, "%s%s", passes.length ? "," : "", PICK(&r, pass_names));
            compare_after(&sample, "", passes.data);
        }
        arena_destroy(sample.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(each_pass_alone_keeps_the_results),
        ARENA_TEST(any_order_of_passes_keeps_the_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
