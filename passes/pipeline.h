/* The pass manager. A pipeline is written as `a,b{key=value,flag=false}`. The suffix `_pass` on a
 * name is optional, and `default` stands for the default pipeline. */
#ifndef PGC_PASSES_PIPELINE_H
#define PGC_PASSES_PIPELINE_H

#include "passes/instruments.h"
#include "passes/registry.h"

typedef struct Pipeline Pipeline;

/* What must follow any pipeline before the interpreter, or code generation, can take the program.
 * These only do what is still to be done. */
extern const char pipeline_for_interpreter[];
extern const char pipeline_for_codegen[];

/* NULL on an error, which names the nearest pass or option. `disabled` is a comma-separated list
 * of passes to leave out, or NULL. */
Pipeline *pipeline_parse(Arena *arena, const Registry *registry, const char *text,
                         const char *disabled, Diag *diag);
/* The same, where `default` is the target's own and not a CPU's. */
Pipeline *pipeline_parse_for(const Target *target, Arena *arena, const Registry *registry,
                             const char *text, const char *disabled, Diag *diag);

/* Runs the passes, then verifies the program. `instruments` may be NULL. */
MUST_USE bool pipeline_run(const Pipeline *pipeline, Program *program, const Target *target,
                           Instruments *instruments, Diag *diag);
/* The same for the lowering that must follow: its rewrites are neither numbered nor limited. */
MUST_USE bool pipeline_run_required(const Pipeline *pipeline, Program *program,
                                    const Target *target, Instruments *instruments, Diag *diag);

/* The pipeline in full: every pass, with every option. */
void pipeline_print(Text *text, const Pipeline *pipeline);

#endif
