#include "codegen/link/tables.h"

#include <inttypes.h>
#include <string.h>

#include "codegen/link/c_text.h"
#include "codegen/link/fingerprint.h"

static const Op *returned(const Function *function) { return block_last(function_body(function)); }

static void print_inputs(Text *text, const Block *body) {
    int count = block_argument_count(body);
    text_printf(text, ".info.input_count = %d,\n", count);
    c_begin_array(text, "info.inputs", "pgc_tensor_info");
    for (int i = 0; i < count; i++) {
        const Value *input = block_argument(body, i);
        text_printf(text, "    %s,\n",
                    c_tensor_info(text->arena, value_name(input), value_type(input)));
    }
    c_end_array(text);
    c_begin_array(text, "input_axes", "InputAxes");
    for (int i = 0; i < count; i++) {
        Dims shape = value_shape(block_argument(body, i));
        text_puts(text, "    {{");
        for (int axis = 0; axis < shape.count; axis++)
            text_printf(text, "%d,", dim_symbol_id(shape.at[axis]));
        text_puts(text, "}},\n");
    }
    c_end_array(text);
}

static void print_outputs(Text *text, const Function *entry) {
    text_printf(text, ".info.output_count = %d,\n", op_operand_count(returned(entry)));
    c_begin_array(text, "info.outputs", "pgc_tensor_info");
    for (int i = 0; i < op_operand_count(returned(entry)); i++)
        text_printf(text, "    %s,\n",
                    c_tensor_info(text->arena, function_output_name(entry, i),
                                  value_type(op_operand(returned(entry), i))));
    c_end_array(text);
    c_begin_array(text, "found_axes", "unsigned");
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
    c_strings(text, "size_names", names, count);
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
    c_begin_array(text, "rules", "SizeRule");
    for (int i = 0; i < function_requirement_count(entry); i++) {
        const Requirement *rule = function_requirement(entry, i);
        const char *origin = origin_string(arena, rule->origin);
        const char *reason =
            arena_printf(arena, "%s%s%s", origin, *origin ? ": " : "", rule->reason);
        text_printf(text, "    {%s, %s, %d, %s},\n", expression(arena, rule->left),
                    expression(arena, rule->right), rule->relation == RELATION_AT_LEAST,
                    c_string(arena, reason));
    }
    c_end_array(text);
}

static void print_code(Text *text, const char *field, const HostCode *code) {
    text_printf(text, ".%s = {pgc_plan_%s, pgc_host_%s, %d},\n", field, code->suffix, code->suffix,
                code->plan_length);
}

static bool trains(const Function *entry) {
    FOR_EACH_OP (op, function_body(entry))
        if (op_is(op, "store") && param_kind(op_param(op)) == PARAM_TRAINABLE) return true;
    return false;
}

static void print_entry(Text *text, const HostCode *code, const Target *target, int bound_count) {
    const Function *entry = code->function;
    text_printf(text, "{\n.name = %s,\n", c_string(text->arena, function_name(entry)));
    text_puts(text, ".info.struct_size = sizeof(pgc_info),\n");
    text_printf(text, ".info.isa = %s,\n", c_string(text->arena, target->isa));
    if (target->gpu_arch)
        text_printf(text, ".info.gpu_arch = %s,\n", c_string(text->arena, target->gpu_arch));
    text_printf(text, ".info.launch_count = %d,\n.info.external_count = %d,\n", code->sites.count,
                bound_count);
    print_inputs(text, function_body(entry));
    print_outputs(text, entry);
    print_rules(text, entry);
    c_strings(text, "sites", code->sites.items, code->sites.count);
    text_printf(text, ".uses_state = %d, .trains = %d,\n", function_uses_state(entry),
                trains(entry));
    text_printf(text, ".has_collectives = %d,\n", code->collective_count > 0);
    print_code(text, "code", code);
    text_puts(text, "},\n");
}

