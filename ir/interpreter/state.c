/* A state holds only what has been stored; any other param still has its initial value. */
#include "ir/interpreter/state.h"

#include "ir/support/map.h"

typedef struct Current {
    Tensor tensor;
    Arena *owner;
} Current;

struct InterpreterState {
    Arena *arena;
    Map *by_name; /* passes may renumber the params */
};

static void free_current(void *data, size_t size) {
    (void)size;
    arena_destroy(((Current *)data)->owner);
}

void state_adopt(InterpreterState *state, const Stored *stored) {
    Current *current = map_get(state->by_name, param_name(stored->param));
    if (!current) {
        current = NEW(state->arena, Current);
        arena_defer(state->arena, free_current, current, 0);
        map_put(state->by_name, param_name(stored->param), current);
    }
    arena_destroy(current->owner);
    *current = (Current){stored->tensor, *stored->owner};
    *stored->owner = NULL;
}

const Tensor *interpreter_state_tensor(const InterpreterState *state, const Param *param) {
    const Current *current = map_get(state->by_name, param_name(param));
    return current ? &current->tensor : param_tensor(param);
}

InterpreterState *interpreter_state_create(Arena *arena, const Program *program, Diag *diag) {
    InterpreterState *state = NEW(arena, InterpreterState);
    *state = (InterpreterState){arena, map_create(arena)};
    const Function *init = program_find_function(program, "init");
    return !init || interpret_with_state(arena, state, init, NULL, NULL, diag) ? state : NULL;
}

bool interpret_function(Arena *arena, const Function *function, const Tensor *inputs,
                        Tensor *outputs, Diag *diag) {
    if (!function_is_entry_point(function) || !function_uses_state(function))
        return interpret_with_state(arena, NULL, function, inputs, outputs, diag);
    Arena *scratch = arena_create();
    InterpreterState *state = interpreter_state_create(scratch, function_program(function), diag);
    bool ok = state && interpret_with_state(arena, state, function, inputs, outputs, diag);
    arena_destroy(scratch);
    return ok;
}
