/* What each name of a graph stands for, and in which order its nodes can run. */
#include "ir/formats/onnx/model.h"
#include "ir/formats/protobuf.h"

static const Graph *nested_graph(Model *model, const Ox__Attr *attr, int depth);

static Graph *new_graph(Model *model) {
    Graph *graph = NEW(model->scratch, Graph);
    graph->definitions = map_create(model->scratch);
    return graph;
}

/* ---- Definitions ---- */

static bool define(Model *model, Graph *graph, const char *name, Definition definition) {
    Definition *known = map_get(graph->definitions, name);
    if (known && known->is_input && !is_stored(known->stored) && is_stored(definition.stored))
        known->stored = definition.stored;
    else if (known)
        return diag_error(model->diag, "'%s' is defined twice", name);
    else
        map_put(graph->definitions, name,
                arena_copy(model->scratch, &definition, sizeof definition));
    return true;
}

static bool add_input(Model *model, Graph *graph, const char *name) {
    if (!*name) return diag_error(model->diag, "input %d has no name", graph->inputs.count);
    VEC_PUSH(model->scratch, &graph->inputs, name);
    return define(model, graph, name, (Definition){-1, .is_input = true});
}

static bool add_initializer(Model *model, Graph *graph, Stored stored) {
    const Ox__Tensor *named = stored.dense ? stored.dense : stored.sparse->values;
    if (!named || !*named->name) return diag_error(model->diag, "an initializer has no name");
    return define(model, graph, named->name, (Definition){-1, .stored = stored});
}

static bool add_node(Model *model, Graph *graph, const Ox__Node *proto, int depth) {
    GraphNode node = {proto};
    for (size_t i = 0; i < proto->n_inputs; i++)
        if (*proto->inputs[i]) VEC_PUSH(model->scratch, &node.reads, proto->inputs[i]);
    for (size_t i = 0; i < proto->n_attrs; i++) {
        if (!proto->attrs[i]->has_graph) continue;
        const Graph *inner = nested_graph(model, proto->attrs[i], depth + 1);
        if (!inner) return false;
        for (int k = 0; k < inner->captures.count; k++)
            VEC_PUSH(model->scratch, &node.reads, inner->captures.items[k]);
    }
    bool ok = true;
    for (size_t i = 0; i < proto->n_outputs; i++)
        if (*proto->outputs[i])
            ok &= define(model, graph, proto->outputs[i], (Definition){graph->nodes.count});
    VEC_PUSH(model->scratch, &graph->nodes, node);
    return ok;
}

static void capture_undefined(Model *model, Graph *graph, Map *seen, Names names) {
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        if (map_get(graph->definitions, name) || map_get(seen, name)) continue;
        map_put(seen, name, graph);
        VEC_PUSH(model->scratch, &graph->captures, name);
    }
}

/* ---- Order ---- */

static int producer(const Graph *graph, const char *name) {
    const Definition *definition = map_get(graph->definitions, name);
    return definition ? definition->node : -1;
}

/* A file should list its nodes in order, and then they keep it; but not every exporter does. */
static bool sort_nodes(Model *model, Graph *graph) {
    enum { UNSEEN, OPEN, PLACED };
    int count = graph->nodes.count, depth = 0;
    char *states = NEW_ARRAY(model->scratch, char, count);
    int *path = NEW_ARRAY(model->scratch, int, count);
    int *reads_done = NEW_ARRAY(model->scratch, int, count);
    for (int root = 0; root < count; root++) {
        if (states[root] == UNSEEN) path[depth++] = root;
        while (depth > 0) {
            int node = path[depth - 1];
            Names reads = graph->nodes.items[node].reads;
            states[node] = reads_done[node] < reads.count ? OPEN : PLACED;
            if (states[node] == PLACED) {
                VEC_PUSH(model->scratch, &graph->order, path[--depth]);
                continue;
            }
            const char *name = reads.items[reads_done[node]++];
            int before = producer(graph, name);
            if (before >= 0 && states[before] == OPEN)
                return diag_error(model->diag, "the graph has a cycle: '%s' depends on itself",
                                  name);
            if (before >= 0 && states[before] == UNSEEN) path[depth++] = before;
        }
    }
    return true;
}

static void mark_producers(const Graph *graph, Names names, bool *needed) {
    for (int i = 0; i < names.count; i++) {
        int node = producer(graph, names.items[i]);
        if (node >= 0) needed[node] = true;
    }
}

