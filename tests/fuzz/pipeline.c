#include "tests/fuzz/pipeline.h"

#include "codegen/machine_code.h"
#include "ir/formats/text/text.h"
#include "passes/pipeline.h"

static bool choose_target(size_t variant, Target *target, Diag *diag) {
    static const char *const cpus[] = {"x86-64-v3", "x86-64-v4", "x86-64"};
    return target_find("x86_64-linux-gnu", cpus[variant % COUNT_OF(cpus)], target, diag) &&
           (variant % 4 || target_add_gpu(target, NULL, PRECISION_FP32, diag));
}

static bool run(Program *program, const Target *target, const char *passes, Diag *diag) {
    const Pipeline *pipeline =
        pipeline_parse_for(target, program_arena(program), NULL, passes, NULL, diag);
    return pipeline && pipeline_run(pipeline, program, target, NULL, diag);
}

void carry_through(Program *program, const char *passes, size_t variant) {
    Arena *arena = program_arena(program);
    Diag *diag = NEW(arena, Diag);
    Version version = {program};
    if (!choose_target(variant, &version.target, diag) ||
        !run(program, &version.target, passes, diag) ||
        !run(program, &version.target, pipeline_for_codegen, diag))
        return;
    Text text = text_create(arena);
    pgir_print(&text, program);
    MachineCode code;
    if (generate_machine_code(arena, &version, EMIT_LOOPS, &code, diag) && !code.parts.count)
        __builtin_trap();
}
