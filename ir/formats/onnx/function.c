/* Calls of a model's own functions, which are inlined. */
#include <string.h>

#include "ir/formats/onnx/import.h"

static bool takes_attr(const Ox__Function *function, const char *name) {
    for (size_t i = 0; i < function->n_attr_names; i++)
        if (strcmp(function->attr_names[i], name) == 0) return true;
    for (size_t i = 0; i < function->n_defaults; i++)
        if (strcmp(function->defaults[i]->name, name) == 0) return true;
    return false;
}

/* The defaults come last, where they are found only if the call has no such attribute. */
static ScopedAttrs call_attrs(Node *n, const Ox__Function *function) {
    ScopedAttrs given = onnx_node(n)->attrs, attrs = {0};
    for (int i = 0; i < given.count; i++) {
        if (!takes_attr(function, given.items[i].name))
            node_refuse(n, "the function has no attribute %s", given.items[i].name);
        VEC_PUSH(n->arena, &attrs, given.items[i]);
    }
    for (size_t i = 0; i < function->n_defaults; i++)
        VEC_PUSH(n->arena, &attrs,
                 (ScopedAttr){function->defaults[i]->name, function->defaults[i]});
    return attrs;
}

static bool is_recursive(const Call *call) {
    for (const Call *caller = call->caller; caller; caller = caller->caller)
        if (caller->function == call->function) return true;
    return false;
}

static Value *inline_call(Node *n, const Call *call, const Graph *graph) {
    const OnnxNode *node = onnx_node(n);
    Scope *scope = scope_create(node->import, graph, NULL, call);
    for (int i = 0; i < graph->inputs.count; i++)
        scope_bind(node->import, scope, graph->inputs.items[i],
                   i < node->inputs.count ? node->inputs.at[i] : NULL);
    Names wanted = {0};
    for (int i = 0; i < onnx_output_count(n); i++)
        if (onnx_wants(n, i)) VEC_PUSH(n->arena, &wanted, graph->outputs.items[i]);
    Values values = scope_import_within(n, scope, wanted);
    Value **results = NEW_ARRAY(n->arena, Value *, onnx_output_count(n));
    for (int i = 0, next = 0; i < onnx_output_count(n); i++)
        if (onnx_wants(n, i)) results[i] = values.at[next++];
    return node_results(n, (Values){results, onnx_output_count(n)});
}

Value *import_call(Node *n) {
    const OnnxNode *node = onnx_node(n);
    const Ox__Function *function = model_function(node->import->model, node->proto);
    Call call = {function, call_attrs(n, function), node->scope->call};
    node_skip(n);
    if (is_recursive(&call))
        return node_refuse(n, "unsupported recursion: the function calls itself");
    const Graph *graph = function_graph(node->import->model, function);
    if (!graph) return node_refuse(n, "the function is malformed");
    if (node->inputs.count > graph->inputs.count || onnx_output_count(n) > graph->outputs.count)
        return node_refuse(n, "expected at most %d inputs and %d outputs, found %d and %d",
                           graph->inputs.count, graph->outputs.count, node->inputs.count,
                           onnx_output_count(n));
    return inline_call(n, &call, graph);
}
