/* A state holds only what is coalesced or has been stored; any other param still has its initial
 * value. */
#include "ir/interpreter/state.h"

#include <string.h>

#include "ir/core/coalesced.h"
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
    if (param_is_coalesced(stored->param) || param_whole(stored->param)) {
        size_t bytes = tensor_bytes(&stored->tensor);
        if (bytes) memcpy(current->tensor.data, stored->tensor.data, bytes);
        return;
    }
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

static void place(InterpreterState *state, const Param *param, char *memory) {
    Current *current = NEW(state->arena, Current);
    current->tensor = *param_tensor(param);
    if (current->tensor.data) memcpy(memory, current->tensor.data, tensor_bytes(&current->tensor));
    current->tensor.data = memory;
    map_put(state->by_name, param_name(param), current);
}

static bool coalesce(InterpreterState *state, const Param *whole, Diag *diag) {
    Tensor memory = *param_tensor(whole);
    if (!tensor_allocate(state->arena, &memory))
        return diag_error(diag, "not enough memory for '%s'", param_name(whole));
    memset(memory.data, 0, tensor_bytes(&memory));
    place(state, whole, memory.data);
    for (int i = 0; i < param_part_count(whole); i++)
        place(state, param_part(whole, i),
              (char *)memory.data + param_offset(param_part(whole, i)));
    return true;
}

InterpreterState *interpreter_state_create(Arena *arena, const Program *program, Diag *diag) {
    InterpreterState *state = NEW(arena, InterpreterState);
    *state = (InterpreterState){arena, map_create(arena)};
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (param_is_coalesced(param) && !coalesce(state, param, diag)) return NULL;
    }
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
