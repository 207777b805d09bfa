#include "codegen/link/exports.h"

#include <ctype.h>
#include <string.h>

#include "codegen/link/c_text.h"
#include "codegen/link/library.h"
#include "codegen/link/runtime_source.h"

#define NAMED(name) #name, offsetof(Library, name)
#define TENSORS \
    "const pgc_tensor *inputs, size_t input_count,\n    pgc_tensor *outputs, size_t output_count"

const Export model_exports[] = {
    {NAMED(abi_version), "The PGC_ABI_VERSION that the library was made with.", "int32_t ", "void",
     "return PGC_ABI_VERSION;"},
    {NAMED(info), "The names, types and shapes of the inputs and outputs.", "const pgc_info *",
     "void", "return &pgc_description.info;"},
    {NAMED(load), "Checks the processor and makes the weights ready. `options` may be NULL.",
     "pgc_status ", "const pgc_load_options *options, pgc_model **model, pgc_error *error",
     "return pgc_load(&pgc_description, options, model, error);"},
    {NAMED(free), "Free a model after its contexts. Accepts NULL.", "void ", "pgc_model *model",
     "pgc_free(model);"},
    {NAMED(query),
     "From the inputs' types and shapes alone, gives the outputs' and the workspace's size.",
     "pgc_status ",
     "const pgc_model *model, " TENSORS ", size_t *workspace_bytes, pgc_error *error",
     "return pgc_query(model, inputs, input_count, outputs, output_count, workspace_bytes, "
     "error);"},
    {NAMED(context_create), "Starts the threads for a series of runs. `options` may be NULL.",
     "pgc_status ",
     "const pgc_model *model, const pgc_context_options *options,\n"
     "    pgc_context **context, pgc_error *error",
     "return pgc_context_create(model, options, context, error);"},
    {NAMED(context_free), "Also frees the outputs that were borrowed from it. Accepts NULL.",
     "void ", "pgc_context *context", "pgc_context_free(context);"},
    {NAMED(run), "Runs the model, and sets the outputs' types and shapes.", "pgc_status ",
     "pgc_context *context, " TENSORS ", pgc_error *error",
     "return pgc_run(context, inputs, input_count, outputs, output_count, error);"},
    {NAMED(profile), "One launch of the last run; NULL after the last one, or without profiling.",
     "const pgc_profile_entry *", "const pgc_context *context, size_t launch",
     "return pgc_profile(context, launch);"},
    {0},
};

bool check_export_prefix(const char *prefix, Diag *diag) {
    size_t length = 0;
    while (isalnum((unsigned char)prefix[length]) || prefix[length] == '_') length++;
    if (!length || prefix[length] || isdigit((unsigned char)prefix[0]))
        return diag_error(diag, "--name: expected a C identifier, found '%s'", prefix);
    if (strcmp(prefix, "pgc") == 0 || strncmp(prefix, "pgc_", 4) == 0)
        return diag_error(diag, "--name: '%s' would clash with the runtime's pgc_ names", prefix);
    return true;
}

static void print_signature(Text *text, const Export *export, const char *prefix) {
    text_printf(text, "%s%s_%s(%s)", export->result, prefix, export->name, export->parameters);
}

void print_export_definitions(Text *text, const char *prefix) {
    for (const Export *export = model_exports; export->name; export++) {
        /* Declaring it by its type has the compiler check the table above against the ABI. */
        text_printf(text, "\n__attribute__((visibility(\"default\"))) pgc_%s_function %s_%s;\n",
                    export->name, prefix, export->name);
        print_signature(text, export, prefix);
        text_printf(text, " { %s }\n", export->body);
    }
}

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

static void print_overview(Text *text, const Function *entry, const char *prefix) {
    const Block *body = function_body(entry);
    int inputs = block_argument_count(body), outputs = op_operand_count(block_last(body));
    text_puts(text, "/* A model compiled by pgc.\n *\n");
    for (int i = 0; i < inputs; i++)
        print_tensor_line(text, "inputs", i, value_name(block_argument(body, i)),
                          block_argument(body, i));
    for (int i = 0; i < outputs; i++)
        print_tensor_line(text, "outputs", i, function_output_name(entry, i),
                          op_operand(block_last(body), i));
    text_puts(text, " *\n * To run it:\n *\n");
    if (inputs) print_example_inputs(text, body);
    text_printf(text,
                " *   pgc_tensor outputs[%d] = {{0}};\n"
                " *   pgc_model *model = NULL;\n"
                " *   pgc_context *context = NULL;\n"
                " *   pgc_error error;\n"
                " *   if (%s_load(NULL, &model, &error) ||\n"
                " *       %s_context_create(model, NULL, &context, &error) ||\n"
                " *       %s_run(context, %s, %d, outputs, %d, &error))\n"
                " *       puts(error.message);\n"
                " *   else\n"
                " *       use(outputs[0].data, outputs[0].shape);\n"
                " *   %s_context_free(context);\n"
                " *   %s_free(model);\n"
                " */\n\n",
                outputs, prefix, prefix, prefix, inputs ? "inputs" : "NULL", inputs, outputs,
                prefix, prefix);
}

void print_model_header(Text *text, const Function *entry, const char *prefix) {
    print_overview(text, entry, prefix);
    for (const SourceFile *file = runtime_source; file->name; file++)
        if (strcmp(file->name, "model.h") == 0) text_puts(text, file->text);
    text_printf(text, "\n#ifndef PGC_EXPORTS_%s\n#define PGC_EXPORTS_%s\n", prefix, prefix);
    text_puts(text, "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    for (const Export *export = model_exports; export->name; export++) {
        text_printf(text, "\n/* %s */\n", export->comment);
        print_signature(text, export, prefix);
        text_puts(text, ";\n");
    }
    text_puts(text, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
