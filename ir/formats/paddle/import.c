/* From source ops to the IR. An op that fails gives poison and the import goes on, so that one
 * run lists every problem; what merely follows from poison is not listed. */
#include "ir/formats/paddle/import.h"

#include <string.h>

#include "ir/formats/inputs.h"
#include "ir/formats/paddle/ops/array.h"
#include "ir/formats/paddle/paddle.h"

static const Importer *const families[] = {
    activation_importers, arithmetic_importers, creation_importers, grid_importers,
    special_importers,    index_importers,      layer_importers,    reduction_importers,
    resize_importers,     shape_importers,      window_importers,   einsum_importers,
    quantize_importers,   sampling_importers,   scatter_importers,  array_importers,
    recurrent_importers,  set_value_importers,  box_importers,      detection_importers,
    prior_importers,      sorting_importers,
};

const Importer *importer_table(int index) {
    return index < COUNT_OF(families) ? families[index] : NULL;
}

static const char *signature_of(const Importer *importer, Format format) {
    return format == FORMAT_PIR ? importer->pir : importer->legacy;
}

static Map *index_by_type(Arena *arena, Format format) {
    Map *map = map_create(arena);
    for (int i = 0; i < COUNT_OF(families); i++) {
        for (const Importer *row = families[i]; row->import; row++) {
            for (const char *at = signature_of(row, format); at;) {
                size_t length = strcspn(at, "|( ");
                *map_slot(map, at, length) = (void *)row;
                at = at[length] == '|' ? at + length + 1 : NULL;
            }
        }
    }
    return map;
}

bool paddle_has_importer(const char *type) {
    Arena *arena = arena_create();
    bool found = map_get(index_by_type(arena, FORMAT_LEGACY), type) ||
                 map_get(index_by_type(arena, FORMAT_PIR), type);
    arena_destroy(arena);
    found |= flow_importer(FORMAT_LEGACY, type) || flow_importer(FORMAT_PIR, type);
    return found || !strcmp(type, "feed") || !strcmp(type, "fetch") || !strcmp(type, "data");
}

/* ---- Problems ---- */

Value *import_report(Import *im, const char *message) {
    /* One attribute may have another value on each op; the first stands for them all. */
    int length = (int)strcspn(message, "=");
    const char *key = arena_printf(im->arena, "%s: %.*s", im->origin.op, length, message);
    Problem *problem = map_get(im->problems_by_key, key);
    if (!problem) {
        problem = NEW(im->arena, Problem);
        *problem = (Problem){im->origin, message};
        map_put(im->problems_by_key, key, problem);
        VEC_PUSH(im->arena, &im->problems, problem);
    }
    problem->count++;
    im->error_count++;
    return ir_poison(im->b);
}

static void list_problems(Import *im) {
    for (int i = 0; i < im->problems.count; i++) {
        const Problem *problem = im->problems.items[i];
        const char *others =
            problem->count > 1 ? arena_printf(im->arena, " and %d more", problem->count - 1) : "";
        diag_error(im->diag, "%s%s: %s", origin_string(im->arena, problem->first), others,
                   problem->message);
    }
}

bool import_drain_errors(Import *im, bool wanted) {
    const char *line = im->builder_diag->text;
    for (const char *end = strchr(line, '\n'); end && wanted;
         line = end + 1, end = strchr(line, '\n'))
        diag_error(im->diag, "%.*s", (int)(end - line), line);
    bool failed = !diag_ok(im->builder_diag);
    im->error_count += failed && wanted;
    im->builder_diag->count = 0;
    im->builder_diag->text[0] = '\0';
    return failed;
}

/* ---- Variables ---- */

static bool check_type(Import *im, const Variable *variable) {
    const Element *element = variable->element;
    if (element && element->dtype != DTYPE_COUNT) return true;
    if (element)
        import_report(im, arena_printf(im->arena, "'%s' has the unsupported element type %s",
                                       variable->name, element->name));
    else
        import_report(im, arena_printf(im->arena,
                                       "'%s' is not declared as a dense tensor of at most %d axes",
                                       variable->name, MAX_RANK));
    return false;
}

