/* NVIDIA's assembler accepts the PTX of random programs, for each architecture in turn.
 *
 * usage: ptxas_test PTXAS [FIRST_SEED LAST_SEED] */
#include <stdlib.h>
#include <string.h>

#include "codegen/link/toolchain.h"
#include "codegen/machine_code.h"
#include "passes/pipeline.h"
#include "runtime/cuda/copy_kernel.h"
#include "tests/codegen/random_program.h"
#include "tests/ir/harness.h"

typedef struct Trial {
    const char *ptxas;
    unsigned first, last;
} Trial;

static bool assemble(Arena *arena, const char *ptxas, const Target *target, const char *ptx,
                     Diag *diag) {
    Toolchain *tools = NEW(arena, Toolchain);
    if (!toolchain_open(arena, NULL, target->triple, tools, diag) ||
        !scratch_write(tools, "model.ptx", ptx, strlen(ptx), diag))
        return false;
    Command command = {0};
    COMMAND_ADD(arena, &command, ptxas, "-O0", "--warning-as-error", "-arch", target->gpu_arch,
                scratch_path(tools, "model.ptx"), "-o", scratch_path(tools, "model.cubin"));
    return process_run(tools, command, "assemble", diag) != NULL;
}

static bool assembles(Arena *arena, const char *ptxas, unsigned seed, Diag *diag) {
    static const char *const architectures[] = {"sm_75", "sm_80", "sm_90"};
    Program *program = (seed % 4 ? random_program : random_program_with_gradients)(arena, seed);
    Target target;
    if (!target_find(NULL, NULL, &target, diag) ||
        !target_add_gpu(&target, architectures[seed % 3], (Precision)(seed / 3 % 3), diag))
        return false;
    const char *passes = arena_printf(arena, "default, %s", pipeline_for_codegen);
    const Pipeline *pipeline = pipeline_parse_for(&target, arena, NULL, passes, NULL, diag);
    MachineCode code;
    return pipeline && pipeline_run(pipeline, program, &target, NULL, diag) &&
           generate_machine_code(arena, &(Version){program, target}, EMIT_PTX, &code, diag) &&
           assemble(arena, ptxas, &target, (const char *)code.ptx.data, diag);
}

static void the_runtimes_kernel_assembles(void **state) {
    Arena *arena = arena_create();
    Diag diag = {0};
    Target target;
    if (!target_find(NULL, NULL, &target, &diag) ||
        !target_add_gpu(&target, "sm_75", PRECISION_FP32, &diag) ||
        !assemble(arena, ((const Trial *)*state)->ptxas, &target, copy_kernel_ptx, &diag))
        fail_msg("%s", diag.text);
    arena_destroy(arena);
}

static void random_programs_assemble(void **state) {
    const Trial *trial = *state;
    for (unsigned seed = trial->first; seed <= trial->last; seed++) {
        Arena *arena = arena_create();
        Diag diag = {0};
        if (!assembles(arena, trial->ptxas, seed, &diag)) fail_msg("seed %u: %s", seed, diag.text);
        arena_destroy(arena);
    }
}

int main(int argc, char **argv) {
    Trial trial = {argv[1], 1, 18};
    if (argc > 3)
        trial = (Trial){argv[1], (unsigned)strtoul(argv[2], NULL, 10),
                        (unsigned)strtoul(argv[3], NULL, 10)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(random_programs_assemble, &trial),
        cmocka_unit_test_prestate(the_runtimes_kernel_assembles, &trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
