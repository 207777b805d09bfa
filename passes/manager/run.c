/* Running a pipeline. */
#include <string.h>
#include <time.h>

#include "ir/core/kernel.h"
#include "ir/formats/text/text.h"
#include "passes/manager/manager.h"

Program *pass_program(const PassContext *context) { return context->program; }
Builder *pass_builder(const PassContext *context) { return context->builder; }
const Target *pass_target(const PassContext *context) { return context->target; }
Arena *pass_scratch(const PassContext *context) { return context->scratch; }
void pass_changed(PassContext *context) { context->changed = true; }

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + ((double)time.tv_nsec * 1e-9);
}

static const char *program_text(const PassContext *context) {
    Text text = text_create(context->scratch);
    pgir_print(&text, context->program);
    return text.data;
}

static void apply_rules(PassContext *context, Function *function) {
    pass_apply_rules(context, function, context->step.pass->rules);
}

static void call_pass(PassContext *context, const Diag *diag) {
    const Pass *pass = context->step.pass;
    Program *program = context->program;
    double start = now();
    if (pass->run_on_program) {
        pass->run_on_program(context, program);
    } else {
        void (*run)(PassContext *, Function *) = pass->rules ? apply_rules : pass->run_on_function;
        for (int i = 0; i < program_function_count(program) && diag_ok(diag); i++)
            run(context, program_function(program, i));
    }
    if (context->changed) drop_memory_plan(program);
    context->run.seconds = now() - start;
}

/* A pass may change the program without asking, even without saying so. That counts as one
 * rewrite, which was within the limit, or the pass would have been skipped. */
static void call_and_count(PassContext *context, const Diag *diag) {
    PassRun *run = &context->run;
    bool compares = instruments_are_active(context->instruments) && !run->pass->rules;
    const char *before = compares ? program_text(context) : NULL;
    call_pass(context, diag);
    if (!diag_ok(diag)) return;
    run->changed = run->rewrites > 0;
    if (!run->changed && (before ? strcmp(before, program_text(context)) != 0 : context->changed))
        run->changed = pass_may_rewrite(context, NULL, NULL);
}

static PassRun begin_run(PassContext *context, bool required) {
    Text text = text_create(context->scratch);
    if (context->instruments->observers.count)
        pipeline_print(&text, &(Pipeline){.steps = {&context->step, 1}});
    return (PassRun){.pass = context->step.pass,
                     .text = text.data,
                     .position = ++context->instruments->pass_count,
                     .required = required,
                     .program = context->program};
}

/* `context` has its step, program, target and instruments. */
static bool run_observed(PassContext context, bool required, Diag *diag) {
    Instruments none = {0};
    if (!context.instruments) context.instruments = &none;
    context.builder = builder_create(context.program, diag);
    context.scratch = arena_create();
    context.run = begin_run(&context, required);
    context.run.skipped = limit_is_reached(&context);

    NOTIFY(context.instruments, before_pass, &context.run);
    if (!context.run.skipped) call_and_count(&context, diag);
    if (diag_ok(diag)) NOTIFY(context.instruments, after_pass, &context.run);
    arena_destroy(context.scratch);

    const char *name = context.step.pass->name;
    if (!diag_ok(diag)) return diag_context(diag, "pass %s", name);
    return !context.instruments->verify_each || program_verify(context.program, diag) ||
           diag_context(diag, "pass %s left an invalid program", name);
}

bool run_step(Step step, Program *program, const Target *target, Diag *diag) {
    return run_observed((PassContext){step, program, target}, false, diag);
}

static bool run_steps(const Pipeline *pipeline, PassContext context, bool required, Diag *diag) {
    for (int i = 0; i < pipeline->steps.count; i++) {
        context.step = pipeline->steps.items[i];
        if (!run_observed(context, required, diag)) return false;
    }
    return program_verify(context.program, diag);
}

bool pipeline_run(const Pipeline *pipeline, Program *program, const Target *target,
                  Instruments *instruments, Diag *diag) {
    PassContext context = {.program = program, .target = target, .instruments = instruments};
    return run_steps(pipeline, context, false, diag);
}

bool pipeline_run_required(const Pipeline *pipeline, Program *program, const Target *target,
                           Instruments *instruments, Diag *diag) {
    PassContext context = {.program = program, .target = target, .instruments = instruments};
    return run_steps(pipeline, context, true, diag);
}
