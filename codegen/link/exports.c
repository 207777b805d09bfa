#include "codegen/link/exports.h"

#include <ctype.h>
#include <string.h>

#include "codegen/link/library.h"
#include "codegen/link/params.h"

#define NAMED(name) #name, offsetof(Library, name)
#define TENSORS \
    "const pgc_tensor *inputs, size_t input_count,\n    pgc_tensor *outputs, size_t output_count"
#define CALL(entry) \
    "return pgc_call(context, " entry ", inputs, input_count, outputs, output_count, error);"

static const Export basic_exports[] = {
    {NAMED(abi_version), "The PGC_ABI_VERSION that the library was made with.", "int32_t ", "void",
     "return PGC_ABI_VERSION;"},
    {NAMED(info), "The names, types and shapes of the inputs and outputs.", "const pgc_info *",
     "void", "return &pgc_choose(pgc_versions)->entries->info;"},
    {NAMED(load), "Checks the processor and makes the weights ready. `options` may be NULL.",
     "pgc_status ", "const pgc_load_options *options, pgc_model **model, pgc_error *error",
     "return pgc_load(pgc_choose(pgc_versions), options, model, error);"},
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
};

static const Export state_exports[] = {
    {NAMED(entry_name),
     "NULL after the last. The first is the one that run, info and query are for.", "const char *",
     "size_t index", "return pgc_entry_name(pgc_choose(pgc_versions), index);"},
    {NAMED(entry_info), "As info, for any entry point; NULL if there is no such one.",
     "const pgc_info *", "const char *entry",
     "return pgc_entry_info(pgc_choose(pgc_versions), entry);"},
    {NAMED(entry_query), "As query, for any entry point.", "pgc_status ",
     "const pgc_model *model, const char *entry,\n    " TENSORS
     ", size_t *workspace_bytes, pgc_error *error",
     "return pgc_entry_query(model, entry, inputs, input_count, outputs, output_count, "
     "workspace_bytes, error);"},
    {NAMED(call), "As run, for any entry point, on the state that is bound to the context.",
     "pgc_status ", "pgc_context *context, const char *entry,\n    " TENSORS ", pgc_error *error",
     CALL("entry")},
    {NAMED(step), "Calls \"step\": trains on one batch. The first output is the loss.",
     "pgc_status ", "pgc_context *context, " TENSORS ", pgc_error *error", CALL("\"step\"")},
    {NAMED(evaluate), "Calls \"evaluate\": gives the loss, and changes no state.", "pgc_status ",
     "pgc_context *context, " TENSORS ", pgc_error *error", CALL("\"evaluate\"")},
    {NAMED(state_create), "Makes a state with the initial values.", "pgc_status ",
     "const pgc_model *model, pgc_state **state, pgc_error *error",
     "return pgc_state_create(model, state, error);"},
    {NAMED(state_free), "Free a state before its model. Accepts NULL.", "void ", "pgc_state *state",
     "pgc_state_free(state);"},
    {NAMED(context_bind), "Makes the context's calls use this state; NULL for none.", "pgc_status ",
     "pgc_context *context, pgc_state *state, pgc_error *error",
     "return pgc_context_bind(context, state, error);"},
    {NAMED(state_info), "One of the tensors that a state has; NULL after the last.",
     "const pgc_state_info *", "size_t index",
     "return pgc_describe_state(pgc_choose(pgc_versions), index);"},
    {NAMED(state_tensor), "The state's own memory, to read or, unless it is frozen, to write.",
     "pgc_status ", "pgc_state *state, const char *name, pgc_tensor *tensor,\n    pgc_error *error",
     "return pgc_state_tensor(state, name, tensor, error);"},
    {NAMED(learning_rate), "The rate that the next step will use.", "pgc_status ",
     "const pgc_state *state, double *rate, pgc_error *error",
     "return pgc_learning_rate(state, rate, error);"},
    {NAMED(set_learning_rate), "It may change at every step.", "pgc_status ",
     "pgc_state *state, double rate, pgc_error *error",
     "return pgc_set_learning_rate(state, rate, error);"},
    {NAMED(note), "NULL if there is none. It lasts until the note is set or the state is loaded.",
     "const char *", "const pgc_state *state, const char *key", "return pgc_note(state, key);"},
    {NAMED(set_note), "Keeps UTF-8 text of your own with the state and its checkpoints.",
     "pgc_status ", "pgc_state *state, const char *key, const char *text, pgc_error *error",
     "return pgc_set_note(state, key, text, error);"},
    {NAMED(state_save), "Writes a checkpoint. The file is replaced wholly or not at all.",
     "pgc_status ", "const pgc_state *state, const char *path, pgc_error *error",
     "return pgc_state_save(state, path, error);"},
    {NAMED(state_load), "Reads a checkpoint. If that fails, the state is as it was.", "pgc_status ",
     "pgc_state *state, const char *path, pgc_error *error",
     "return pgc_state_load(state, path, error);"},
    {NAMED(saved_create), "Makes room for what one forward leaves for its backward.", "pgc_status ",
     "const pgc_model *model, pgc_saved **saved, pgc_error *error",
     "return pgc_saved_create(model, saved, error);"},
    {NAMED(saved_free), "Also frees the outputs that were borrowed from it. Accepts NULL.", "void ",
     "pgc_saved *saved", "pgc_saved_free(saved);"},
    {NAMED(forward), "Calls \"forward\", and keeps in `saved` what its backward needs.",
     "pgc_status ", "pgc_context *context, " TENSORS ", pgc_saved *saved, pgc_error *error",
     "return pgc_forward(context, inputs, input_count, outputs, output_count, saved, error);"},
    {NAMED(backward), "Calls \"backward\" for the last forward that was given `saved`.",
     "pgc_status ",
     "pgc_context *context, pgc_saved *saved,\n    const pgc_tensor *output_gradients, "
     "size_t output_count,\n    pgc_tensor *gradients, size_t gradient_count, pgc_error *error",
     "return pgc_backward(context, saved, output_gradients, output_count, gradients, "
     "gradient_count, error);"},
};

