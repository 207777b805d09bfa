#include "ir/formats/onnx/model.h"

#include <string.h>

#include "ir/formats/limits.h"
#include "ir/formats/onnx/node.h"
#include "ir/formats/protobuf.h"

/* ---- Types ---- */

#define LACKED DTYPE_COUNT

/* By code. */
static const ElementType elements[] = {
    {NULL, LACKED},
    {"float", F32},
    {"uint8", U8},
    {"int8", I8},
    {"uint16", LACKED},
    {"int16", I16},
    {"int32", I32},
    {"int64", I64},
    {"string", LACKED},
    {"bool", BOOL},
    {"float16", F16},
    {"double", F64},
    {"uint32", LACKED},
    {"uint64", LACKED},
    {"complex64", LACKED},
    {"complex128", LACKED},
    {"bfloat16", BF16},
    {"float8e4m3fn", LACKED},
    {"float8e4m3fnuz", LACKED},
    {"float8e5m2", LACKED},
    {"float8e5m2fnuz", LACKED},
    {"uint4", LACKED},
    {"int4", LACKED},
    {"float4e2m1", LACKED},
    {"float8e8m0", LACKED},
    {"uint2", LACKED},
    {"int2", LACKED},
    {"float6e2m3", LACKED},
    {"float6e3m2", LACKED},
};

ElementType onnx_element_type(int64_t code) {
    return elements[code > 0 && code < COUNT_OF(elements) ? code : 0];
}

const char *element_refusal(Arena *arena, int64_t code) {
    ElementType element = onnx_element_type(code);
    if (element.dtype != LACKED) return NULL;
    if (element.name) return arena_printf(arena, "unsupported element type %s", element.name);
    return arena_printf(arena, "unsupported element type %lld", (long long)code);
}

static const char *kind_of_value(const Ox__Type *type) {
    if (type->has_sequence) return "a sequence";
    if (type->has_map) return "a map";
    if (type->has_maybe) return "an optional value";
    if (type->has_sparse) return "a sparse tensor";
    return type->has_opaque ? "an opaque value" : "no type";
}

const char *type_refusal(Arena *arena, const Ox__Type *type) {
    if (type && type->tensor) return element_refusal(arena, type->tensor->element);
    return arena_printf(arena, "unsupported value: expected a tensor, found %s",
                        type ? kind_of_value(type) : "no type");
}

/* ---- Domains and functions ---- */

const char *onnx_domain(const char *name) { return strcmp(name, "ai.onnx") == 0 ? "" : name; }

const char *qualified_type(Arena *arena, const Ox__Node *node) {
    const char *domain = onnx_domain(node->domain);
    return *domain ? arena_printf(arena, "%s:%s", domain, node->type) : node->type;
}

static void **function_slot(const Model *model, const char *domain, const char *name,
                            const char *overload) {
    domain = onnx_domain(domain);
    const char *key = arena_printf(model->scratch, "%zu %zu %s%s%s", strlen(domain), strlen(name),
                                   domain, name, overload);
    return map_slot(model->functions, key, strlen(key));
}

const Ox__Function *model_function(const Model *model, const Ox__Node *node) {
    if (model->proto->n_functions == 0) return NULL;
    return *function_slot(model, node->domain, node->type, node->overload);
}

static const Ox__Opset *find_opset(Ox__Opset *const *opsets, size_t count, const char *domain) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(onnx_domain(opsets[i]->domain), domain) == 0) return opsets[i];
    return NULL;
}

int model_opset(const Model *model, const Ox__Function *function, const char *domain) {
    domain = onnx_domain(domain);
    const Ox__Opset *opset =
        function ? find_opset(function->opsets, function->n_opsets, domain) : NULL;
    if (!opset) opset = find_opset(model->proto->opsets, model->proto->n_opsets, domain);
    return opset && opset->version > 0 && opset->version <= INT32_MAX ? (int)opset->version : 0;
}

/* ---- The file ---- */

static bool check_opset(const Model *model, Ox__Opset *const *opsets, size_t count) {
    const Ox__Opset *opset = find_opset(opsets, count, "");
    if (!opset || (opset->version >= OLDEST_OPSET && opset->version <= NEWEST_OPSET)) return true;
    return diag_error(model->diag,
                      "unsupported opset: expected one from %d to %d, found %lld; export the model "
                      "again, or convert it with onnx.version_converter",
                      OLDEST_OPSET, NEWEST_OPSET, (long long)opset->version);
}

static bool add_function(Model *model, Ox__Function *function) {
    void **slot = function_slot(model, function->domain, function->name, function->overload);
    if (*slot) return diag_error(model->diag, "function '%s' is defined twice", function->name);
    *slot = function;
    return check_opset(model, function->opsets, function->n_opsets) ||
           diag_context(model->diag, "function '%s'", function->name);
}

bool model_unpack(Model *model, Bytes file) {
    if (!protobuf_check_size(&ox__model__descriptor, file, model->diag)) return false;
    const Ox__Model *proto = protobuf_unpack(model->keep, &ox__model__descriptor, file);
    if (!proto || !proto->graph || !proto->n_opsets)
        return diag_error(model->diag,
                          "expected an ONNX model, found %zu bytes that %s: the file is truncated "
                          "or damaged",
                          file.size, proto ? "lack a graph or an opset" : "do not parse as one");
    if (!check_limit(proto->graph->n_nodes, MAX_SOURCE_OPS, "ops", model->diag)) return false;
    model->proto = proto;
    model->functions = map_create(model->scratch);
    model->graphs = map_create(model->scratch);
    model->files = map_create(model->scratch);
    bool ok = check_opset(model, proto->opsets, proto->n_opsets);
    for (size_t i = 0; ok && i < proto->n_functions; i++)
        ok = add_function(model, proto->functions[i]);
    return ok;
}
