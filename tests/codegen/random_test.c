/* Compiled code against the interpreter, on random programs. The seed also chooses the build,
 * and every fourth program gives its gradients too.
 *
 * usage: random_test [FIRST_SEED [LAST_SEED]] */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ir/formats/text/text.h"
#include "passes/pipeline.h"
#include "tests/codegen/compiled.h"
#include "tests/codegen/random_program.h"
#include "tests/ir/random.h"

enum { DEFAULT_SEEDS = 200, RUNS_WITH_OPEN_SIZES = 6 };

typedef struct Seeds {
    unsigned first, last;
} Seeds;

/* Seeds take these in turn; the modes without a name are the default build. */
enum { NO_PASSES, EXTERNAL_WEIGHTS, SHUFFLED, MODE_COUNT = 5 };

static Build build_for(unsigned seed) {
    Cpus cpus = runnable_cpus();
    unsigned mode = seed % MODE_COUNT;
    return (Build){cpus.at[seed / MODE_COUNT % (unsigned)cpus.count],
                   mode == NO_PASSES || mode == SHUFFLED ? NULL : "default",
                   mode == EXTERNAL_WEIGHTS};
}

static BlockTile random_block_tile(Random *r) {
    BlockTile tile = {.depth = 16 << random_in(r, 0, 1)};
    tile.warp_rows = 16 << random_in(r, 0, 1);
    tile.warp_columns = 16 << random_in(r, 0, 1);
    tile.rows = tile.warp_rows << random_in(r, 0, 1);
    tile.columns = tile.warp_columns << random_in(r, 0, 1);
    tile.stages = random_in(r, 2, 4);
    return tile;
}

static void shuffle_threads(Op *kernel, Random *r) {
    if (op_takes_block_tile(kernel_anchor(kernel)) && !one_in(r, 4)) {
        kernel_set_block_tile(kernel, random_block_tile(r));
        return;
    }
    int doublings = random_in(r, 5, 8);
    op_annotate(kernel, attr_int("threads", 1 << doublings));
    op_annotate(kernel, attr_int("team", 1 << random_in(r, 0, doublings)));
}

/* Neither the choice of passes nor a schedule may change a result. This also reaches the schedules
 * that only large programs would get. */
static void shuffle(Program *program, Random *r) {
    static const char *const passes[] = {"simplify", "cse",          "constant_folding",
                                         "layout",   "pack_weights", "hoist_invariants"};
    static const int widths[] = {1, 3, 4, 8, 12, 16, 24, 32};
    run_passes(program, "prim_decompose");
    for (int i = 0; i < COUNT_OF(passes); i++) run_passes(program, PICK(r, passes));
    run_passes(program, one_in(r, 3) ? "fusion_group{fuse=false}" : "fusion_group");
    run_passes(program, "inplace_addto_op, recompute_cheap{above=0}");
    if (!one_in(r, 3)) run_passes(program, "buffer_shared_inplace");
    run_passes(program, "buffer_sharing");
    FOR_EACH_OP (op, function_body(program_entry(program))) {
        if (!op_is(op, "fused")) continue;
        int rows = random_in(r, 1, 5), columns = PICK(r, widths);
        op_annotate(op, attr_ints("tile", INTS(rows, columns)));
        op_annotate(op, attr_int("block", random_in(r, 1, 4)));
        if (op_is(kernel_anchor(op), "matmul") && !one_in(r, 3)) {
            op_annotate(op, attr_int("depth", random_in(r, 1, 20)));
            op_annotate(op, attr_int("run", random_in(r, 1, 3)));
            op_annotate(op, attr_bool("copy_left", one_in(r, 2)));
        }
        op_annotate(op, attr_bool("by_line", one_in(r, 2)));
        op_annotate(op, attr_bool("prefetch", one_in(r, 2)));
        if (tested_gpu()) shuffle_threads(op, r);
    }
}

static Program *source_for(Arena *arena, unsigned seed) {
    return (seed % 4 ? random_program : random_program_with_gradients)(arena, seed);
}

static Program *program_for(Arena *arena, unsigned seed) {
    Program *program = source_for(arena, seed);
    if (seed % MODE_COUNT == SHUFFLED) shuffle(program, &(Random){seed});
    return program;
}

static void compare_run(Arena *arena, const Function *reference, const Compiled *compiled,
                        const Tensor *inputs, bool may_be_refused) {
    int count = op_operand_count(block_last(function_body(reference)));
    Tensor *expected = NEW_ARRAY(arena, Tensor, count);
    Diag diag = {0};
    pgc_error error;
    bool accepted = interpret_function(arena, reference, inputs, expected, &diag);
    const Tensor *alone = run_compiled(arena, compiled, inputs, 1, &error);
    if (!accepted && (!may_be_refused || alone)) fail_msg("the interpreter: %s", diag.text);
    if (accepted && !alone) fail_msg("the library: %s", error.message);
    if (!alone) return;

    const Tensor *shared = run_or_fail(arena, compiled, inputs);
    for (int i = 0; i < count; i++) {
        const char *what =
            arena_printf(arena, "output %d, %s", i, type_string(arena, tensor_type(&expected[i])));
        /* Only the sign of a zero may depend on the order of a sum. */
        assert_tensor_near(what, &alone[i], &expected[i], DBL_MIN);
        assert_memory_equal(alone[i].data, shared[i].data, tensor_bytes(&alone[i]));
    }
}

static void check_seed(unsigned seed) {
    Arena *arena = arena_create();
    Program *reference = source_for(arena, seed);
    run_passes(reference, pipeline_for_interpreter);
    const Compiled *compiled = compile_or_fail(arena, program_for(arena, seed), build_for(seed));
    for (unsigned run = 0; run < (program_size_count(reference) ? RUNS_WITH_OPEN_SIZES : 1); run++)
        compare_run(arena, program_entry(reference), compiled,
                    random_inputs(arena, reference, seed, run), run > 0);
    arena_destroy(arena);
}

static void print_seed(unsigned seed) {
    Build build = build_for(seed);
    (void)fprintf(stderr, "\n// Seed %u failed: --cpu=%s --passes=%s --weights=%s\n", seed,
                  build.cpu, build.passes ? build.passes : "''",
                  build.external_weights ? "external" : "embedded");
    Arena *arena = arena_create();
    Text text = text_create(arena);
    pgir_print(&text, program_for(arena, seed));
    (void)fputs(text.data, stderr);
    arena_destroy(arena);
}

/* In a process of its own, so that a fault on any thread is put down to its seed. */
static bool succeeds(void (*action)(unsigned), unsigned seed) {
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", true);
        action(seed);
        _exit(0);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static void compiled_code_agrees_with_the_interpreter(void **state) {
    const Seeds *seeds = *state;
    int failures = 0;
    for (unsigned seed = seeds->first; seed <= seeds->last; seed++) {
        if (succeeds(check_seed, seed)) continue;
        succeeds(print_seed, seed);
        failures++;
    }
    assert_int_equal(failures, 0);
}

int main(int argc, char **argv) {
    Seeds seeds = {1, DEFAULT_SEEDS};
    if (argc > 1) seeds.first = seeds.last = (unsigned)strtoul(argv[1], NULL, 10);
    if (argc > 2) seeds.last = (unsigned)strtoul(argv[2], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(compiled_code_agrees_with_the_interpreter, &seeds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