static Value *read_weight(Import *im, const Variable *weight) {
    if (!check_type(im, weight)) return ir_poison(im->b);
    Tensor tensor = {weight->element->dtype, weight->shape, (void *)weight->data};
    if (tensor_count(&tensor) < 0)
        return import_report(im, arena_printf(im->arena, "weight '%s' has the impossible shape %s",
                                              weight->name,
                                              declared_shape_string(im->arena, weight->shape)));
    ParamKind kind = weight->data ? PARAM_CONSTANT : PARAM_BOUND;
    return ir_param(im->b, program_add_param(builder_program(im->b), weight->name, kind, tensor));
}

Value *import_read(Import *im, const Variable *variable) {
    Binding *binding = &im->bindings[variable->id];
    if (binding->value) return binding->value;
    if (binding->omitted_by) {
        binding->value =
            import_report(im, arena_printf(im->arena, "reads '%s', an unsupported result of %s",
                                           variable->name, binding->omitted_by));
    } else if (variable->is_array) {
        binding->value = empty_array(im->b);
    } else if (variable->is_weight) {
        binding->value = read_weight(im, variable);
        binding->is_state = true;
    } else {
        binding->value = import_report(
            im,
            arena_printf(im->arena,
                         "reads '%s', which is no input or weight, and which no earlier op writes",
                         variable->name));
    }
    return binding->value;
}

/* Before Paddle 2.5 a scalar had the shape [1], and nothing but the declared type says so. */
static Value *with_declared_rank(Import *im, const Variable *variable, Value *value) {
    Dims declared = dims_of(variable->shape), shape = value_shape(value);
    bool differs = variable->element && declared.count + shape.count == 1 &&
                   dim_is(dims_product(declared), 1) && dim_is(dims_product(shape), 1);
    return differs ? ir_reshape(im->b, value, declared) : value;
}

void import_write(Import *im, const Variable *variable, Value *value) {
    Binding *binding = &im->bindings[variable->id];
    bool is_state = binding->is_state || (variable->is_weight && im->depth > 0);
    if (is_state && value != binding->value && !value_is_poison(value))
        import_report(im,
                      "it updates a weight, and state that lasts between runs is not supported");
    binding->value = with_declared_rank(im, variable, value);
}

/* ---- Ops ---- */

static const Values *read_operands(Import *im, const SourceOp *op, bool *has_poison) {
    Values *operands = NEW_ARRAY(im->arena, Values, op->inputs.count);
    for (int i = 0; i < op->inputs.count; i++) {
        Variables variables = op->inputs.items[i].variables;
        Value **values = NEW_ARRAY(im->arena, Value *, variables.count);
        for (int k = 0; k < variables.count; k++) {
            values[k] = import_read(im, variables.items[k]);
            *has_poison |= value_is_poison(values[k]);
        }
        operands[i] = (Values){values, variables.count};
    }
    return operands;
}

/* True if it gave results. */
static bool run_importer(Import *im, const Importer *importer, const SourceOp *op, Node *n) {
    node_bind(n, op, signature_of(importer, n->format), read_operands(im, op, &n->has_poison));
    if (n->outputs.count) im->origin.variable = n->outputs.items[0]->name;
    builder_set_origin(im->b, im->origin);

    Value *first = importer->import(n);
    if (!n->results.count)
        n->results = (Values){arena_copy(n->arena, (void *)&first, sizeof(Value *)), 1};
    if (n->results.count > n->outputs.count && diag_ok(im->builder_diag))
        node_error(n, "expected variables for %d results, found %d", n->results.count,
                   n->outputs.count);
    bool failed = import_drain_errors(im, !n->has_poison && n->errors.count == 0);
    node_report_unread(n);
    for (int i = 0; i < n->errors.count; i++) import_report(im, n->errors.items[i]);
    return !failed && !n->has_poison && n->errors.count == 0;
}

/* Legacy slots come in any order. */
static const char *main_result(const SourceOp *op) {
    const char *name = NULL;
    for (int i = 0; i < op->outputs.count; i++) {
        const Slot *slot = &op->outputs.items[i];
        bool is_main = !name || (slot->name && strcmp(slot->name, "Out") == 0);
        if (is_main && slot->variables.count) name = slot->variables.items[0]->name;
    }
    return name;
}

static bool works_on_sequences(const char *type) {
    static const char *const prefixes[] = {
        "array_to_lod_tensor", "beam_search",      "crf_decoding", "ctc_align", "gru",
        "im2sequence",         "linear_chain_crf", "lod_",         "lstm",      "merge_lod_tensor",
        "sequence_",           "split_lod_tensor"};
    for (int i = 0; i < COUNT_OF(prefixes); i++)
        if (strncmp(type, prefixes[i], strlen(prefixes[i])) == 0) return true;
    return false;
}

