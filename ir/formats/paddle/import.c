/* From source ops to the IR. An op that fails gives poison and the import goes on, so that one
 * run lists every problem; what merely follows from poison is not listed. */
#include "ir/formats/paddle/import.h"

#include <string.h>

#include "ir/formats/paddle/ops/array.h"
#include "ir/formats/paddle/paddle.h"
#include "ir/formats/paddle/training.h"

static const Importer *const families[] = {
    activation_importers, arithmetic_importers, creation_importers,  grid_importers,
    special_importers,    index_importers,      layer_importers,     reduction_importers,
    resize_importers,     shape_importers,      window_importers,    quantize_importers,
    sampling_importers,   scatter_importers,    array_importers,     recurrent_importers,
    set_value_importers,  box_importers,        detection_importers, prior_importers,
    sorting_importers,    loss_importers,       optimizer_importers, random_importers,
    collective_importers,
};

const Importer *importer_table(int index) {
    return index < COUNT_OF(families) ? families[index] : NULL;
}

static const char *signature_of(const Importer *importer, Format format) {
    return format == FORMAT_PIR ? importer->pir : importer->legacy;
}

Map *importers_by_type(Arena *arena, Format format) {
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

bool paddle_reserves(const char *type) {
    bool found = flow_importer(FORMAT_LEGACY, type) || flow_importer(FORMAT_PIR, type);
    return found || !strcmp(type, "feed") || !strcmp(type, "fetch") || !strcmp(type, "data");
}

Value *import_report(Import *im, const char *message) {
    problems_add(&im->problems, im->origin, message);
    return ir_poison(im->b);
}

/* ---- Variables ---- */

bool import_check_type(Import *im, const Variable *variable) {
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
    if (is_state && !variable->is_mutable && value != binding->value && !value_is_poison(value))
        import_report(im, "it updates a weight, which only a training program may do");
    binding->value = with_declared_rank(im, variable, value);
}

/* ---- Ops ---- */

static Values *read_operands(Import *im, const SourceOp *op, bool *has_poison) {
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
    Values *operands = read_operands(im, op, &n->has_poison);
    if (op->wanted.count) trace_begin(im, op, operands);
    node_bind(n, op, signature_of(importer, paddle_node(n)->format), operands);
    if (paddle_node(n)->outputs.count) im->origin.variable = paddle_node(n)->outputs.items[0]->name;
    builder_set_origin(im->b, im->origin);

    Value *first = importer->import(n);
    if (!n->results.count)
        n->results = (Values){arena_copy(n->arena, (void *)&first, sizeof(Value *)), 1};
    if (n->results.count > paddle_node(n)->outputs.count && diag_ok(im->problems.of_builder))
        node_error(n, "expected variables for %d results, found %d", n->results.count,
                   paddle_node(n)->outputs.count);
    bool failed = problems_drain(&im->problems, !n->has_poison && n->errors.count == 0);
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

/* `pow_` is `pow`, and the parser has said where its result goes. The exceptions take another
 * operand, or keep the element type that they find. */
static const Importer *importer_of_type(const Import *im, const char *type) {
    const Importer *importer = map_get(im->importers, type);
    size_t length = strlen(type);
    if (importer || im->source->format != FORMAT_PIR || !length || type[length - 1] != '_')
        return importer;
    bool differs = strstr(type, "full") || strstr(type, "equal") || strstr(type, "_than") ||
                   strstr(type, "logical");
    return differs ? NULL : map_find(im->importers, type, length - 1);
}

static const Importer *find_importer(Import *im, const SourceOp *op) {
    static const Importer custom = {import_custom, NULL, "()", "()"};
    if (op->blocks.count) {
        import_report(im, "unsupported control flow");
        return NULL;
    }
    if (custom_importer(im->options->ops, op)) return &custom;
    const Importer *importer = importer_of_type(im, op->type);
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

static ElementType element_type(int64_t code) {
    const Element *element = element_with_code(code);
    return element ? (ElementType){element->name, element->dtype}
                   : (ElementType){NULL, DTYPE_COUNT};
}

void import_op(Import *im, const SourceOp *op) {
    Variables written = slot_variables(im->arena, op->outputs);
    im->origin = (Origin){op->type, main_result(op)};
    builder_set_origin(im->b, im->origin);

    const FlowImporter *flow = flow_importer(im->source->format, op->type);
    if (flow) {
        if (op->wanted.count)
            trace_flow(im, flow, op);
        else
            flow->import(im, op);
        return;
    }
    if (forward_type(im->arena, op->type) && !custom_importer(im->options->ops, op)) {
        import_gradient(im, op);
        return;
    }
    const Importer *importer = find_importer(im, op);
    PaddleNode n = {{im->b, im->arena, importer ? importer->op : NULL, element_type},
                    im->source->format,
                    .import = im};
    bool ok = importer && run_importer(im, importer, op, &n.node);

    /* A weight keeps its value: batch_norm names its statistics as results, and leaves them. */
    for (int i = 0; i < written.count; i++) {
        if (written.items[i]->is_weight && im->bindings[written.items[i]->id].is_state) continue;
        Binding *binding = &im->bindings[written.items[i]->id];
        *binding = (Binding){ok ? NULL : ir_poison(im->b), op->type};
    }
    for (int i = 0; ok && i < n.node.results.count; i++)
        import_write(im, n.outputs.items[i], n.node.results.at[i]);
    if (ok && op->wanted.count) trace_end(im, op);
    if (ok && n.row_counts && im->depth == 0)
        VEC_PUSH(im->arena, &im->lod_results,
                 (LodResult){value_dim(n.node.results.at[0], 0), n.row_counts});
}
