/* The function that a model becomes: its inputs, the nodes that it needs, its outputs. */
#include "ir/formats/onnx/onnx.h"

#include <ctype.h>
#include <string.h>

#include "ir/formats/inputs.h"
#include "ir/formats/onnx/import.h"
#include "ir/formats/random_params.h"

bool looks_like_onnx(Bytes file) {
    const unsigned char version_tag = 0x08;
    return file.size && file.data[0] == version_tag;
}

/* ---- Inputs ---- */

typedef struct Input {
    const char *name;
    DType dtype;
    Ints shape;
    SizeNames sizes;
} Input;

/* Exporters also write `?`, `-1` or `None`, for sizes that have nothing to do with each other. */
static bool names_a_size(const char *name) {
    for (const char *at = name; *at; at++)
        if (isalpha((unsigned char)*at) || (unsigned char)*at > 127)
            return strcmp(name, "None") != 0;
    return false;
}

/* NULL, or why it cannot be an input. */
static const char *describe_input(Import *im, const Ox__Port *port, Input *input) {
    const char *refusal = type_refusal(im->arena, port->type);
    if (refusal) return refusal;
    input->dtype = onnx_element_type(port->type->tensor->element).dtype;
    const Ox__Shape *shape = port->type->tensor->shape;
    if (!shape) {
        const Tensor *value = given_value(im->options, port->name);
        const Ints *given = value ? &value->shape : given_shape(im->options, port->name);
        if (given) input->shape = *given;
        return given ? NULL : "its rank is not declared; give it a shape with --shape";
    }
    if (shape->n_sizes > MAX_RANK)
        return arena_printf(im->arena, "expected at most %d axes, found %zu", MAX_RANK,
                            shape->n_sizes);
    for (size_t i = 0; i < shape->n_sizes; i++) {
        const Ox__Size *size = shape->sizes[i];
        bool is_fixed = size->has_value && size->value >= 0;
        if (!is_fixed && names_a_size(size->name)) input->sizes.at[i] = size->name;
        input->shape.at[input->shape.count++] = is_fixed ? size->value : -1;
    }
    return NULL;
}

/* The names that the nodes for `outputs` read, and those themselves. */
static Map *names_in_use(Import *im, const Graph *graph, Names outputs) {
    Map *used = map_create(im->arena);
    const bool *needed = needed_nodes(im->arena, graph, outputs);
    for (int i = 0; i < outputs.count; i++) map_put(used, outputs.items[i], used);
    for (int i = 0; i < graph->nodes.count; i++)
        for (int k = 0; needed[i] && k < graph->nodes.items[i].reads.count; k++)
            map_put(used, graph->nodes.items[i].reads.items[k], used);
    return used;
}

/* One with an initializer is a weight, unless the user says otherwise. */
static bool is_wanted(const Import *im, const Graph *graph, const Map *used, const char *name) {
    const Definition *definition = map_get(graph->definitions, name);
    if (given_shape(im->options, name) || given_value(im->options, name)) return true;
    return !is_stored(definition->stored) && (!im->options->fetches.count || map_get(used, name));
}

static void declare_inputs(Import *im, Scope *scope, Names outputs) {
    const Graph *graph = scope->graph;
    Map *used = names_in_use(im, graph, outputs), *sizes = map_create(im->arena);
    VEC(Input) inputs = {0};
    for (int i = 0; i < graph->inputs.count; i++) {
        Input input = {graph->inputs.items[i], .sizes.known = sizes};
        if (!is_wanted(im, graph, used, input.name)) continue;
        const char *refusal = describe_input(im, im->model->proto->graph->inputs[i], &input);
        if (refusal) {
            scope_bind(im, scope, input.name,
                       onnx_report(im, (Origin){"input", input.name}, refusal));
            continue;
        }
        fix_named_sizes(im->arena, im->options, input.name, input.shape.count, &input.sizes);
        VEC_PUSH(im->arena, &inputs, input);
    }
    for (int i = 0; i < inputs.count; i++) {
        const Input *input = &inputs.items[i];
        scope_bind(im, scope, input->name,
                   declare_named_input(im->b, im->options, input->name, input->dtype, input->shape,
                                       &input->sizes));
    }
    problems_drain(&im->problems, true);
    check_input_names(im->options, graph->inputs.items, graph->inputs.count, im->model->diag);
}