static const Export gpu_exports[] = {
    {NAMED(wait), "Waits for the context's asynchronous calls, and fails if one of them has.",
     "pgc_status ", "pgc_context *context, pgc_error *error", "return pgc_wait(context, error);"},
    {NAMED(transfer), "Copies between the host and the GPU, after all of the GPU's work.",
     "pgc_status ",
     "const pgc_model *model, void *to, const void *from, size_t bytes,\n    pgc_error *error",
     "return pgc_transfer(model, to, from, bytes, error);"},
};

static const Export rank_exports[] = {
    {NAMED(context_join),
     "On all ranks: checks that they hold one program, and gives each rank 0's bound state.",
     "pgc_status ", "pgc_context *context, pgc_group *group, pgc_error *error",
     "return pgc_context_join(context, group, error);"},
};

Exports export_group(ExportGroup group) {
    static const Exports groups[] = {{basic_exports, COUNT_OF(basic_exports)},
                                     {state_exports, COUNT_OF(state_exports)},
                                     {gpu_exports, COUNT_OF(gpu_exports)},
                                     {rank_exports, COUNT_OF(rank_exports)}};
    return groups[group];
}

bool has_named_entries(const Program *program) {
    int entries = 0;
    for (int i = 0; i < program_function_count(program); i++)
        entries += function_is_entry_point(program_function(program, i));
    return entries > 1 || program_has_state(program) || program_find_function(program, "forward");
}

static bool has_collectives(const Program *program) {
    for (int i = 0; i < program_function_count(program); i++)
        FOR_EACH_OP (op, function_body(program_function(program, i)))
            if (op_class(op) == CLASS_COLLECTIVE) return true;
    return false;
}

Exports exports_of(Arena *arena, const Program *program, const Target *target) {
    bool has[] = {true, has_named_entries(program), target->gpu_arch != NULL,
                  has_collectives(program)};
    VEC(Export) all = {0};
    for (ExportGroup group = 0; group < EXPORT_GROUPS; group++)
        for (int i = 0; has[group] && i < export_group(group).count; i++)
            VEC_PUSH(arena, &all, export_group(group).at[i]);
    return (Exports){all.items, all.count};
}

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

void print_export_definitions(Text *text, Exports exports, const char *prefix) {
    for (const Export *export = exports.at; export < exports.at + exports.count; export++) {
        /* Declaring it by its type has the compiler check the table above against the ABI. */
        text_printf(text, "\n__attribute__((visibility(\"default\"))) pgc_%s_function %s_%s;\n",
                    export->name, prefix, export->name);
        print_signature(text, export, prefix);
        text_printf(text, " { %s }\n", export->body);
    }
}

void print_export_declarations(Text *text, Exports exports, const char *prefix) {
    for (int i = 0; i < exports.count; i++) {
        text_printf(text, "\n/* %s */\n", exports.at[i].comment);
        print_signature(text, &exports.at[i], prefix);
        text_puts(text, ";\n");
    }
}