static const Importer *find_importer(Import *im, const SourceOp *op) {
    static const Importer custom = {import_custom, NULL, "()", "()"};
    if (op->blocks.count) {
        import_report(im, "unsupported control flow");
        return NULL;
    }
    if (custom_importer(im->options->ops, op)) return &custom;
    const Importer *importer = map_get(im->importers, op->type);
    const Importer *on_array = array_importer(im->arena, op);
    if (on_array) return on_array;
    if (!importer && works_on_sequences(op->type))
        import_report(im, "unsupported op on LoD sequences; export the model with padded tensors");
    else if (!importer)
        import_report(im, "unsupported op; a plugin can define it (--load-pass-plugin)");
    else if (misuses_array(im->arena, op))
        import_report(im, "unsupported on a tensor array");
    else
        return importer;
    return NULL;
}

void import_op(Import *im, const SourceOp *op) {
    Variables written = slot_variables(im->arena, op->outputs);
    im->origin = (Origin){op->type, main_result(op)};
    builder_set_origin(im->b, im->origin);

    const FlowImporter *flow = flow_importer(im->source->format, op->type);
    if (flow) {
        flow->import(im, op);
        return;
    }
    const Importer *importer = find_importer(im, op);
    Node n = {im->b, im->arena, im->source->format, importer ? importer->op : NULL};
    bool ok = importer && run_importer(im, importer, op, &n);

    /* A weight keeps its value: batch_norm names its statistics as results, and leaves them. */
    for (int i = 0; i < written.count; i++) {
        if (written.items[i]->is_weight && im->bindings[written.items[i]->id].is_state) continue;
        Binding *binding = &im->bindings[written.items[i]->id];
        *binding = (Binding){ok ? NULL : ir_poison(im->b), op->type};
    }
    for (int i = 0; ok && i < n.results.count; i++)
        import_write(im, n.outputs.items[i], n.results.at[i]);
    if (ok && n.row_counts && im->depth == 0)
        VEC_PUSH(im->arena, &im->lod_results,
                 (LodResult){value_dim(n.results.at[0], 0), n.row_counts});
}

/* ---- The program ---- */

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

/* By position. A program's own outputs keep all its ops, since some act without being read. */
static const bool *needed_ops(Import *im) {
    const Source *source = im->source;
    bool *needed = NEW_ARRAY(im->arena, bool, source->ops.count);
    for (int i = 0; i < im->outputs.count; i++)
        im->bindings[im->outputs.items[i].variable->id].is_needed = true;
    for (int i = source->ops.count - 1; i >= 0; i--) {
        Variables written = source_writes(im->arena, &source->ops.items[i]);
        Variables read = source_reads(im->arena, &source->ops.items[i]);
        needed[i] = im->options->fetches.count == 0;
        for (int k = 0; k < written.count; k++)
            needed[i] |= im->bindings[written.items[k]->id].is_needed;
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
        binding->value = check_type(im, input) ? declare_input(im->b, im->options, input->name,
                                                               input->element->dtype, input->shape)
                                               : ir_poison(im->b);
    }
    import_drain_errors(im, true);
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

static void import_body(Import *im, Function *function) {
    choose_outputs(im);
    const bool *needed = needed_ops(im);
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
        if (position < im->source->ops.count && needed[position])
            import_op(im, &im->source->ops.items[position]);
    }
    builder_set_origin(im->b, (Origin){0});
    return_outputs(im, function, results);
}

Program *import_source(Arena *arena, const Source *source, const LoadOptions *options, Diag *diag) {
    Arena *scratch = source->arena;
    int errors = diag->count;
    Program *program = program_create(arena);
    program_use_ops(program, options->ops);
    Function *function = program_add_function(program, "run");
    Import im = {source, options, scratch, .diag = diag, .builder_diag = NEW(scratch, Diag)};
    im.b = builder_create(program, im.builder_diag);
    im.importers = index_by_type(scratch, source->format);
    im.problems_by_key = map_create(scratch);
    im.bindings = NEW_ARRAY(scratch, Binding, source->variables.count);

    builder_append_to(im.b, function_body(function));
    import_body(&im, function);
    import_drain_errors(&im, true);
    list_problems(&im);
    return diag->count == errors ? program : NULL;
}
