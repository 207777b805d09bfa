/* Running a pipeline. */
#include <string.h>

#include "ir/core/kernel.h"
#include "passes/manager/manager.h"

Program *pass_program(const PassContext *context) { return context->program; }
Builder *pass_builder(const PassContext *context) { return context->builder; }
const Target *pass_target(const PassContext *context) { return context->target; }
Arena *pass_scratch(const PassContext *context) { return context->scratch; }
void pass_changed(PassContext *context) { context->changed = true; }

int pass_option_count(const Pass *pass) {
    int count = 0;
    while (pass->options && pass->options[count].name) count++;
    return count;
}

int64_t pass_option(const PassContext *context, const char *name) {
    const Pass *pass = context->step.pass;
    for (int i = 0; i < pass_option_count(pass); i++)
        if (!strcmp(pass->options[i].name, name)) return context->step.options[i];
    diag_error(builder_diag(context->builder), "the option '%s' is not declared", name);
    return 0;
}

bool run_step(Step step, Program *program, const Target *target, Diag *diag) {
    PassContext context = {step, program, target, builder_create(program, diag), arena_create()};
    const Pass *pass = step.pass;
    if (pass->run_on_program) {
        pass->run_on_program(&context, program);
    } else {
        void (*run)(PassContext *, Function *) = pass->rules ? apply_rules : pass->run_on_function;
        for (int i = 0; i < program_function_count(program) && diag_ok(diag); i++)
            run(&context, program_function(program, i));
    }
    if (context.changed) drop_memory_plan(program);
    arena_destroy(context.scratch);
    return diag_ok(diag) || diag_context(diag, "pass %s", pass->name);
}

bool pipeline_run(const Pipeline *pipeline, Program *program, const Target *target, Diag *diag) {
    for (int i = 0; i < pipeline->steps.count; i++)
        if (!run_step(pipeline->steps.items[i], program, target, diag)) return false;
    return program_verify(program, diag);
}
