/* Each array is a compound literal inside the one description, and ends in an unused {0} so that
 * it is never empty. */
#include "codegen/link/tables.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/link/c_text.h"
#include "codegen/link/params.h"

static const Op *returned(const Function *function) { return block_last(function_body(function)); }

/* The prepared param that is output `index` of `prepare`; NULL if there is none. */
static const Param *prepared_param(const Function *prepare, int index) {
    const char *name = function_output_name(prepare, index);
    const Param *param = name ? program_find_param(function_program(prepare), name) : NULL;
    bool matches = param && param_kind(param) == PARAM_PREPARED &&
                   type_equal(tensor_type(param_tensor(param)),
                              value_type(op_operand(returned(prepare), index)));
    return matches ? param : NULL;
}

bool check_describable(Arena *arena, const Program *program, Diag *diag) {
    const Function *entry = program_entry(program);
    const Function *prepare = program_find_function(program, "prepare");
    if (!entry) return diag_error(diag, "expected a function to run, found none");
    bool *is_made = NEW_ARRAY(arena, bool, program_param_count(program));
    for (int i = 0; prepare && i < op_operand_count(returned(prepare)); i++) {
        const Param *param = prepared_param(prepare, i);
        if (!param)
            return diag_error(diag, "output %d of 'prepare' is no prepared param of its type", i);
        is_made[param_index(param)] = true;
    }
    const bool *is_read = params_read_by(arena, program, entry);
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (param_kind(param) == PARAM_PREPARED && is_read[i] && !is_made[i])
            return diag_error(diag, "the prepared param '%s' is not an output of 'prepare'",
                              param_name(param));
    }
    return true;
}

static void begin_array(Text *text, const char *field, const char *type) {
    text_printf(text, ".%s = (%s const[]){\n", field, type);
}

static void end_array(Text *text) { text_puts(text, "    {0}},\n"); }

static void print_strings(Text *text, const char *field, const char *const *strings, int count) {
    begin_array(text, field, "const char *");
    for (int i = 0; i < count; i++)
        text_printf(text, "    %s,\n", c_string(text->arena, strings[i]));
    text_puts(text, "    0},\n");
}

/* A pgc_tensor_info. */
static const char *tensor_info(Arena *arena, const char *name, Type type) {
    Text text = text_create(arena);
    text_printf(&text, "{%s, %s, %d, {", c_string(arena, name), c_dtype(arena, type.dtype),
                type.shape.count);
    for (int axis = 0; axis < type.shape.count; axis++) {
        Dim size = type.shape.at[axis];
        text_printf(&text, "%" PRId64 ",", dim_is_constant(size) ? size.constant : -1);
    }
    text_printf(&text, "}, %s}", c_string(arena, type_string(arena, type)));
    return text.data;
}

static void print_inputs(Text *text, const Block *body) {
    int count = block_argument_count(body);
    text_printf(text, ".info.input_count = %d,\n", count);
    begin_array(text, "info.inputs", "pgc_tensor_info");
    for (int i = 0; i < count; i++) {
        const Value *input = block_argument(body, i);
        text_printf(text, "    %s,\n",
                    tensor_info(text->arena, value_name(input), value_type(input)));
    }
    end_array(text);
    begin_array(text, "input_axes", "InputAxes");
    for (int i = 0; i < count; i++) {
        Dims shape = value_shape(block_argument(body, i));
        text_puts(text, "    {{");
        for (int axis = 0; axis < shape.count; axis++)
            text_printf(text, "%d,", dim_symbol_id(shape.at[axis]));
        text_puts(text, "}},\n");
    }
    end_array(text);
}

static void print_outputs(Text *text, const Function *entry) {
    text_printf(text, ".info.output_count = %d,\n", op_operand_count(returned(entry)));
    begin_array(text, "info.outputs", "pgc_tensor_info");
    for (int i = 0; i < op_operand_count(returned(entry)); i++)
        text_printf(text, "    %s,\n",
                    tensor_info(text->arena, function_output_name(entry, i),
                                value_type(op_operand(returned(entry), i))));
    end_array(text);
    begin_array(text, "found_axes", "unsigned");
    for (int i = 0; i < op_operand_count(returned(entry)); i++) {
        Dims shape = value_shape(op_operand(returned(entry), i));
        unsigned found = 0;
        for (int axis = 0; axis < shape.count; axis++)
            found |= (unsigned)dims_are_found(function_program(entry), DIMS(shape.at[axis]))
                     << axis;
        text_printf(text, "    %u,\n", found);
    }
    text_puts(text, "    0},\n");
}

