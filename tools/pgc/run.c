/* pgc run: one run on given inputs, compiled or interpreted. */
#include <math.h>

#include "ir/formats/tensors/npy.h"
#include "ir/formats/tensors/safetensors.h"
#include "ir/formats/text/elements.h"
#include "ir/interpreter/inputs.h"
#include "tools/pgc/model.h"

enum { MAX_SHOWN_ELEMENTS = 32 };

typedef VEC(NamedTensor) Outputs;

static bool run_model(Job *job, Model *model, const Tensor *inputs, Outputs *outputs) {
    if (!model_prepare(job, model, inputs, false) || !model_run(job, model)) return false;
    for (int i = 0; i < (int)model->info->output_count; i++)
        VEC_PUSH(job->arena, outputs,
                 (NamedTensor){model->info->outputs[i].name, model_output(model, i)});
    return true;
}

static bool run_library(Job *job, Outputs *outputs) {
    Options *options = &job->options;
    if (options->interpret) options->compile_flag = "--interpret";
    if (options->load.shapes.count) options->compile_flag = "--shape";
    Model *model = model_open_library(job);
    const Tensor *inputs = model ? read_all_inputs(job, model_inputs(model)) : NULL;
    return inputs && run_model(job, model, inputs, outputs);
}

static bool interpret(Job *job, const Program *program, const Tensor *inputs, Outputs *outputs) {
    const Function *entry = program_entry(program);
    int count = op_operand_count(block_last(function_body(entry)));
    Tensor *results = NEW_ARRAY(job->arena, Tensor, count);
    if (!interpret_function(job->arena, entry, inputs, results, job->diag))
        return diag_context(job->diag, "%s", job->options.program);
    for (int i = 0; i < count; i++)
        VEC_PUSH(job->arena, outputs, (NamedTensor){function_output_name(entry, i), results[i]});
    return true;
}

static bool run_source(Job *job, Outputs *outputs) {
    bool interprets = job->options.interpret;
    Passes passes;
    if (!parse_passes(job, interprets ? "" : "default",
                      interprets ? pipeline_for_interpreter : pipeline_for_codegen, &passes))
        return false;
    Program *program = load_source(job);
    const Tensor *inputs = program ? read_all_inputs(job, program_inputs(job, program)) : NULL;
    if (!inputs) return false;
    if (!check_inputs(job->arena, program_entry(program), inputs, job->diag))
        return diag_context(job->diag, "%s", job->options.program);
    if (interprets)
        return run_passes(job, passes, program) && interpret(job, program, inputs, outputs);
    Model *model = model_compile(job, passes, program);
    return model && run_model(job, model, inputs, outputs);
}

static const char *output_path(const Job *job, int index) {
    return arena_printf(job->arena, "%s/%d.npy", job->options.output_dir, index);
}

static bool save_outputs(Job *job, const Outputs *outputs) {
    if (!make_directories(job->options.output_dir, 0777, job->diag)) return false;
    Staging *staging = staging_create(job->arena);
    for (int i = 0; i < outputs->count; i++)
        if (!npy_stage(staging, output_path(job, i), &outputs->items[i].tensor, job->diag))
            return false;
    if (!staging_commit(staging, job->diag)) return false;
    /* They may be an earlier run's, or the user's own. */
    for (int i = outputs->count; is_file(output_path(job, i)); i++)
        note("%s was there before, and is not an output of this run", output_path(job, i));
    return true;
}

static void print_statistics(Text *out, const Tensor *tensor) {
    double low = INFINITY, high = -INFINITY, sum = 0;
    int64_t count = tensor_count(tensor), nans = 0;
    for (int64_t i = 0; i < count; i++) {
        double element = tensor_get_float(tensor, i);
        low = fmin(low, element);
        high = fmax(high, element);
        if (isnan(element))
            nans++;
        else
            sum += element;
    }
    if (nans < count)
        text_printf(out, ", min %g, max %g, mean %g", low, high, sum / (double)(count - nans));
    if (nans) text_printf(out, ", %lld NaN", (long long)nans);
}

static void print_output(Text *out, int index, const NamedTensor *output) {
    text_printf(out, "output %d", index);
    if (output->name && *output->name) {
        text_puts(out, " ");
        text_quote(out, output->name);
    }
    text_puts(out, ": ");
    type_print(out, tensor_type(&output->tensor));
    if (tensor_count(&output->tensor) <= MAX_SHOWN_ELEMENTS) {
        text_puts(out, " = ");
        elements_print(out, &output->tensor);
    } else {
        print_statistics(out, &output->tensor);
    }
    text_puts(out, "\n");
}

static bool run(Job *job) {
    Outputs outputs = {0};
    bool ok =
        is_library(job->options.program) ? run_library(job, &outputs) : run_source(job, &outputs);
    if (!ok || (job->options.output_dir && !save_outputs(job, &outputs))) return false;
    for (int i = 0; i < outputs.count; i++) print_output(&job->out, i, &outputs.items[i]);
    return true;
}

const Command command_run = {
    .name = "run",
    .synopsis = "PROGRAM --input NAME=FILE.npy [--output-dir DIR]",
    .summary = "Compiles, or finds in the cache, and runs once",
    .flags = FLAGS_PROGRAM | FLAGS_SOURCE | FLAGS_STEP | FLAGS_PASSES | FLAGS_WATCH |
             FLAGS_CODEGEN | FLAGS_EXECUTE | FLAGS_RUN,
    .run = run,
};
