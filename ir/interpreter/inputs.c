#include "ir/interpreter/inputs.h"

#include <inttypes.h>

typedef struct Binding {
    Arena *arena;
    Diag *diag;
    int64_t *sizes;     /* by symbol id */
    const char **given; /* by symbol id: the input that gave the size, or NULL */
} Binding;

static bool fits(Type declared, const Tensor *input) {
    if (declared.dtype != input->dtype || declared.shape.count != input->shape.count) return false;
    for (int axis = 0; axis < declared.shape.count; axis++) {
        Dim size = declared.shape.at[axis];
        if (dim_is_constant(size) && !dim_is(size, input->shape.at[axis])) return false;
        if (!dim_is_constant(size) && input->shape.at[axis] > MAX_OPEN_SIZE) return false;
    }
    return tensor_count(input) >= 0;
}

static bool bind_input(Binding *binding, const Value *argument, const Tensor *input) {
    Arena *arena = binding->arena;
    const char *name = value_name(argument)
                           ? arena_printf(arena, "input '%s'", value_name(argument))
                           : arena_printf(arena, "input %d", value_index(argument));
    Type declared = value_type(argument);
    if (!fits(declared, input))
        return diag_error(binding->diag, "%s: expected %s, found %s", name,
                          type_string(arena, declared), type_string(arena, tensor_type(input)));

    for (int axis = 0; axis < declared.shape.count; axis++) {
        int id = dim_symbol_id(declared.shape.at[axis]);
        if (id < 0) continue;
        if (!binding->given[id]) {
            binding->given[id] = name;
            binding->sizes[id] = input->shape.at[axis];
        }
        if (binding->sizes[id] != input->shape.at[axis])
            return diag_error(binding->diag,
                              "%s: axis %d is %s: expected %" PRId64 " as in %s, found %" PRId64,
                              name, axis, dim_string(arena, declared.shape.at[axis]),
                              binding->sizes[id], binding->given[id], input->shape.at[axis]);
    }
    return true;
}

/* As in `input 'x' is f32[1,3]`, for the inputs whose sizes a requirement depends on. */
static const char *inputs_behind(Arena *arena, const Block *body, const Tensor *inputs,
                                 const Requirement *requirement) {
    Text text = text_create(arena);
    for (int i = 0; i < block_argument_count(body); i++) {
        const Value *argument = block_argument(body, i);
        bool matters = false;
        for (int axis = 0; axis < value_rank(argument); axis++) {
            Dim size = value_dim(argument, axis);
            matters |= !dim_is_constant(size) && (dim_depends_on(requirement->left, size) ||
                                                  dim_depends_on(requirement->right, size));
        }
        if (!matters || !value_name(argument)) continue;
        text_printf(&text, "%sinput '%s' is ", text.length ? ", " : " (", value_name(argument));
        type_print(&text, tensor_type(&inputs[i]));
    }
    if (text.length) text_puts(&text, ")");
    return text.data;
}

bool check_requirement(Arena *arena, const Requirement *requirement, const int64_t *sizes,
                       const char *note, Diag *diag) {
    int64_t left = dim_evaluate(requirement->left, sizes);
    int64_t right = dim_evaluate(requirement->right, sizes);
    bool exact = requirement->relation == RELATION_EQUAL;
    bool overflows = left == INT64_MIN || right == INT64_MIN;
    if (!overflows && (exact ? left == right : left >= right)) return true;

    const char *origin = origin_string(arena, requirement->origin);
    const char *mismatch = overflows ? "a size overflows"
                                     : arena_printf(arena, "expected %s%" PRId64 ", found %" PRId64,
                                                    exact ? "" : "at least ", right, left);
    return diag_error(diag, "%s%s%s: %s%s", origin, *origin ? ": " : "", requirement->reason,
                      mismatch, note);
}

int64_t *check_inputs(Arena *arena, const Function *function, const Tensor *inputs, Diag *diag) {
    int symbols = dim_pool_symbol_count(program_dims(function_program(function)));
    Binding binding = {arena, diag, NEW_ARRAY(arena, int64_t, symbols),
                       NEW_ARRAY(arena, const char *, symbols)};
    const Block *body = function_body(function);
    bool ok = true;
    for (int i = 0; i < block_argument_count(body); i++)
        ok &= bind_input(&binding, block_argument(body, i), &inputs[i]);
    /* Only the first unmet requirement is reported: the later ones tend to follow from it. */
    for (int i = 0; ok && i < function_requirement_count(function); i++) {
        const Requirement *requirement = function_requirement(function, i);
        ok = check_requirement(arena, requirement, binding.sizes,
                               inputs_behind(arena, body, inputs, requirement), diag);
    }
    return ok ? binding.sizes : NULL;
}