const bool *needed_nodes(Arena *arena, const Graph *graph, Names names) {
    bool *needed = NEW_ARRAY(arena, bool, graph->nodes.count);
    mark_producers(graph, names, needed);
    for (int i = graph->order.count - 1; i >= 0; i--) {
        int node = graph->order.items[i];
        if (needed[node]) mark_producers(graph, graph->nodes.items[node].reads, needed);
    }
    return needed;
}

/* ---- Whole graphs ---- */

static bool add_nodes(Model *model, Graph *graph, Ox__Node *const *nodes, size_t count, int depth) {
    bool ok = true;
    for (size_t i = 0; i < count; i++) ok &= add_node(model, graph, nodes[i], depth);
    Map *seen = map_create(model->scratch);
    for (int i = 0; i < graph->nodes.count; i++)
        capture_undefined(model, graph, seen, graph->nodes.items[i].reads);
    capture_undefined(model, graph, seen, graph->outputs);
    return ok && sort_nodes(model, graph);
}

static Graph *build_graph(Model *model, const Ox__Graph *proto, int depth) {
    Graph *graph = new_graph(model);
    graph->proto = proto;
    bool ok = true;
    for (size_t i = 0; i < proto->n_inputs; i++)
        ok &= add_input(model, graph, proto->inputs[i]->name);
    for (size_t i = 0; i < proto->n_initializers; i++)
        ok &= add_initializer(model, graph, (Stored){.dense = proto->initializers[i]});
    for (size_t i = 0; i < proto->n_sparse_initializers; i++)
        ok &= add_initializer(model, graph, (Stored){.sparse = proto->sparse_initializers[i]});
    for (size_t i = 0; i < proto->n_outputs; i++)
        VEC_PUSH(model->scratch, &graph->outputs, proto->outputs[i]->name);
    return add_nodes(model, graph, proto->nodes, proto->n_nodes, depth) && ok ? graph : NULL;
}

static void **graph_slot(Model *model, const void *holder) {
    return map_slot(model->graphs, (const void *)&holder, sizeof holder);
}

static const Graph *nested_graph(Model *model, const Ox__Attr *attr, int depth) {
    Graph *graph = *graph_slot(model, attr);
    if (graph) return graph;
    if (depth > MAX_NESTING) {
        diag_error(model->diag, "its graphs are nested more than %d deep", MAX_NESTING);
        return NULL;
    }
    Bytes message = {attr->graph.data, attr->graph.len};
    if (!protobuf_check_size(&ox__graph__descriptor, message, model->diag)) return NULL;
    const Ox__Graph *proto = protobuf_unpack(model->keep, &ox__graph__descriptor, message);
    if (!proto) diag_error(model->diag, "the graph in an attribute %s is damaged", attr->name);
    graph = proto ? build_graph(model, proto, depth) : NULL;
    *graph_slot(model, attr) = graph;
    return graph;
}

const Graph *attr_graph(Model *model, const Ox__Attr *attr) { return nested_graph(model, attr, 0); }

/* For a graph that has nothing around it. */
static bool check_closed(Model *model, const Graph *graph, const char *what) {
    for (int i = 0; i < graph->captures.count; i++)
        diag_error(model->diag, "%s reads '%s', which no input, initializer or node defines", what,
                   graph->captures.items[i]);
    return graph->captures.count == 0;
}

const Graph *main_graph(Model *model) {
    const Graph *graph = build_graph(model, model->proto->graph, 0);
    return graph && check_closed(model, graph, "the graph") ? graph : NULL;
}

const Graph *function_graph(Model *model, const Ox__Function *function) {
    Graph *graph = *graph_slot(model, function);
    if (graph) return graph;
    graph = new_graph(model);
    bool ok = true;
    for (size_t i = 0; i < function->n_inputs; i++)
        ok &= add_input(model, graph, function->inputs[i]);
    for (size_t i = 0; i < function->n_outputs; i++)
        VEC_PUSH(model->scratch, &graph->outputs, function->outputs[i]);
    if (!ok || !add_nodes(model, graph, function->nodes, function->n_nodes, 0) ||
        !check_closed(model, graph, arena_printf(model->scratch, "function '%s'", function->name)))
        return NULL;
    *graph_slot(model, function) = graph;
    return graph;
}