/* ---- Outputs ---- */

static Names choose_outputs(Import *im, const Graph *graph) {
    Names names = {0};
    for (int i = 0; i < im->options->fetches.count; i++) {
        const char *name = im->options->fetches.items[i];
        if (map_get(graph->definitions, name))
            VEC_PUSH(im->arena, &names, name);
        else
            diag_error(im->model->diag, "cannot fetch '%s': no value of the graph has that name",
                       name);
    }
    if (im->options->fetches.count) return names;
    if (graph->outputs.count == 0)
        diag_error(im->model->diag, "the graph has no outputs; choose them with --fetch");
    return graph->outputs;
}

/* Declared shapes are often stale, so only the element type is held against it. */
static void check_output(Import *im, const Ox__Port *port, const Value *value) {
    const Ox__Type *type = port->type;
    if (!type || !type->tensor || !type->tensor->element) return;
    const char *refusal = element_refusal(im->arena, type->tensor->element);
    DType declared = onnx_element_type(type->tensor->element).dtype;
    if (!refusal && !value_is_poison(value) && value_dtype(value) != declared)
        refusal = arena_printf(im->arena, "expected the declared element type %s, found %s",
                               dtype_name(declared), ir_type_name(im->b, value));
    if (refusal) onnx_report(im, (Origin){"output", port->name}, refusal);
}

/* ---- The program ---- */

static void import_function(Import *im, const Graph *graph, Function *function) {
    Scope *scope = scope_create(im, graph, NULL, NULL);
    Names names = choose_outputs(im, graph);
    declare_inputs(im, scope, names);
    Values outputs = scope_import(im, scope, names);
    for (int i = 0; i < outputs.count && !im->options->fetches.count; i++)
        check_output(im, im->model->proto->graph->outputs[i], outputs.at[i]);
    store_random_state(im);
    builder_set_origin(im->b, (Origin){0});
    ir_return(im->b, outputs);
    for (int i = 0; i < names.count; i++) function_set_output_name(function, i, names.items[i]);
    problems_list(&im->problems);
}

static Program *import_model(Model *model, const Graph *graph, const LoadOptions *options) {
    Diag *diag = model->diag;
    int errors = diag->count;
    Program *program = program_create(model->keep);
    program_use_ops(program, options->ops);
    Function *function = program_add_function(program, "run");
    Import im = {model, options, model->scratch, .body = function_body(function),
                 .problems = problems_create(model->scratch, diag)};
    im.b = builder_create(program, im.problems.of_builder);
    im.importers = onnx_importers_by_type(im.arena);
    im.roles = torch_roles(im.arena, im.model->proto->graph);
    im.tensors = map_create(im.arena);
    im.seeds = map_create(im.arena);
    builder_append_to(im.b, im.body);
    if (open_given_weights(&im)) import_function(&im, graph, function);
    if (diag->count == errors && program_verify(program, diag)) settle_weights(&im);
    return diag->count == errors && fill_random_params(program, options->seed, diag) ? program
                                                                                     : NULL;
}

Program *read_onnx(Arena *arena, const char *path, Bytes file, const LoadOptions *options,
                   Diag *diag) {
    if (options->startup) {
        diag_error(diag, "%s: --startup is for Paddle programs; an ONNX model has its initializers",
                   path);
        return NULL;
    }
    Model model = {arena, arena_create(), diag, path};
    const Graph *graph = model_unpack(&model, file) ? main_graph(&model) : NULL;
    Program *program = graph ? import_model(&model, graph, options) : NULL;
    arena_destroy(model.scratch);
    if (!program) diag_context(diag, "%s", path);
    return program;
}
