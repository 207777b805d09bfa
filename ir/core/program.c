/* Programs, their state and their functions. */
#include <string.h>

#include "ir/core/coalesced.h"
#include "ir/core/internal.h"

enum { TYPICAL_BATCH = 1, TYPICAL_SIZE = 256 };

const char *origin_string(Arena *arena, Origin origin) {
    if (!origin.variable) return origin.op ? origin.op : "";
    if (!origin.op) return arena_printf(arena, "'%s'", origin.variable);
    return arena_printf(arena, "%s '%s'", origin.op, origin.variable);
}

Program *program_create(Arena *arena) {
    Program *program = NEW(arena, Program);
    program->arena = arena;
    program->dims = dim_pool_create(arena);
    program->sizes_by_name = map_create(arena);
    program->params_by_name = map_create(arena);
    program->suffixes = map_create(arena);
    return program;
}

Arena *program_arena(const Program *program) { return program->arena; }
DimPool *program_dims(const Program *program) { return program->dims; }
int program_size_count(const Program *program) { return program->sizes.count; }
Dim program_size_at(const Program *program, int index) { return program->sizes.items[index]; }
int program_op_limit(const Program *program) { return program->op_limit; }
int program_value_limit(const Program *program) { return program->value_limit; }

Dim program_size(Program *program, const char *name, int axis) {
    const Dim *known = map_get(program->sizes_by_name, name);
    if (known) return *known;
    Dim size = dim_new_size(program->dims, name, axis == 0 ? TYPICAL_BATCH : TYPICAL_SIZE);
    VEC_PUSH(program->arena, &program->sizes, size);
    VEC_PUSH(program->arena, &program->size_kinds, SIZE_GIVEN);
    map_put(program->sizes_by_name, name, arena_copy(program->arena, &size, sizeof size));
    return size;
}

Dim program_named_found_size(Program *program, const char *name) {
    int before = program->sizes.count;
    Dim size = program_size(program, name, 1);
    SizeKind *kind = &program->size_kinds.items[dim_symbol_id(size)];
    if (program->sizes.count > before) *kind = SIZE_UNBOUND;
    return *kind == SIZE_GIVEN ? dim_of(INT64_MIN) : size;
}

Dim program_found_size(Program *program) {
    for (int number = program->sizes.count;; number++) {
        const char *name = arena_printf(program->arena, "found%d", number);
        if (!map_get(program->sizes_by_name, name)) return program_named_found_size(program, name);
    }
}

bool program_size_is_unbound(const Program *program, int index) {
    return index >= 0 && index < program->sizes.count &&
           program->size_kinds.items[index] == SIZE_UNBOUND;
}

bool dims_are_found(const Program *program, Dims dims) {
    for (int i = 0; i < program->sizes.count; i++)
        for (int k = 0; program->size_kinds.items[i] != SIZE_GIVEN && k < dims.count; k++)
            if (dim_depends_on(dims.at[k], program->sizes.items[i])) return true;
    return false;
}

static const char *free_param_name(Program *program, const char *name) {
    if (!program_find_param(program, name)) return arena_strdup(program->arena, name);
    void **slot = map_slot(program->suffixes, name, strlen(name));
    if (!*slot) *slot = NEW(program->arena, int);
    for (int *suffix = *slot;;) {
        const char *candidate = arena_printf(program->arena, "%s.%d", name, ++*suffix);
        if (!program_find_param(program, candidate)) return candidate;
    }
}

Param *program_add_param(Program *program, const char *name, ParamKind kind, Tensor tensor) {
    Param *param = NEW(program->arena, Param);
    *param = (Param){free_param_name(program, name), kind, tensor, program->params.count};
    VEC_PUSH(program->arena, &program->params, param);
    map_put(program->params_by_name, param->name, param);
    return param;
}

static Param *import_alone(Program *program, const Param *original) {
    Param *param = program_add_param(program, original->name, original->kind, original->tensor);
    param->original = original;
    return param;
}

static void import_with_parts(Program *program, const Param *whole) {
    Param **parts = NEW_ARRAY(program->arena, Param *, whole->parts.count);
    for (int i = 0; i < whole->parts.count; i++)
        parts[i] = import_alone(program, whole->parts.items[i]);
    int64_t width = whole->tensor.shape.at[1];
    program_coalesce_params(program, whole->name, parts, whole->parts.count, width)->original =
        whole;
}

