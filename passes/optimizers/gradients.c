#include "passes/optimizers/gradients.h"

/* The gradient as a vector: from before it was coalesced, if it has been. */
static Value *flat_gradient(Builder *b, const Update *update) {
    Value *gradient = op_operand(update->op, UPDATE_GRAD);
    Dims shape = DIMS(dim_of(update_elements(update)));
    const Op *reshape = value_op_if(gradient, "reshape");
    const Op *slice = value_op_if(reshape ? op_operand(reshape, 0) : gradient, "slice");
    const Op *concat = slice ? value_op_if(op_operand(slice, 0), "concat") : NULL;
    if (!concat || !op_bool(concat, "coalesce") || op_ints(slice, "steps").count)
        return ir_reshape(b, gradient, shape);
    Dim start = dim_of(0);
    for (int i = 0; i < op_operand_count(concat); i++) {
        Value *part = op_operand(concat, i);
        if (dim_equal(start, op_dims(slice, "starts").at[0]) &&
            dims_equal(value_shape(part), shape))
            return part;
        start = dim_add(start, value_dim(part, 0));
    }
    return ir_reshape(b, gradient, shape);
}

/* The stretch of a bucket in which the gradients lie side by side already; else NULL. */
static Value *stretch_of_bucket(Builder *b, const Group *group) {
    Place first = place_in_bucket(op_operand(group->items[0].op, UPDATE_GRAD));
    int64_t length = 0;
    for (int i = 0; first.bucket && i < group->count; i++) {
        Place place = place_in_bucket(op_operand(group->items[i].op, UPDATE_GRAD));
        if (place.bucket != first.bucket || place.start != first.start + length) return NULL;
        length += padded_length(update_elements(&group->items[i]));
    }
    return first.bucket ? ir_slice_axis(b, first.bucket, 0, dim_of(first.start), 1, dim_of(length))
                        : NULL;
}

Value *coalesce_gradients(PassContext *context, const Group *group) {
    Builder *b = pass_builder(context);
    Origin origin = builder_origin(b);
    builder_set_origin(b, (Origin){"coalesce_tensor"});
    Value *all = stretch_of_bucket(b, group);
    Value **vectors = NEW_ARRAY(pass_scratch(context), Value *, group->count);
    for (int i = 0; !all && i < group->count; i++) vectors[i] = flat_gradient(b, &group->items[i]);
    if (!all) all = side_by_side(context, (Values){vectors, group->count});
    builder_set_origin(b, origin);
    return all;
}

/* ---- The pass ---- */

static void move_update(const Update *update, Op *position) {
    op_move_before(update->op, position);
    for (int i = 0; i < update->store_count; i++) {
        if (update->guard.condition)
            op_move_before(value_op(op_operand(update->stores[i], 0)), position);
        op_move_before(update->stores[i], position);
    }
}

static void read_from_one_buffer(PassContext *context, const Group *group, Op *end) {
    Builder *b = pass_builder(context);
    builder_insert_before(b, end);
    Value *all = coalesce_gradients(context, group);
    Dim start = dim_of(0);
    for (int i = 0; i < group->count; i++) {
        const Update *update = &group->items[i];
        builder_set_origin(b, op_origin(update->op));
        Value *own =
            ir_slice(b, all, DIMS(start), (Ints){0}, DIMS(dim_of(update_elements(update))));
        own = ir_reshape(b, own, value_shape(op_result(update->op, 0)));
        if (value_is_poison(own)) return;
        op_set_operand(update->op, UPDATE_GRAD, own);
        move_update(update, end);
        start = dim_plus(start, padded_length(update_elements(update)));
    }
    pass_changed(context);
    pass_count(context, "gradients", group->count);
}

static void coalesce_all(PassContext *context, Function *function) {
    static const char *const kinds[] = {"sgd", "momentum", "adam"};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        Groups groups = find_groups(context, function, kinds[i]);
        for (int j = 0; j < groups.count; j++)
            if (pass_may_rewrite(context, groups.items[j]->items[0].op, "coalesce"))
                read_from_one_buffer(context, groups.items[j], block_last(function_body(function)));
    }
}

const Pass pass_coalesce_grad_tensor = {
    .name = "coalesce_grad_tensor",
    .help = "Has the gradients of each optimizer written side by side into one buffer",
    .options = (const PassOption[]){LARGEST_OPTION, {0}},
    .run_on_function = coalesce_all,
};
