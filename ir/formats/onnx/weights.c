/* Stored tensors as weights or literals, and the state of random ops. */
#include <string.h>

#include "ir/formats/onnx/import.h"

/* ---- Weights ---- */

bool open_given_weights(Import *im) {
    const char *path = im->options->params;
    return !path || safetensors_read(im->model->keep, path, &im->given, im->model->diag);
}

/* A few integers are sizes or axes, and a scalar is a number in a formula unless it is learned. */
static bool initializer_is_weight(const Tensor *tensor, TorchRole role) {
    if (!dtype_is_float(tensor->dtype)) return tensor_count(tensor) > MAX_KNOWN;
    return role == TORCH_PARAMETER || (role != TORCH_LITERAL && tensor->shape.count > 0);
}

static bool is_from_pytorch(const Import *im) {
    return strcmp(im->model->proto->producer, "pytorch") == 0;
}

/* Some exporters keep every weight in a Constant. PyTorch keeps only masks and tables there. */
static bool constant_is_weight(const Node *n, const Tensor *tensor) {
    const Import *im = onnx_node(n)->import;
    bool has_own_weights = is_from_pytorch(im) && im->model->proto->graph->n_initializers;
    return dtype_is_float(tensor->dtype) && tensor_count(tensor) > 1 && !has_own_weights &&
           !onnx_node(n)->scope->call;
}

static Value *add_weight(Import *im, Origin origin, Tensor tensor) {
    Param *param = program_add_param(builder_program(im->b), origin.variable,
                                     tensor.data ? PARAM_CONSTANT : PARAM_BOUND, tensor);
    const Tensor *given =
        im->options->params ? safetensors_find(&im->given, param_name(param)) : NULL;
    if (given && !type_equal(tensor_type(given), tensor_type(&tensor)))
        return onnx_report(im, origin,
                           arena_printf(im->arena, "expected %s in %s, found %s",
                                        type_string(im->arena, tensor_type(&tensor)),
                                        im->options->params,
                                        type_string(im->arena, tensor_type(given))));
    if (given) param_set(param, PARAM_CONSTANT, given->data);
    if (param_tensor(param)->data && torch_role(im->roles, origin.variable) == TORCH_BUFFER)
        param_set(param, PARAM_FROZEN, param_tensor(param)->data);
    VEC_PUSH(im->arena, &im->weights, param);
    /* An origin of its own name would mark it as a literal. */
    builder_set_origin(im->b, (Origin){origin.op});
    return ir_param(im->b, param);
}

/* `holder` is the Constant node, if it is no initializer. */
static Value *new_value(Import *im, Origin origin, Stored stored, const Node *holder) {
    Decoded found = decode_tensor(im->model, stored);
    bool is_replaced = found.is_absent && (im->options->params || im->options->random_params);
    if (found.error && !is_replaced) return onnx_report(im, origin, found.error);
    TorchRole role = torch_role(im->roles, origin.variable);
    if (is_replaced || (holder ? constant_is_weight(holder, &found.tensor)
                               : initializer_is_weight(&found.tensor, role)))
        return add_weight(im, origin, found.tensor);
    builder_set_origin(im->b, origin);
    return ir_constant(im->b, found.tensor);
}

/* It is made once, in the function's body, where every block can see it. */
static Value *stored_value(Import *im, Origin origin, Stored stored, const Node *holder) {
    Value *value = map_find(im->tensors, &stored, sizeof stored);
    if (value) return value;
    Block *block = builder_block(im->b);
    Origin reader = builder_origin(im->b);
    builder_append_to(im->b, im->body);
    value = new_value(im, origin, stored, holder);
    builder_append_to(im->b, block);
    builder_set_origin(im->b, reader);
    *map_slot(im->tensors, &stored, sizeof stored) = value;
    return value;
}

Value *import_initializer(Import *im, const char *name, Stored stored) {
    return stored_value(im, (Origin){"initializer", name}, stored, NULL);
}

Value *import_constant(Node *n, Stored stored) {
    return stored_value(onnx_node(n)->import, onnx_node(n)->origin, stored, n);
}

Value *weight_copy(Node *n, Value *x) {
    const OnnxNode *node = onnx_node(n);
    Import *im = node->import;
    if (!is_from_pytorch(im) || im->depth > 0 || !value_op_if(x, "param")) return x;
    const Definition *source = map_get(node->scope->graph->definitions, node->proto->inputs[0]);
    if (!source || !is_stored(source->stored) || !dtype_is_float(value_dtype(x)) ||
        torch_role(im->roles, node->proto->inputs[0]) != TORCH_UNKNOWN)
        return x;
    return add_weight(im, node->origin, *param_tensor(op_param(value_op(x))));
}

/* What only gave an importer its numbers leaves ops behind, and would look like a weight. */
static void erase_unused(Block *block) {
    for (Op *op = op_previous(block_last(block)), *before = NULL; op; op = before) {
        before = op_previous(op);
        if (!op_is_used(op) && !op_is(op, "check")) op_erase(op);
    }
}

void settle_weights(Import *im) {
    Program *program = builder_program(im->b);
    erase_unused(im->body);
    program_remove_unused_params(program);
    for (int i = 0; im->options->params && i < im->weights.count; i++) {
        const char *name = param_name(im->weights.items[i]);
        if (!program_find_param(program, name) || safetensors_find(&im->given, name)) continue;
        diag_error(im->model->diag, "%s: holds no weight '%s'", im->options->params, name);
        return;
    }
}

/* ---- Random ops ---- */

static Value *read_random_state(Import *im) {
    Program *program = builder_program(im->b);
    int64_t start[] = {(int64_t)im->options->seed, 0};
    Tensor state = {I64, INTS(2), arena_copy(program_arena(program), start, sizeof start)};
    Block *block = builder_block(im->b);
    builder_append_to(im->b, im->body);
    Value *key = ir_param(im->b, program_add_param(program, RANDOM_STATE, PARAM_STATE, state));
    builder_append_to(im->b, block);
    return key;
}

Value *onnx_random_key(Node *n) {
    Import *im = onnx_node(n)->import;
    if (!im->key && program_find_param(builder_program(n->b), RANDOM_STATE))
        return node_refuse(n, "a weight has the name '" RANDOM_STATE "', which random ops need");
    if (!im->key) im->key = read_random_state(im);
    if (!im->round) return im->key;
    /* Each round of a loop has a seed of its own, far from those that users choose. */
    Value *spread = ir_constant(n->b, (Tensor){I64, INTS(2), (int64_t[]){0x1e3779b97f4a7c15, 0}});
    return ir_add(n->b, im->key, ir_mul(n->b, im->round, spread));
}

Attr onnx_stream(Node *n) {
    Import *im = onnx_node(n)->import;
    if (!arg_given(n, "seed")) return attr_int("stream", im->streams++);
    double seed = arg_float(n, "seed", 0);
    void **stream = map_slot(im->seeds, &seed, sizeof seed);
    if (!*stream) *stream = arena_copy(im->arena, &(int){im->streams++}, sizeof(int));
    return attr_int("stream", *(int *)*stream);
}

void store_random_state(Import *im) {
    if (!im->key || !value_first_use(im->key)) return;
    builder_set_origin(im->b, (Origin){"store", RANDOM_STATE});
    Value *one_step = ir_iota(im->b, DIMS(dim_of(2)), 0);
    ir_store(im->b, op_param(value_op(im->key)), ir_add(im->b, im->key, one_step));
}
