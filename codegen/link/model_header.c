#include "codegen/link/model_header.h"

#include <string.h>

#include "codegen/link/c_text.h"
#include "codegen/link/params.h"
#include "codegen/link/runtime_source.h"

static void print_tensor_line(Text *text, const char *list, int index, const char *name,
                              const Value *value) {
    text_printf(text, " *   %s[%d]  %s  %s\n", list, index, c_string(text->arena, name),
                type_string(text->arena, value_type(value)));
}

static void print_example_inputs(Text *text, const Block *body) {
    text_puts(text, " *   pgc_tensor inputs[] = {\n");
    for (int i = 0; i < block_argument_count(body); i++) {
        Type type = value_type(block_argument(body, i));
        text_printf(text, " *       {%s, %d, {%s", c_dtype(text->arena, type.dtype),
                    type.shape.count, type.shape.count ? "" : "0");
        for (int axis = 0; axis < type.shape.count; axis++)
            text_printf(text, "%s%s", axis ? ", " : "",
                        dim_string(text->arena, type.shape.at[axis]));
        text_printf(text, "}, data%d},\n", i);
    }
    text_puts(text, " *   };\n");
}

static void print_signature(Text *text, const Function *entry) {
    const Block *body = function_body(entry);
    for (int i = 0; i < block_argument_count(body); i++)
        print_tensor_line(text, "inputs", i, value_name(block_argument(body, i)),
                          block_argument(body, i));
    for (int i = 0; i < op_operand_count(block_last(body)); i++)
        print_tensor_line(text, "outputs", i, function_output_name(entry, i),
                          op_operand(block_last(body), i));
}

static void print_entry_points(Text *text, const Program *program) {
    bool is_named = has_named_entries(program);
    for (int i = 0; i < program_function_count(program); i++) {
        const Function *function = program_function(program, i);
        if (!function_is_entry_point(function)) continue;
        if (is_named) text_printf(text, " * %s\n", c_string(text->arena, function_name(function)));
        print_signature(text, function);
        text_puts(text, " *\n");
    }
}

static void print_example(Text *text, const Function *entry, const char *prefix) {
    const Block *body = function_body(entry);
    int inputs = block_argument_count(body), outputs = op_operand_count(block_last(body));
    bool has_state = program_has_state(function_program(entry));
    bool steps = has_state && !strcmp(function_name(entry), "step");
    text_puts(text, " * To run it:\n *\n");
    if (inputs) print_example_inputs(text, body);
    text_printf(text,
                " *   pgc_tensor outputs[%d] = {{0}};\n"
                " *   pgc_model *model = NULL;\n%s"
                " *   pgc_context *context = NULL;\n"
                " *   pgc_error error;\n"
                " *   if (%s_load(NULL, &model, &error) ||\n"
                " *       %s_context_create(model, NULL, &context, &error) ||\n",
                outputs, has_state ? " *   pgc_state *state = NULL;\n" : "", prefix, prefix);
    if (has_state)
        text_printf(text,
                    " *       %s_state_create(model, &state, &error) ||\n"
                    " *       %s_context_bind(context, state, &error) ||\n",
                    prefix, prefix);
    text_printf(text,
                " *       %s_%s(context, %s, %d, outputs, %d, &error))\n"
                " *       puts(error.message);\n"
                " *   else\n"
                " *       use(outputs[0].data, outputs[0].shape);\n"
                " *   %s_context_free(context);\n",
                prefix, steps ? "step" : "run", inputs ? "inputs" : "NULL", inputs, outputs,
                prefix);
    if (has_state) text_printf(text, " *   %s_state_free(state);\n", prefix);
    text_printf(text, " *   %s_free(model);\n", prefix);
}

void print_model_header(Text *text, const Program *program, Exports exports, const char *prefix) {
    text_puts(text, "/* A model compiled by pgc.\n *\n");
    print_entry_points(text, program);
    print_example(text, program_entry(program), prefix);
    text_puts(text, " */\n\n");
    for (const SourceFile *file = runtime_source; file->name; file++)
        if (strcmp(file->name, "model.h") == 0) text_puts(text, file->text);
    text_printf(text, "\n#ifndef PGC_EXPORTS_%s\n#define PGC_EXPORTS_%s\n", prefix, prefix);
    text_puts(text, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    print_export_declarations(text, exports, prefix);
    text_puts(text, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
