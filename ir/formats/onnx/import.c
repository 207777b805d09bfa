/* From nodes to the IR. A node that fails gives poison, and what follows from that is not listed.
 */
#include "ir/formats/onnx/import.h"

#include <string.h>

#include "ir/formats/limits.h"
#include "ir/formats/onnx/ops/tables.h"

/* ---- Importers ---- */

typedef struct Row {
    const OnnxImporter *importer;
    const struct Row *next;
} Row;

Map *onnx_importers_by_type(Arena *arena) {
    Map *map = map_create(arena);
    for (int i = 0; onnx_importer_table(i); i++) {
        for (const OnnxImporter *importer = onnx_importer_table(i); importer->import; importer++) {
            void **slot = map_slot(map, importer->signature, strcspn(importer->signature, "("));
            Row row = {importer, *slot};
            *slot = arena_copy(arena, &row, sizeof row);
        }
    }
    return map;
}

static const OnnxImporter *row_for_opset(const Row *row, int opset) {
    const OnnxImporter *best = NULL;
    for (; row; row = row->next)
        if (row->importer->since <= opset && (!best || row->importer->since > best->since))
            best = row->importer;
    return best;
}

static const char *unsupported(const char *type) {
    static const struct {
        const char *part, *message;
    } kinds[] = {
        {"Sequence", "unsupported op on sequence values; pgc has only tensors"},
        {"Optional", "unsupported op on optional values; pgc has only tensors"},
        {"ZipMap", "unsupported op on map values; pgc has only tensors"},
        {"String", "unsupported op on string values"},
    };
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(type, kinds[i].part)) return kinds[i].message;
    return "unsupported op; a plugin can define it (--load-pass-plugin)";
}

static const OnnxImporter *find_importer(OnnxNode *n) {
    static const OnnxImporter by_plugin = {"(inputs...)", 1, import_by_plugin};
    static const OnnxImporter call = {"(inputs...)", 1, import_call};
    Import *im = n->import;
    if (plugin_importer(im, n->proto)) return &by_plugin;
    if (model_function(im->model, n->proto)) return &call;
    const Row *rows = map_get(im->importers, n->origin.op);
    const OnnxImporter *importer = row_for_opset(rows, n->opset);
    if (!rows)
        onnx_report(im, n->origin, unsupported(n->proto->type));
    else if (!n->opset)
        onnx_report(im, n->origin, "the model imports no opset of its domain");
    else if (!importer)
        onnx_report(im, n->origin, arena_printf(im->arena, "opset %d has no such op", n->opset));
    return importer;
}

Value *onnx_report(Import *im, Origin origin, const char *message) {
    problems_add(&im->problems, origin, message);
    return ir_poison(im->b);
}

/* ---- Names ---- */

typedef struct Binding {
    Value *value;
    const char *omitted_by; /* the node that writes it, if its importer gives no such result */
} Binding;

Scope *scope_create(Import *im, const Graph *graph, Scope *outer, const Call *call) {
    Scope scope = {graph, outer, call, map_create(im->arena)};
    return arena_copy(im->arena, &scope, sizeof scope);
}

static void bind(Import *im, Scope *scope, const char *name, Binding binding) {
    map_put(scope->bindings, name, arena_copy(im->arena, &binding, sizeof binding));
}

void scope_bind(Import *im, Scope *scope, const char *name, Value *value) {
    bind(im, scope, name, (Binding){value});
}

static Value *read_name(Import *im, const Scope *scope, const char *name) {
    for (; scope; scope = scope->outer) {
        const Binding *binding = map_get(scope->bindings, name);
        const Definition *definition = map_get(scope->graph->definitions, name);
        if (binding && binding->omitted_by)
            return onnx_report(im, (Origin){binding->omitted_by, name}, "unsupported output");
        if (binding) return binding->value;
        if (definition && is_stored(definition->stored))
            return import_initializer(im, name, definition->stored);
    }
    return onnx_report(im, (Origin){"value", name}, "nothing defines it where it is read");
}

/* ---- Nodes ---- */

