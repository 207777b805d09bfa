/* The function that a source program becomes: its inputs, the ops that it needs, its outputs. */
#include <string.h>

#include "ir/formats/inputs.h"
#include "ir/formats/paddle/parallel.h"
#include "ir/formats/paddle/training.h"

static void add_fetch(Import *im, const char *name) {
    const Source *source = im->source;
    Port port = {name, map_get(source->by_name, name), 0, source->ops.count};
    for (int i = 0; i < source->outputs.count; i++)
        if (strcmp(source->outputs.items[i].name, name) == 0) port = source->outputs.items[i];
    if (port.variable)
        VEC_PUSH(im->arena, &im->outputs, port);
    else
        diag_error(im->diag, "cannot fetch '%s': no variable or output has that name", name);
}

static void choose_outputs(Import *im) {
    for (int i = 0; i < im->options->fetches.count; i++)
        add_fetch(im, im->options->fetches.items[i]);
    if (im->options->fetches.count) return;
    im->outputs = im->source->outputs;
    if (im->outputs.count == 0)
        diag_error(im->diag, "the program fetches nothing; choose its outputs with --fetch");
}

/* By position: those that the outputs and the state depend on, or all. */
static const bool *needed_ops(Import *im, bool all) {
    const Source *source = im->source;
    bool *needed = NEW_ARRAY(im->arena, bool, source->ops.count);
    for (int i = 0; i < im->outputs.count; i++)
        im->bindings[im->outputs.items[i].variable->id].is_needed = true;
    for (int i = source->ops.count - 1; i >= 0; i--) {
        Variables written = source_writes(im->arena, &source->ops.items[i]);
        Variables read = source_reads(im->arena, &source->ops.items[i]);
        const Pairing *pair = source->ops.items[i].pairing;
        needed[i] |= all;
        for (int k = 0; k < written.count; k++)
            needed[i] |=
                im->bindings[written.items[k]->id].is_needed || written.items[k]->is_mutable;
        if (needed[i] && pair && pair->forward >= 0) needed[pair->forward] = true;
        for (int k = 0; k < read.count && needed[i]; k++)
            im->bindings[read.items[k]->id].is_needed = true;
    }
    return needed;
}

static void declare_inputs(Import *im) {
    const Ports *inputs = &im->source->inputs;
    const char **names = NEW_ARRAY(im->arena, const char *, inputs->count);
    for (int i = 0; i < inputs->count; i++) {
        const Variable *input = inputs->items[i].variable;
        Binding *binding = &im->bindings[input->id];
        names[i] = input->name;
        bool is_dropped = im->options->fetches.count && !binding->is_needed &&
                          !given_shape(im->options, input->name);
        if (binding->value || is_dropped) continue;
        im->origin = (Origin){"input", input->name};
        if (input->is_sequence)
            import_report(im, "it is a LoD sequence; export the model with padded tensors");
        binding->value = import_check_type(im, input)
                             ? declare_input(im->b, im->options, input->name, input->element->dtype,
                                             input->shape)
                             : ir_poison(im->b);
    }
    problems_drain(&im->problems, true);
    check_input_names(im->options, names, inputs->count, im->diag);
}

/* The counts of each LoD result whose rows are fetched become an output after the program's own. */
static void return_outputs(Import *im, Function *function, Value *const *own) {
    VEC(Value *) results = {0};
    VEC(const char *) names = {0};
    for (int i = 0; i < im->outputs.count; i++) {
        VEC_PUSH(im->arena, &results, own[i]);
        VEC_PUSH(im->arena, &names, im->outputs.items[i].name);
    }
    for (int k = 0; k < im->lod_results.count; k++) {
        const LodResult *lod = &im->lod_results.items[k];
        for (int i = 0; i < im->outputs.count; i++) {
            if (!value_rank(own[i]) || !dim_equal(value_dim(own[i], 0), lod->rows)) continue;
            VEC_PUSH(im->arena, &results, lod->counts);
            VEC_PUSH(im->arena, &names, arena_printf(im->arena, "%s.counts", names.items[i]));
            break;
        }
    }
    ir_return(im->b, (Values){results.items, results.count});
    for (int i = 0; i < names.count; i++) function_set_output_name(function, i, names.items[i]);
}

static void import_op_at(Import *im, int position) {
    const SourceOp *op = &im->source->ops.items[position];
    if (!import_division_by_ranks(im, position)) import_op(im, op);
    mark_results(im, op);
}

static void import_body(Import *im, Function *function) {
    choose_outputs(im);
    /* An exported program's own outputs keep all its ops, since some act without being read. */
    const bool *needed = needed_ops(im, !im->options->fetches.count && !im->source->trains);
    declare_inputs(im);

    Value **results = NEW_ARRAY(im->arena, Value *, im->outputs.count);
    for (int position = 0; position <= im->source->ops.count; position++) {
        for (int i = 0; i < im->outputs.count; i++) {
            const Port *output = &im->outputs.items[i];
            if (output->position != position) continue;
            im->origin = (Origin){"fetch", output->name};
            if (output->variable->is_array) import_report(im, "an output cannot be a tensor array");
            results[i] = import_read(im, output->variable);
        }
        if (position < im->source->ops.count && needed[position]) import_op_at(im, position);
    }
    store_state(im);
    builder_set_origin(im->b, (Origin){0});
    return_outputs(im, function, results);
}

/* The start-up program gives its values to the weights that no file did. */
static void import_startup(Import *im, const Source *main) {
    Variables started = {0};
    for (int i = 0; i < im->source->variables.count; i++) {
        Variable *variable = im->source->variables.items[i];
        if (!started_param(im, main, variable)) continue;
        im->bindings[i].is_needed = true;
        VEC_PUSH(im->arena, &started, variable);
    }
    if (started.count == 0) return;
    builder_append_to(im->b, function_body(program_add_function(builder_program(im->b), "init")));
    const bool *needed = needed_ops(im, false);
    for (int i = 0; i < im->source->ops.count; i++)
        if (needed[i]) import_op(im, &im->source->ops.items[i]);
    for (int i = 0; i < started.count; i++)
        store_variable(im, started_param(im, main, started.items[i]), started.items[i]);
    ir_return(im->b, NO_VALUES);
}

static Import new_import(Program *program, const Source *source, const LoadOptions *options,
                         Diag *diag) {
    Arena *scratch = source->arena;
    Import im = {source, options, scratch, .diag = diag,
                 .problems = problems_create(scratch, diag)};
    im.b = builder_create(program, im.problems.of_builder);
    im.importers = importers_by_type(scratch, source->format);
    im.bindings = NEW_ARRAY(scratch, Binding, source->variables.count);
    im.traces = NEW_ARRAY(scratch, Trace *, source->ops.count);
    return im;
}

Program *import_source(Arena *arena, const Source *source, const Source *startup,
                       const LoadOptions *options, Diag *diag) {
    int errors = diag->count;
    Program *program = program_create(arena);
    program_use_ops(program, options->ops);
    Function *function = program_add_function(program, source->updates ? "step" : "run");
    Import im = new_import(program, source, options, diag);
    builder_append_to(im.b, function_body(function));
    import_body(&im, function);
    problems_list(&im.problems);
    if (diag->count == errors && source->trains) tidy_gradients(&im);
    if (startup && diag->count == errors) {
        Import init = new_import(program, startup, options, diag);
        init.is_startup = true;
        init.streams = im.streams;
        import_startup(&init, source);
        problems_list(&init.problems);
        if (diag->count > errors) diag_context(diag, "start-up program %s", options->startup);
    }
    return diag->count == errors ? program : NULL;
}
