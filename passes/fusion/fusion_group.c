/* Turns every primitive op into part of a kernel, as grouping.c and then merging.c decide. */
#include <string.h>

#include "passes/fusion/merging.h"

/* A kernel under construction. */
typedef struct Outline {
    Arena *scratch;
    Builder *b;
    const bool *inlined;
    Block *body;
    VEC(Value *) operands;
    Map *inside; /* from a value's id to what stands for it in the body */
    Origin origin;
} Outline;

static Value *bring_inside(Outline *o, Value *value);

static Value *copy_op(Outline *o, const Op *op) {
    Value **operands = NEW_ARRAY(o->scratch, Value *, op_operand_count(op));
    for (int i = 0; i < op_operand_count(op); i++) operands[i] = bring_inside(o, op_operand(op, i));
    if (op_can_anchor(op))
        o->origin = op_origin(op); /* a profile should name the conv, not its relu */
    builder_set_origin(o->b, op_origin(op));
    return ir_result(o->b, ir_clone(o->b, op, (Values){operands, op_operand_count(op)}, NO_ATTRS),
                     0);
}

static Value *add_argument(Outline *o, Value *value) {
    VEC_PUSH(o->scratch, &o->operands, value);
    return block_add_argument(o->body, value_type(value), NULL);
}

static Value *bring_inside(Outline *o, Value *value) {
    int id = value_id(value);
    Value *inside = map_find(o->inside, &id, sizeof id);
    if (inside) return inside;
    const Op *op = value_op(value);
    bool copied = op && op_can_be_in_kernel(op) && o->inlined[op_id(op)];
    inside = copied ? copy_op(o, op) : add_argument(o, value);
    *map_slot(o->inside, &id, sizeof id) = inside;
    return inside;
}

/* A kernel before `position` that computes `value` by its op, or else copies it. */
static Value *outline(PassContext *context, const bool *inlined, Op *position, Value *value) {
    Builder *b = pass_builder(context);
    Outline o = {pass_scratch(context),
                 b,
                 inlined,
                 block_create(block_function(op_parent(position))),
                 .inside = map_create(pass_scratch(context)),
                 .origin = op_origin(position)};
    builder_append_to(b, o.body);
    Value *result = value_op(value) == position ? copy_op(&o, position) : add_argument(&o, value);
    ir_return(b, VALUES(result));
    builder_insert_before(b, position);
    builder_set_origin(b, o.origin);
    if (value_is_poison(result)) return result;
    return ir_result(b, ir_fused(b, (Values){o.operands.items, o.operands.count}, o.body), 0);
}

/* Each output needs a kernel that writes it: also an input, a param, or a value returned twice. */
static void copy_unwritten_outputs(PassContext *context, const bool *inlined, Op *end) {
    for (int i = 0; i < op_operand_count(end); i++) {
        Value *output = op_operand(end, i);
        const Op *op = value_op(output);
        if (op && !op_is(op, "param") && value_output_index(output) == i) continue;
        op_set_operand(end, i, outline(context, inlined, end, output));
        pass_changed(context);
    }
}

static Scope chosen_scope(PassContext *context) {
    const char *name = pass_option_string(context, "scope");
    bool is_source = !strcmp(name, "source");
    if (!is_source && strcmp(name, "all") != 0)
        ir_error(pass_builder(context), "scope: expected all or source, found '%s'", name);
    if (!pass_option(context, "fuse")) return SCOPE_OP;
    return is_source ? SCOPE_SOURCE : SCOPE_ALL;
}

static void make_kernels(PassContext *context, Function *function) {
    Scope scope = chosen_scope(context);
    int first_new = program_op_limit(pass_program(context));
    const bool *inlined = choose_inlined_ops(context, function, scope);
    FOR_EACH_NESTED_OP (op, function) {
        if (!op_can_be_in_kernel(op) || inlined[op_id(op)]) continue;
        Value *kernel = outline(context, inlined, op, op_result(op, 0));
        if (value_is_poison(kernel)) return;
        pass_replace(context, op, &kernel);
        pass_count(context, "kernels", 1);
    }
    if (scope != SCOPE_OP) merge_kernels(context, function, scope, first_new);
    FOR_EACH_BLOCK (block, function) copy_unwritten_outputs(context, inlined, block_last(block));
}

const Pass pass_fusion_group = {
    .name = "fusion_group",
    .help = "Groups primitive ops into kernels, each around one conv, matmul, window or reduction",
    .options =
        (const PassOption[]){
            {"fuse", OPTION_BOOL, "true", "false gives each op a kernel of its own"},
            {"scope", OPTION_STRING, "all", "source fuses only the ops that one source op became"},
            {0}},
    .run_on_function = make_kernels,
};
