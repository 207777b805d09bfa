/* A node's inputs and attributes, as the arguments that its importer reads. */
#include <string.h>

#include "ir/formats/onnx/import.h"

enum { KIND_FLOAT = 1, KIND_INT, KIND_STRING, KIND_FLOATS = 6, KIND_INTS, KIND_STRINGS };

int onnx_opset(const Node *n) { return onnx_node(n)->opset; }
int onnx_output_count(const Node *n) { return (int)onnx_node(n)->proto->n_outputs; }

bool onnx_wants(const Node *n, int output) {
    return output < onnx_output_count(n) && *onnx_node(n)->proto->outputs[output];
}

/* ---- Inputs ---- */

static void add_input(Node *n, const char *name, Values values) {
    VEC_PUSH(n->arena, &n->arguments, (Argument){name, name, .values = values});
}

/* Those that are left out are skipped. An importer that cares looks at `inputs`. */
static void bind_rest(OnnxNode *n, const char *name, int first) {
    VEC(Value *) rest = {0};
    for (int i = first; i < n->inputs.count; i++)
        if (n->inputs.at[i]) VEC_PUSH(n->node.arena, &rest, n->inputs.at[i]);
    if (rest.count) add_input(&n->node, name, (Values){rest.items, rest.count});
}

static void bind_inputs(OnnxNode *n, const char *signature) {
    const char *at = strchr(signature, '(') ? strchr(signature, '(') + 1 : "x, y)";
    for (int i = 0; i < n->inputs.count; i++) {
        size_t length = strcspn(at, ".,)");
        const char *name = length ? arena_strndup(n->node.arena, at, length)
                                  : arena_printf(n->node.arena, "%d", i);
        if (at[length] == '.') {
            bind_rest(n, name, i);
            return;
        }
        if (n->inputs.at[i]) add_input(&n->node, name, (Values){&n->inputs.at[i], 1});
        at += length + strspn(at + length, ", ");
    }
}

/* ---- Attributes ---- */

static SourceAttr reals(Arena *arena, const char *name, const float *items, size_t count) {
    SourceAttr attr = source_numbers(arena, name, F64, count);
    for (size_t i = 0; i < count; i++) tensor_set_float(&attr.numbers, (int64_t)i, items[i]);
    return attr;
}

static SourceAttr integers(Arena *arena, const char *name, const int64_t *items, size_t count) {
    SourceAttr attr = source_numbers(arena, name, I64, count);
    for (size_t i = 0; i < count; i++) tensor_set_int(&attr.numbers, (int64_t)i, items[i]);
    return attr;
}

static const char *text_of(Arena *arena, ProtobufCBinaryData bytes) {
    return bytes.len ? arena_strndup(arena, (const char *)bytes.data, bytes.len) : "";
}

static SourceAttr texts(Arena *arena, const char *name, const Ox__Attr *proto) {
    const char **items = NEW_ARRAY(arena, const char *, proto->n_texts);
    for (size_t i = 0; i < proto->n_texts; i++) items[i] = text_of(arena, proto->texts[i]);
    return (SourceAttr){name, SOURCE_TEXTS, .texts = {items, (int)proto->n_texts}};
}

static SourceAttr whole_tensor(OnnxNode *n, const char *name, const Ox__Tensor *proto) {
    /* A Constant reads its tensor itself, as it may be a weight. */
    if (strcmp(n->origin.op, "Constant") == 0) return (SourceAttr){name};
    Decoded found = decode_tensor(n->import->model, (Stored){proto});
    if (!found.error) return (SourceAttr){name, SOURCE_NUMBERS, found.tensor};
    node_refuse(&n->node, "attribute %s: %s", name, found.error);
    return source_numbers(n->node.arena, name, F64, 1);
}

/* A writer may leave out a field that is zero or empty, or else the kind. */
static SourceAttr convert_attr(OnnxNode *n, const char *name, const Ox__Attr *proto) {
    Arena *arena = n->node.arena;
    if (proto->tensor) return whole_tensor(n, name, proto->tensor);
    int kind = proto->kind;
    if (kind ? kind == KIND_FLOAT : proto->has_real) return reals(arena, name, &proto->real, 1);
    if (kind ? kind == KIND_INT : proto->has_integer)
        return integers(arena, name, &proto->integer, 1);
    if (kind ? kind == KIND_STRING : proto->has_text)
        return (SourceAttr){name, SOURCE_TEXT, .text = text_of(arena, proto->text)};
    if (kind == KIND_FLOATS || proto->n_reals)
        return reals(arena, name, proto->reals, proto->n_reals);
    if (kind == KIND_INTS || proto->n_integers)
        return integers(arena, name, proto->integers, proto->n_integers);
    if (kind == KIND_STRINGS || proto->n_texts) return texts(arena, name, proto);
    return (SourceAttr){name};
}

const ScopedAttr *find_attr(ScopedAttrs attrs, const char *name) {
    for (int i = 0; i < attrs.count; i++)
        if (strcmp(attrs.items[i].name, name) == 0) return &attrs.items[i];
    return NULL;
}

/* One that refers to an attribute that the call leaves out is left out too. */
static void bind_attr(OnnxNode *node, const Ox__Attr *proto) {
    Node *n = &node->node;
    ScopedAttr scoped = {proto->name, proto, node->scope};
    if (*proto->reference) {
        const Call *call = node->scope->call;
        const ScopedAttr *given = call ? find_attr(call->attrs, proto->reference) : NULL;
        if (!call) node_refuse(n, "attribute %s is a reference outside a function", proto->name);
        if (!given) return;
        scoped = (ScopedAttr){proto->name, given->proto, given->scope};
    }
    VEC_PUSH(n->arena, &node->attrs, scoped);
    SourceAttr attr = convert_attr(node, scoped.name, scoped.proto);
    VEC_PUSH(n->arena, &n->arguments,
             (Argument){attr.name, attr.name, arena_copy(n->arena, &attr, sizeof attr)});
}

void onnx_bind(OnnxNode *n, const char *signature) {
    bind_inputs(n, signature);
    for (size_t i = 0; i < n->proto->n_attrs; i++) bind_attr(n, n->proto->attrs[i]);
}

/* ---- Graphs ---- */

Subgraph arg_graph(Node *n, const char *name) {
    const ScopedAttr *attr = arg_given(n, name) ? find_attr(onnx_node(n)->attrs, name) : NULL;
    const Graph *graph = attr && attr->proto->has_graph
                             ? attr_graph(onnx_node(n)->import->model, attr->proto)
                             : NULL;
    if (graph) return (Subgraph){graph, attr->scope};
    node_refuse(n, "expected a graph as its %s", name);
    return (Subgraph){0};
}

Values import_subgraph(Node *n, Subgraph subgraph, Values inputs) {
    Import *im = onnx_node(n)->import;
    const Call *call = subgraph.outer ? subgraph.outer->call : NULL;
    Scope *scope = scope_create(im, subgraph.graph, subgraph.outer, call);
    for (int i = 0; i < inputs.count; i++)
        scope_bind(im, scope, subgraph.graph->inputs.items[i], inputs.at[i]);
    return scope_import_within(n, scope, subgraph.graph->outputs);
}
