#include "codegen/link/param_tables.h"

#include <inttypes.h>

#include "codegen/link/c_text.h"
#include "ir/ops/training.h"
#include "runtime/region.h"

static int prepared_count(const Function *prepare) {
    return prepare ? op_operand_count(block_last(function_body(prepare))) : 0;
}

/* The prepared param that is output `index` of `prepare`; NULL if there is none. */
static const Param *prepared_param(const Function *prepare, int index) {
    const char *name = function_output_name(prepare, index);
    const Param *param = name ? program_find_param(function_program(prepare), name) : NULL;
    bool matches = param && param_kind(param) == PARAM_PREPARED &&
                   type_equal(tensor_type(param_tensor(param)),
                              value_type(op_operand(block_last(function_body(prepare)), index)));
    return matches ? param : NULL;
}

bool check_describable(Arena *arena, const Program *program, const ParamPlace *places, Diag *diag) {
    const Function *entry = program_entry(program);
    const Function *prepare = program_find_function(program, "prepare");
    if (!entry) return diag_error(diag, "expected a function to run, found none");
    bool *is_made = NEW_ARRAY(arena, bool, program_param_count(program));
    for (int i = 0; i < prepared_count(prepare); i++) {
        const Param *param = prepared_param(prepare, i);
        if (!param)
            return diag_error(diag, "output %d of 'prepare' is no prepared param of its type", i);
        is_made[param_index(param)] = true;
    }
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (param_kind(param) == PARAM_PREPARED && places[i].is_kept && !is_made[i])
            return diag_error(diag, "the prepared param '%s' is not an output of 'prepare'",
                              param_name(param));
    }
    return true;
}

static const char *param_info(Arena *arena, const Param *param) {
    return c_tensor_info(arena, param_name(param), tensor_type(param_tensor(param)));
}

static void print_constants(Text *text, const Program *program, const ParamPlace *places) {
    text_printf(text, ".param_count = %d,\n", program_param_count(program));
    c_begin_array(text, "constants", "const void *");
    for (int i = 0; i < program_param_count(program); i++) {
        if (places[i].offset < 0)
            text_puts(text, "    0,\n");
        else
            text_printf(text, "    " CONSTANTS_SYMBOL " + %" PRId64 ",\n", places[i].offset);
    }
    text_puts(text, "    0},\n");
}

static void print_loaded_param(Text *text, const Param *param, const ParamPlace *places) {
    text_printf(text, "    {%s, %d, %d},\n", param_info(text->arena, param), param_index(param),
                places[param_index(param)].is_kept);
}

static int print_bound(Text *text, const Program *program, const ParamPlace *places) {
    int count = 0;
    c_begin_array(text, "bound", "LoadedParam");
    for (int i = 0; i < program_param_count(program); i++) {
        if (!places[i].is_in_file) continue;
        print_loaded_param(text, program_param(program, i), places);
        count++;
    }
    c_end_array(text);
    text_printf(text, ".bound_count = %d,\n", count);
    return count;
}

static void print_prepared(Text *text, const Program *program, const ParamPlace *places) {
    const Function *prepare = program_find_function(program, "prepare");
    c_begin_array(text, "prepared", "LoadedParam");
    for (int i = 0; i < prepared_count(prepare); i++)
        print_loaded_param(text, prepared_param(prepare, i), places);
    c_end_array(text);
    text_printf(text, ".prepared_count = %d,\n", prepared_count(prepare));
}

void print_uploaded_params(Text *text, const Program *program, const ParamPlace *places) {
    int count = 0;
    c_begin_array(text, "uploaded", "LoadedParam");
    for (int i = 0; i < program_param_count(program); i++) {
        if (places[i].offset < 0 || param_is_mutable(program_param(program, i))) continue;
        print_loaded_param(text, program_param(program, i), places);
        count++;
    }
    c_end_array(text);
    text_printf(text, ".uploaded_count = %d,\n", count);
}

static const char *state_kind(const Param *param) {
    if (!param_is_mutable(param)) return "PGC_FROZEN";
    return param_kind(param) == PARAM_TRAINABLE ? "PGC_TRAINABLE" : "PGC_STATE";
}

static bool is_learning_rate(const Param *param) {
    if (!param || !param_is_mutable(param) || param_is_coalesced(param)) return false;
    const Tensor *tensor = param_tensor(param);
    return tensor_count(tensor) == 1 && (tensor->dtype == F32 || tensor->dtype == F64);
}

static void print_state(Text *text, const Program *program, const ParamPlace *places) {
    int count = 0;
    c_begin_array(text, "state", "StateParam");
    for (int i = 0; i < program_param_count(program); i++) {
        if (!places[i].is_saved) continue;
        const Param *param = program_param(program, i);
        text_printf(text, "    {{%s, %s}, %d},\n", param_info(text->arena, param),
                    state_kind(param), i);
        count++;
    }
    c_end_array(text);
    text_printf(text, ".state_count = %d,\n", count);
    if (is_learning_rate(program_find_param(program, LEARNING_RATE)))
        text_puts(text, ".learning_rate = \"" LEARNING_RATE "\",\n");
}

/* A part lies in its whole, and every other mutable param starts a cache line. */
static void print_state_layout(Text *text, const Program *program) {
    size_t *offsets = NEW_ARRAY(text->arena, size_t, program_param_count(program)), end = 0;
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        offsets[i] = end;
        if (param_is_mutable(param) && !param_whole(param))
            end += pgc_align(tensor_bytes(param_tensor(param)), CACHE_LINE);
    }
    int count = 0;
    c_begin_array(text, "state_places", "StatePlace");
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i), *whole = param_whole(param);
        if (!param_is_mutable(param)) continue;
        text_printf(text, "    {%d, %zu},\n", i,
                    whole ? offsets[param_index(whole)] + param_offset(param) : offsets[i]);
        count++;
    }
    c_end_array(text);
    text_printf(text, ".state_place_count = %d, .state_bytes = %zu,\n", count, end);
}

int print_param_tables(Text *text, const Program *program, const ParamPlace *places) {
    print_constants(text, program, places);
    print_prepared(text, program, places);
    print_state(text, program, places);
    print_state_layout(text, program);
    return print_bound(text, program, places);
}