static void print_functions(Text *text, const Manifest *manifest, const Target *target,
                            int bound_count) {
    int entry_count = 0;
    c_begin_array(text, "entries", "EntryPoint");
    for (int i = 0; i < manifest->hosts.count; i++) {
        if (!function_is_entry_point(manifest->hosts.items[i].function)) continue;
        print_entry(text, &manifest->hosts.items[i], target, bound_count);
        entry_count++;
    }
    c_end_array(text);
    text_printf(text, ".entry_count = %d,\n", entry_count);
    for (int i = 0; i < manifest->hosts.count; i++) {
        const HostCode *code = &manifest->hosts.items[i];
        if (!function_is_entry_point(code->function))
            print_code(text, function_name(code->function), code);
    }
    text_printf(text, ".region_count = %d,\n", manifest->region_count);
    c_strings(text, "checks", manifest->checks.items, manifest->checks.count);
}

static void print_collectives(Text *text, const Program *program, const Manifest *manifest) {
    int most = 0;
    for (int i = 0; i < manifest->hosts.count; i++)
        if (manifest->hosts.items[i].collective_count > most)
            most = manifest->hosts.items[i].collective_count;
    if (most)
        text_printf(text, ".collective_count = %d,\n.fingerprint = %#" PRIx64 "U,\n", most,
                    program_fingerprint(program));
}

static void print_gpu_code(Text *text, const MachineCode *code, const Target *target) {
    text_printf(text, ".gpu = &(const GpuCode){\n.version = %d,\n", target->gpu_version);
    text_printf(text, ".ptx = %s,\n", c_string(text->arena, (const char *)code->ptx.data));
    text_printf(text, ".kernel_count = %d,\n", code->manifest.gpu_kernels.count);
    c_begin_array(text, "kernels", "GpuEntry");
    for (int i = 0; i < code->manifest.gpu_kernels.count; i++) {
        const GpuKernel *kernel = &code->manifest.gpu_kernels.items[i];
        text_printf(text, "    {%s, %d, %" PRId64 ", %d},\n", c_string(text->arena, kernel->name),
                    kernel->threads, kernel->shared_bytes, kernel->buffer_count);
    }
    c_end_array(text);
    text_puts(text, "},\n");
}

static void declare_functions(Text *text, const Manifest *manifest) {
    for (int i = 0; i < manifest->hosts.count; i++)
        text_printf(text, "PlanFunction pgc_plan_%s;\nHostFunction pgc_host_%s;\n",
                    manifest->hosts.items[i].suffix, manifest->hosts.items[i].suffix);
}

static void print_description(Text *text, const Version *version, const ParamPlace *places,
                              const MachineCode *code, const char *weights_name) {
    const Program *program = version->program;
    const Target *target = &version->target;
    const Manifest *manifest = &code->manifest;
    text_puts(text, "&(const Description){\n");
    print_sizes(text, program);
    int bound_count = print_param_tables(text, program, places);
    print_functions(text, manifest, target, bound_count);
    print_collectives(text, program, manifest);
    if (target->gpu_arch) {
        print_gpu_code(text, code, target);
        print_uploaded_params(text, program, places);
    }
    if (weights_name)
        text_printf(text, ".weights_name = %s,\n", c_string(text->arena, weights_name));
    text_puts(text, "},\n");
}

void print_tables(Text *text, Versions versions, const ParamPlace *const *places,
                  const MachineCode *codes, const char *weights_name) {
    text_puts(text, "#include \"runtime/api.h\"\n\nextern const char " CONSTANTS_SYMBOL "[];\n");
    for (int i = 0; i < versions.count; i++) declare_functions(text, &codes[i].manifest);
    text_puts(text, "\nstatic const Description *const pgc_versions[] = {\n");
    for (int i = 0; i < versions.count; i++)
        print_description(text, &versions.items[i], places[i], &codes[i], weights_name);
    text_puts(text, "0};\n");
}