static void print_sizes(Text *text, const Program *program) {
    int count = program_size_count(program);
    const char **names = NEW_ARRAY(text->arena, const char *, count);
    for (int i = 0; i < count; i++) names[i] = dim_string(text->arena, program_size_at(program, i));
    text_printf(text, ".size_count = %d,\n", count);
    print_strings(text, "size_names", names, count);
}

/* Deep models build long expressions, of which a message has room for only so much. */
static const char *expression(Arena *arena, Dim value) {
    enum { LONGEST = 400 };
    const char *whole = dim_string(arena, value);
    return c_string(arena, strlen(whole) > LONGEST ? arena_printf(arena, "%.*s...", LONGEST, whole)
                                                   : whole);
}

static void print_rules(Text *text, const Function *entry) {
    Arena *arena = text->arena;
    text_printf(text, ".rule_count = %d,\n", function_requirement_count(entry));
    begin_array(text, "rules", "SizeRule");
    for (int i = 0; i < function_requirement_count(entry); i++) {
        const Requirement *rule = function_requirement(entry, i);
        const char *origin = origin_string(arena, rule->origin);
        const char *reason =
            arena_printf(arena, "%s%s%s", origin, *origin ? ": " : "", rule->reason);
        text_printf(text, "    {%s, %s, %d, %s},\n", expression(arena, rule->left),
                    expression(arena, rule->right), rule->relation == RELATION_AT_LEAST,
                    c_string(arena, reason));
    }
    end_array(text);
}

static void print_constants(Text *text, const Program *program) {
    const int64_t *offsets = constant_offsets(text->arena, program);
    text_printf(text, ".param_count = %d,\n", program_param_count(program));
    begin_array(text, "constants", "const void *");
    for (int i = 0; i < program_param_count(program); i++) {
        if (offsets[i] < 0)
            text_puts(text, "    0,\n");
        else
            text_printf(text, "    " CONSTANTS_SYMBOL " + %" PRId64 ",\n", offsets[i]);
    }
    text_puts(text, "    0},\n");
}

static void print_loaded_param(Text *text, const Param *param, const bool *read_by_run) {
    text_printf(text, "    {%s, %d, %d},\n",
                tensor_info(text->arena, param_name(param), tensor_type(param_tensor(param))),
                param_index(param), read_by_run[param_index(param)]);
}

static void print_loaded_params(Text *text, const Program *program, const Function *prepare) {
    const bool *read_by_run = params_read_by(text->arena, program, program_entry(program));
    int bound = 0, prepared = prepare ? op_operand_count(returned(prepare)) : 0;
    begin_array(text, "bound", "LoadedParam");
    for (int i = 0; i < program_param_count(program); i++) {
        if (param_kind(program_param(program, i)) != PARAM_BOUND) continue;
        print_loaded_param(text, program_param(program, i), read_by_run);
        bound++;
    }
    end_array(text);
    begin_array(text, "prepared", "LoadedParam");
    for (int i = 0; i < prepared; i++)
        print_loaded_param(text, prepared_param(prepare, i), read_by_run);
    end_array(text);
    text_printf(text, ".info.external_count = %d,\n.prepared_count = %d,\n", bound, prepared);
}

void print_tables(Text *text, const Program *program, const Manifest *manifest,
                  const Target *target, const char *weights_name) {
    const Function *entry = program_entry(program);
    const Function *prepare = program_find_function(program, "prepare");
    text_puts(text, "#include \"runtime/api.h\"\n\n"
                    "extern const char " CONSTANTS_SYMBOL "[];\n\n"
                    "static const Description pgc_description = {\n"
                    ".info.struct_size = sizeof(pgc_info),\n");
    text_printf(text, ".info.isa = %s,\n", c_string(text->arena, target->isa));
    print_inputs(text, function_body(entry));
    print_outputs(text, entry);
    print_sizes(text, program);
    print_rules(text, entry);
    text_printf(text, ".info.launch_count = %d,\n", manifest->sites.count);
    text_printf(text, ".region_count = %d,\n", manifest->region_count);
    print_strings(text, "sites", manifest->sites.items, manifest->sites.count);
    print_strings(text, "checks", manifest->checks.items, manifest->checks.count);
    print_constants(text, program);
    print_loaded_params(text, program, prepare);
    if (weights_name)
        text_printf(text, ".weights_name = %s,\n", c_string(text->arena, weights_name));
    text_printf(text, ".run = {pgc_plan_run, pgc_host_run, %d},\n", manifest->run_plan_length);
    if (prepare)
        text_printf(text, ".prepare = {pgc_plan_prepare, pgc_host_prepare, %d},\n",
                    manifest->prepare_plan_length);
    text_puts(text, "};\n");
}
