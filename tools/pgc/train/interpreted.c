/* Training in the reference interpreter. Between calls, the state is the params' own data. */
#include <string.h>

#include "ir/formats/tensors/safetensors.h"
#include "ir/interpreter/inputs.h"
#include "tools/pgc/train/learner.h"

typedef struct Interpreted {
    Learner base;
    Program *program;
    Arena *results; /* of the last call */
} Interpreted;

static Program *program_of(Learner *self) { return ((Interpreted *)self)->program; }

static bool is_variable(const Param *param) {
    return param_is_mutable(param) && !param_is_coalesced(param);
}

static void keep_state(const Program *program, const InterpreterState *state) {
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (!is_variable(param)) continue;
        const Tensor *next = interpreter_state_tensor(state, param);
        memmove(param_tensor(param)->data, next->data, tensor_bytes(next));
    }
}

static bool accepts(Learner *self, const char *entry, const Tensor *inputs) {
    Job *job = self->job;
    return check_inputs(job->arena, program_find_function(program_of(self), entry), inputs,
                        job->diag) ||
           diag_context(job->diag, "%s", job->options.program);
}

static bool call(Learner *self, const char *entry, const Tensor *inputs, Tensor outputs[2]) {
    Interpreted *learner = (Interpreted *)self;
    Diag *diag = self->job->diag;
    arena_destroy(learner->results);
    Arena *arena = learner->results = arena_create();
    const Function *function = program_find_function(learner->program, entry);
    Tensor *results =
        NEW_ARRAY(arena, Tensor, 2 + op_operand_count(block_last(function_body(function))));
    InterpreterState *state = interpreter_state_create(arena, learner->program, diag);
    if (!state || !interpret_with_state(arena, state, function, inputs, results, diag))
        return diag_context(diag, "%s", self->job->options.program);
    keep_state(learner->program, state);
    memcpy(outputs, results, 2 * sizeof *results);
    return true;
}

static Tensor state(Learner *self, const char *name) {
    const Param *param = program_find_param(program_of(self), name);
    return param && is_variable(param) ? *param_tensor(param) : (Tensor){0};
}

static bool transfer(Learner *self, void *to, const void *from, size_t bytes) {
    (void)self;
    memcpy(to, from, bytes);
    return true;
}

/* The same tensors as a library saves, but no notes. */
static bool save(Learner *self, const char *path, const char *position) {
    (void)position;
    const Program *program = program_of(self);
    Arena *arena = arena_create();
    VEC(NamedTensor) tensors = {0};
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (is_variable(param) || param_kind(param) == PARAM_FROZEN)
            VEC_PUSH(arena, &tensors, (NamedTensor){param_name(param), *param_tensor(param)});
    }
    Staging *staging = staging_create(arena);
    bool ok = safetensors_stage(staging, path, tensors.items, tensors.count, self->job->diag) &&
              staging_commit(staging, self->job->diag);
    arena_destroy(arena);
    return ok;
}

/* Runs `init` once and for all, and gives the params data that may be written to. */
static bool start_state(Job *job, Program *program) {
    const InterpreterState *start = interpreter_state_create(job->arena, program, job->diag);
    if (!start) return diag_context(job->diag, "%s", job->options.program);
    for (int i = 0; i < program_param_count(program); i++) {
        Param *param = program_param(program, i);
        if (!is_variable(param)) continue;
        const Tensor *value = interpreter_state_tensor(start, param);
        param_set(param, param_kind(param),
                  arena_copy(job->arena, value->data, tensor_bytes(value)));
    }
    program_remove_function(program, program_find_function(program, "init"));
    return true;
}

static void release_results(void *learner, size_t unused) {
    (void)unused;
    arena_destroy(((Interpreted *)learner)->results);
}

Learner *interpreted_learner(Job *job, Program *program) {
    if (!start_state(job, program)) return NULL;
    bool can_evaluate = program_find_function(program, "evaluate") != NULL;
    Interpreted *learner = NEW(job->arena, Interpreted);
    *learner = (Interpreted){{job, function_name(program_entry(program)), can_evaluate, accepts,
                              call, state, transfer, save},
                             program,
                             arena_create()};
    arena_defer(job->arena, release_results, learner, 0);
    return &learner->base;
}
