/* Weights as params, and the state of a training program: what is read, and what is stored. */
#include <string.h>

#include "ir/formats/inputs.h"
#include "ir/formats/paddle/import.h"

static const char *name_as_param(const Source *source, const Variable *weight) {
    return weight == source->learning_rate ? LEARNING_RATE : weight->name;
}

static bool awaits_startup(const Variable *weight) { return weight->is_started && !weight->data; }

static ParamKind kind_of(const Variable *weight) {
    if (weight->is_mutable || awaits_startup(weight))
        return weight->is_trainable ? PARAM_TRAINABLE : PARAM_STATE;
    return weight->data ? PARAM_CONSTANT : PARAM_BOUND;
}

static Value *report_absence(Import *im, const Variable *weight) {
    if (!im->lacks_weight) diag_error(im->diag, "%s", weight->absence);
    im->lacks_weight = true;
    im->problems.count++;
    return ir_poison(im->b);
}

Value *read_weight(Import *im, const Variable *weight) {
    Program *program = builder_program(im->b);
    if (!import_check_type(im, weight)) return ir_poison(im->b);
    if (weight->absence) return report_absence(im, weight);
    Tensor tensor = {weight->element->dtype, weight->shape, (void *)weight->data};
    if (tensor_count(&tensor) < 0 ||
        (awaits_startup(weight) && !tensor_allocate(program_arena(program), &tensor)))
        return import_report(im, arena_printf(im->arena, "weight '%s' has the impossible shape %s",
                                              weight->name,
                                              declared_shape_string(im->arena, weight->shape)));
    if (awaits_startup(weight)) memset(tensor.data, 0, tensor_bytes(&tensor));
    if (im->is_startup)
        return import_report(
            im, arena_printf(im->arena, "reads '%s' before the start-up program gives it a value",
                             weight->name));
    const char *name = name_as_param(im->source, weight);
    /* No op has written it. An origin of its own name would mark it as a literal. */
    Origin reader = builder_origin(im->b);
    builder_set_origin(im->b, (Origin){reader.op});
    Value *value = ir_param(im->b, program_add_param(program, name, kind_of(weight), tensor));
    builder_set_origin(im->b, reader);
    return value;
}

const Param *started_param(const Import *im, const Source *main, const Variable *variable) {
    const Variable *weight = variable->depth ? NULL : map_get(main->by_name, variable->name);
    if (!weight || !awaits_startup(weight)) return NULL;
    return program_find_param(builder_program(im->b), name_as_param(main, weight));
}

void store_variable(Import *im, const Param *param, const Variable *variable) {
    im->origin = (Origin){"store", variable->name};
    builder_set_origin(im->b, im->origin);
    Value *value = import_read(im, variable);
    if (value_op_if(value, "param") && op_param(value_op(value)) == param) return;
    Dims shape = dims_of(param_tensor(param)->shape);
    if (shape.count + value_rank(value) == 1) value = ir_reshape(im->b, value, shape);
    ir_store(im->b, param, value);
}

void store_state(Import *im) {
    Builder *b = im->b;
    for (int i = 0; i < im->source->variables.count; i++) {
        const Variable *weight = im->source->variables.items[i];
        if (!weight->is_mutable || !im->bindings[i].is_state) continue;
        const Param *param =
            program_find_param(builder_program(b), name_as_param(im->source, weight));
        if (param) store_variable(im, param, weight);
    }
    if (!im->key) return;
    builder_set_origin(b, (Origin){"store", RANDOM_STATE});
    Value *one_step = ir_iota(b, DIMS(dim_of(2)), 0);
    ir_store(b, op_param(value_op(im->key)), ir_add(b, im->key, one_step));
}

/* ---- For importers ---- */

bool node_may_train(const Node *n) {
    return paddle_node(n)->import->source->trains || paddle_node(n)->import->is_startup;
}

static const Param *random_state(Import *im) {
    Program *program = builder_program(im->b);
    const Param *param = program_find_param(program, RANDOM_STATE);
    if (param) return param;
    const int64_t fresh[] = {(int64_t)im->options->seed, 0};
    const void *given = im->source->random_state;
    void *data = arena_copy(program_arena(program), given ? given : fresh, sizeof fresh);
    return program_add_param(program, RANDOM_STATE, PARAM_STATE, (Tensor){I64, INTS(2), data});
}

Value *node_random_key(Node *n) {
    Import *im = paddle_node(n)->import;
    const Variable *namesake = map_get(im->source->by_name, RANDOM_STATE);
    if (!node_may_train(n))
        return node_refuse(n, "unsupported random op in a program without gradient ops");
    /* In a loop it would draw the same numbers in each round. */
    if (im->depth > 0) return node_refuse(n, "unsupported random op inside control flow");
    if (namesake && namesake->is_weight)
        return node_refuse(n, "a weight has the name '" RANDOM_STATE "', which random ops need");
    if (!im->key) im->key = ir_param(n->b, random_state(im));
    return im->key;
}

Attr node_stream(Node *n) { return attr_int("stream", paddle_node(n)->import->streams++); }