static Values read_inputs(OnnxNode *n) {
    Value **inputs = NEW_ARRAY(n->node.arena, Value *, n->proto->n_inputs);
    for (size_t i = 0; i < n->proto->n_inputs; i++) {
        const char *name = n->proto->inputs[i];
        inputs[i] = *name ? read_name(n->import, n->scope, name) : NULL;
        n->node.has_poison |= inputs[i] && value_is_poison(inputs[i]);
    }
    return (Values){inputs, (int)n->proto->n_inputs};
}

/* True if it gave results. */
static bool run_importer(OnnxNode *node, const OnnxImporter *importer) {
    Import *im = node->import;
    Node *n = &node->node;
    n->op = importer->op;
    onnx_bind(node, importer->signature);
    builder_set_origin(im->b, node->origin);
    Value *first = importer->import(n);
    if (!n->results.count) node_results(n, VALUES(first));

    bool failed = problems_drain(&im->problems, !n->has_poison && n->errors.count == 0);
    for (int i = 0; i < n->arguments.count; i++) {
        const Argument *argument = &n->arguments.items[i];
        if (!argument->is_read) node_refuse_argument(n, argument);
    }
    for (int i = 0; i < n->errors.count; i++) onnx_report(im, node->origin, n->errors.items[i]);
    return !failed && !n->has_poison && n->errors.count == 0;
}

static void import_node(Import *im, Scope *scope, const Ox__Node *proto) {
    OnnxNode n = {{im->b, im->arena, .element_type = onnx_element_type}, im, proto, scope};
    n.origin.op = qualified_type(im->arena, proto);
    for (size_t i = proto->n_outputs; i-- > 0;)
        if (*proto->outputs[i]) n.origin.variable = proto->outputs[i];
    n.opset = model_opset(im->model, scope->call ? scope->call->function : NULL, proto->domain);
    n.inputs = read_inputs(&n);
    const OnnxImporter *importer = find_importer(&n);
    bool ok = importer && run_importer(&n, importer);

    for (int i = 0; i < (int)proto->n_outputs; i++) {
        if (!*proto->outputs[i]) continue;
        Value *result = i < n.node.results.count ? n.node.results.at[i] : NULL;
        Binding binding = {ir_poison(im->b)};
        if (ok) binding = result ? (Binding){folded(im->b, result)} : (Binding){NULL, n.origin.op};
        bind(im, scope, proto->outputs[i], binding);
    }
}

static Values poisons(Import *im, int count) {
    Value **values = NEW_ARRAY(im->arena, Value *, count);
    for (int i = 0; i < count; i++) values[i] = ir_poison(im->b);
    return (Values){values, count};
}

Values scope_import(Import *im, Scope *scope, Names names) {
    const Graph *graph = scope->graph;
    const bool *needed = needed_nodes(im->arena, graph, names);
    for (int i = 0; i < graph->order.count; i++) {
        int node = graph->order.items[i];
        if (needed[node]) import_node(im, scope, graph->nodes.items[node].proto);
    }
    Value **values = NEW_ARRAY(im->arena, Value *, names.count);
    for (int i = 0; i < names.count; i++) {
        values[i] = read_name(im, scope, names.items[i]);
        if (!values[i])
            values[i] = onnx_report(im, (Origin){"output", names.items[i]},
                                    "it is an input that the call leaves out");
    }
    return (Values){values, names.count};
}

Values scope_import_within(Node *n, Scope *scope, Names names) {
    Import *im = onnx_node(n)->import;
    /* Calls and loops inside each other multiply the nodes that the file has. */
    if (im->node_count <= MAX_SOURCE_OPS) im->node_count += 1 + scope->graph->nodes.count;
    if (im->depth >= MAX_NESTING)
        node_refuse(n, "its graphs and calls are nested more than %d deep", MAX_NESTING);
    else if (im->node_count > MAX_SOURCE_OPS)
        node_refuse(n, "its graphs and calls come to more than %d nodes", MAX_SOURCE_OPS);
    if (im->depth >= MAX_NESTING || im->node_count > MAX_SOURCE_OPS)
        return poisons(im, names.count);

    problems_drain(&im->problems, !n->has_poison && n->errors.count == 0);
    im->depth++;
    Values values = scope_import(im, scope, names);
    im->depth--;
    builder_set_origin(im->b, onnx_node(n)->origin);
    return values;
}
