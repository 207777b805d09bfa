#include "tools/pgc/training.h"

#include <string.h>

#include "tools/pgc/arrays.h"
#include "tools/pgc/watch/watch.h"

/* Inside a pass option's quotes. */
static void append_escaped(Text *text, const char *string, size_t length) {
    for (size_t i = 0; i < length; i++)
        text_printf(text, "%s%c", strchr("\"\\", string[i]) ? "\\" : "", string[i]);
}

static void append_trainable(Text *text, Names globs) {
    text_puts(text, ",pgc_trainable{glob=\"");
    for (int i = 0; i < globs.count; i++) {
        if (i) text_puts(text, ",");
        append_escaped(text, globs.items[i], strlen(globs.items[i]));
    }
    text_puts(text, "\"}");
}

/* Whoever reads the labels reports what is wrong with their file. */
static bool peek_at_labels(const Job *job, Tensor *labels) {
    const char *path = job->options.train.label;
    for (int i = 0; !path && i < job->options.inputs.count; i++) {
        NamedFile file = job->options.inputs.items[i];
        if (file.name ? strcmp(file.name, "label") == 0 : archive_has(file.path, "label"))
            path = file.path;
    }
    return path && read_array(job->arena, path, "label", labels, NEW(job->arena, Diag));
}

static const char *form_of_labels(const Tensor *labels) {
    if (dtype_is_float(labels->dtype)) return "soft";
    int rank = labels->shape.count;
    return rank > 1 && (labels->shape.at[1] == 1 || labels->shape.at[rank - 1] == 1) ? "column"
                                                                                     : "classes";
}

/* `loss` is a name, perhaps with options of the pass in braces. */
static void append_loss(const Job *job, Text *text, const char *loss) {
    size_t length = strcspn(loss, "{");
    text_puts(text, ",pgc_loss{kind=\"");
    append_escaped(text, loss, length);
    text_puts(text, "\"");
    Tensor labels;
    if (!strcmp(arena_strndup(job->arena, loss, length), "cross_entropy") &&
        peek_at_labels(job, &labels))
        text_printf(text, ",labels=%s", form_of_labels(&labels));
    const char *brace = strchr(loss, '{'), *options = brace ? brace + 1 : "}";
    text_printf(text, "%s%s", *options == '}' ? "" : ",", options);
}

static bool has_training_batch_norm(const Program *program) {
    for (int i = 0; i < program_function_count(program); i++)
        FOR_EACH_NESTED_OP (op, program_function(program, i))
            if (op_is(op, "batch_norm") && op_bool(op, "training")) return true;
    return false;
}

Pipeline *training_passes(Job *job, const Program *program) {
    const StepOptions *flags = &job->options.step;
    bool differentiates = flags->loss || flags->optimizers.count;
    if (flags->no_custom_vjp && !differentiates) {
        check_usage(job, diag_error(job->diag, "--no-custom-vjp needs --loss or --optimizer"));
        return NULL;
    }
    Text text = text_create(job->arena);
    if (differentiates || flags->trainable.count) append_trainable(&text, flags->trainable);
    if (flags->train_mode)
        text_printf(&text, ",pgc_train_mode{seed=%lld}", (long long)flags->seed.value);
    else if (differentiates && program && has_training_batch_norm(program))
        text_puts(&text, ",pgc_train_mode{all=0}");
    if (flags->sync_batch_norm) text_puts(&text, ",pgc_sync_batch_norm");
    if (differentiates) {
        append_loss(job, &text, flags->loss ? flags->loss : "");
        text_printf(&text, ",pgc_autodiff{custom_vjp=%d,marks=%d}", !flags->no_custom_vjp,
                    flags->data_parallel);
    }
    for (int i = 0; i < flags->optimizers.count; i++)
        text_printf(&text, ",%s", flags->optimizers.items[i]);
    if (flags->data_parallel) text_puts(&text, ",pgc_data_parallel");
    if (flags->skip_nonfinite) text_puts(&text, ",pgc_skip_nonfinite");
    Pipeline *passes =
        pipeline_parse(job->arena, job->registry, text.data + (text.length > 0), NULL, job->diag);
    check_usage(job, passes != NULL);
    return passes;
}

/* For the random ops that a program has of its own, those of its start-up program among them. */
static void set_seed(Program *program, int64_t seed) {
    Param *state = program_find_param(program, RANDOM_STATE);
    if (!state || !param_tensor(state)->data || tensor_count(param_tensor(state)) < 1) return;
    Tensor key = *param_tensor(state);
    key.data = arena_copy(program_arena(program), key.data, tensor_bytes(&key));
    tensor_set_int(&key, 0, seed);
    param_set(state, param_kind(state), key.data);
}

static bool asks_for_passes(const StepOptions *flags) {
    return flags->loss || flags->optimizers.count || flags->trainable.count || flags->train_mode ||
           flags->skip_nonfinite || flags->no_custom_vjp || flags->data_parallel ||
           flags->sync_batch_norm;
}

bool apply_training_flags(Job *job, Program *program) {
    const StepOptions *flags = &job->options.step;
    if (asks_for_passes(flags)) {
        const Pipeline *passes = training_passes(job, program);
        if (!passes || (job->dumps && !dump_input(job->dumps, program))) return false;
        if (!pipeline_run_required(passes, program, &job->target, &job->instruments, job->diag))
            return diag_context(job->diag, "%s", job->options.program);
    }
    if (flags->seed.is_given) set_seed(program, flags->seed.value);
    return true;
}