Param *program_import_param(Program *program, const Param *original) {
    for (int i = 0; i < program->params.count; i++)
        if (program->params.items[i]->original == original) return program->params.items[i];
    if (!original->whole && !param_is_coalesced(original)) return import_alone(program, original);
    import_with_parts(program, original->whole ? original->whole : original);
    return program_import_param(program, original);
}

Param *program_find_param(const Program *program, const char *name) {
    return map_get(program->params_by_name, name);
}

int program_param_count(const Program *program) { return program->params.count; }
Param *program_param(const Program *program, int index) { return program->params.items[index]; }

static void mark_read_params(const Block *block, bool *read) {
    FOR_EACH_OP (op, block) {
        if (op->param) read[op->param->index] = true;
        for (const Block *inner = op_body(op); inner; inner = block_next(inner))
            mark_read_params(inner, read);
    }
}

void function_mark_read_params(const Function *function, bool *is_read) {
    mark_read_params(function->body, is_read);
}

bool function_uses_state(const Function *function) {
    FOR_EACH_NESTED_OP (op, function)
        if (op->param && param_is_mutable(op->param)) return true;
    return false;
}

int program_remove_unused_params(Program *program) {
    int before = program->params.count;
    bool *read = NEW_ARRAY(program->arena, bool, before);
    for (int i = 0; i < program->functions.count; i++)
        mark_read_params(program->functions.items[i]->body, read);
    program->params.count = 0;
    for (int i = 0; i < before; i++) {
        Param *param = program->params.items[i];
        if (read[i] || (param->kind != PARAM_CONSTANT && param->kind != PARAM_BOUND)) {
            param->index = program->params.count++;
            program->params.items[param->index] = param;
        } else {
            map_put(program->params_by_name, param->name, NULL);
        }
    }
    return before - program->params.count;
}

const char *param_name(const Param *param) { return param->name; }
ParamKind param_kind(const Param *param) { return param->kind; }
const Tensor *param_tensor(const Param *param) { return &param->tensor; }
int param_index(const Param *param) { return param->index; }

void param_set(Param *param, ParamKind kind, void *data) {
    param->kind = kind;
    param->tensor.data = data;
}

bool param_is_mutable(const Param *param) {
    return param->kind == PARAM_TRAINABLE || param->kind == PARAM_STATE;
}

bool param_is_constant(const Param *param) {
    return param->kind == PARAM_CONSTANT || param->kind == PARAM_FROZEN;
}

Function *program_add_function(Program *program, const char *name) {
    Function *function = NEW(program->arena, Function);
    function->name = arena_strdup(program->arena, name);
    function->program = program;
    function->body = block_create(function);
    function->required = map_create(program->arena);
    VEC_PUSH(program->arena, &program->functions, function);
    return function;
}

void program_remove_function(Program *program, Function *function) {
    int kept = 0;
    for (int i = 0; i < program->functions.count; i++)
        if (program->functions.items[i] != function)
            program->functions.items[kept++] = program->functions.items[i];
    program->functions.count = kept;
}

Function *program_find_function(const Program *program, const char *name) {
    for (int i = 0; i < program->functions.count; i++)
        if (!strcmp(program->functions.items[i]->name, name)) return program->functions.items[i];
    return NULL;
}

Function *program_entry(const Program *program) {
    Function *entry = program_find_function(program, "run");
    for (int i = 0; !entry && i < program->functions.count; i++)
        if (function_is_entry_point(program->functions.items[i]))
            entry = program->functions.items[i];
    return entry;
}

int program_function_count(const Program *program) { return program->functions.count; }

Function *program_function(const Program *program, int index) {
    return program->functions.items[index];
}

bool function_is_entry_point(const Function *function) {
    return strcmp(function->name, "prepare") != 0 && strcmp(function->name, "init") != 0;
}

bool function_is_cached(const Function *function) { return function->is_cached; }
void function_set_cached(Function *function) { function->is_cached = true; }
const char *function_name(const Function *function) { return function->name; }
Program *function_program(const Function *function) { return function->program; }
Block *function_body(const Function *function) { return function->body; }
int function_requirement_count(const Function *function) { return function->requirements.count; }

const Requirement *function_requirement(const Function *function, int index) {
    return &function->requirements.items[index];
}

const char *function_output_name(const Function *function, int index) {
    return index < function->output_names.count ? function->output_names.items[index] : NULL;
}

void function_set_output_name(Function *function, int index, const char *name) {
    Arena *arena = function->program->arena;
    while (function->output_names.count <= index) VEC_PUSH(arena, &function->output_names, NULL);
    function->output_names.items[index] = arena_strdup(arena, name);
}
