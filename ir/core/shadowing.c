#include "ir/core/shadowing.h"

#include <string.h>

#include "ir/core/internal.h"

#define BUILT_IN_PREFIX "pgc_"

/* The ops of the ABI's first release, which no plugin can have defined. This list never grows. */
static const char reserved_ops[] =
    " abs adaptive_avg_pool adaptive_max_pool add and arg_max arg_min avg_pool batch_norm "
    "bind_size broadcast cast ceil check clip concat constant conv conv_transpose cos dequantize "
    "dims div elu embedding eq erf exp expect find_true floor floor_div fused gather gelu "
    "hard_sigmoid hard_swish if iota layer_norm le leaky_relu log log_softmax lt matmul "
    "matrix_nms max min mish mod mul multiclass_nms ne neg nms not or pad param pow prelu "
    "quantize reciprocal reduce_max reduce_mean reduce_min reduce_prod reduce_sum relu rem "
    "reshape resize_cubic resize_linear resize_nearest return roi_align round round_away rsqrt "
    "sample_linear sample_nearest scan scatter select sigmoid sign silu sin slice softmax "
    "softplus softsign sqrt square sub swish tanh top_k transpose unpack while window_max "
    "window_sum xor ";

bool op_name_is_reserved(const char *name) {
    size_t length = strlen(name);
    for (const char *at = strstr(reserved_ops + 1, name); length && at; at = strstr(at + 1, name))
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

static bool is_shadowed(const OpSet *set, const char *name) {
    return op_set_find_added(set, name) && opdef_find(name);
}

const char *op_set_inner_name(const OpSet *set, const char *name) {
    const OpDef *added = op_set_find_added(set, name);
    if (added) return added->name;
    size_t length = strlen(BUILT_IN_PREFIX);
    bool is_prefixed = !strncmp(name, BUILT_IN_PREFIX, length) && opdef_find(name + length);
    return is_prefixed ? name + length : name;
}

const OpDef *outer_op_set_find(const OpSet *set, const char *name) {
    return op_set_find(set, op_set_inner_name(set, name));
}

const char *outer_op_name(const Op *op) {
    const Program *program = op->parent ? op->parent->function->program : NULL;
    const char *name = op->def->name, *suffix = strstr(name, SHADOW_SUFFIX);
    if (!program) return name;
    if (is_shadowed(program->ops, name))
        return arena_printf(program->arena, BUILT_IN_PREFIX "%s", name);
    const char *stem = suffix ? arena_strndup(program->arena, name, (size_t)(suffix - name)) : name;
    return suffix && op_set_find_added(program->ops, stem) == op->def ? stem : name;
}

bool outer_op_is(const Op *op, const char *name) {
    if (op && op->parent) name = op_set_inner_name(op->parent->function->program->ops, name);
    return op_is(op, name);
}

Op *outer_value_op_if(const Value *value, const char *name) {
    return outer_op_is(value->op, name) ? value->op : NULL;
}

Op *outer_ir_create(Builder *b, const char *name, Values operands, Attrs attrs, Block *body) {
    return ir_create(b, op_set_inner_name(b->program->ops, name), operands, attrs, body);
}

Value *outer_ir_op(Builder *b, const char *name, Values operands, Attrs attrs) {
    return ir_op(b, op_set_inner_name(b->program->ops, name), operands, attrs);
}

Value *outer_ir_unary(Builder *b, const char *name, Value *x) {
    return outer_ir_op(b, name, VALUES(x), NO_ATTRS);
}

Value *outer_ir_binary(Builder *b, const char *name, Value *x, Value *y) {
    return outer_ir_op(b, name, VALUES(x, y), NO_ATTRS);
}
