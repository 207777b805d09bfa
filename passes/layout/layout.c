/* Puts channels last, so that a vector holds neighbouring channels of one pixel.
 *
 * Each conv and window op is wrapped in transposes, and the one after it is then carried forward
 * through the ops that do not care about layout, until it cancels against the next. */
#include <string.h>

#include "passes/pass.h"

/* With fewer channels than this, a vector along them would be mostly empty. */
enum { FEW_CHANNELS = 8 };

static Ints to_channels_last(int rank) {
    Ints perm = ints_range(1, rank + 1);
    perm.at[0] = 0;
    perm.at[rank - 1] = 1;
    return perm;
}

static Ints to_channels_first(int rank) { return ints_inverse(to_channels_last(rank)); }

/* The channels-last value that `x` is a transpose of, or NULL. */
static Value *channels_last_source(const Value *x) {
    const Op *transpose = value_op_if(x, "transpose");
    if (!transpose || value_rank(x) < 3 || value_is_invariant(x)) return NULL;
    bool restores = ints_equal(op_ints(transpose, "perm"), to_channels_first(value_rank(x)));
    return restores ? op_operand(transpose, 0) : NULL;
}

static Value *as_channels_last(Builder *b, Value *x, int rank) {
    if (value_rank(x) == 0) return x;
    x = ir_align(b, x, rank - value_rank(x), rank);
    Value *source = channels_last_source(x);
    return source ? source : ir_transpose(b, x, to_channels_last(rank));
}

static bool has_few_channels(const Value *x) {
    return dim_is_constant(value_dim(x, 1)) && value_dim(x, 1).constant < FEW_CHANNELS;
}

/* An image's few planes are read where they lie. With so little work for each tap, testing for
 * the border would cost more than the padded copy. */
static Value *pad_explicitly(Builder *b, Value *x, Window *window) {
    Dims outer = dims_repeat(2, dim_of(0)), high = window->pad_high;
    for (int i = 0; i < high.count; i++) high.at[i] = dim_max(high.at[i], dim_of(0));
    Value *zero = ir_scalar(b, value_dtype(x), 0);
    x = ir_pad(b, x, zero, dims_join(outer, window->pad_low), dims_join(outer, high));
    for (int i = 0; i < high.count; i++) {
        window->pad_low.at[i] = dim_of(0);
        window->pad_high.at[i] = dim_sub(window->pad_high.at[i], high.at[i]);
    }
    return x;
}

static Value *convert_sliding_op(Builder *b, const Op *op) {
    Window window = op_window(op);
    Value *x = op_operand(op, 0);
    bool is_conv = op_is(op, "conv");
    if (is_conv && !op_is_depthwise_conv(op) && has_few_channels(x) && !channels_last_source(x))
        x = pad_explicitly(b, x, &window);
    x = as_channels_last(b, x, value_rank(x));
    window.channels_last = true;
    if (!is_conv) return ir_window(b, op_name(op), x, window);
    return ir_conv(b, x, op_operand(op, 1), window, op_int(op, "groups"));
}

/* Attributes of these ops name axes, or have an item for each. */
static Attr permute_attr(Attr attr, int rank) {
    Ints perm = to_channels_last(rank), place = to_channels_first(rank), old = attr.ints;
    if (attr.kind == ATTR_INT) attr.integer = place.at[attr.integer];
    if (attr.kind == ATTR_DIMS && attr.dims.count == rank)
        attr.dims = dims_permute(attr.dims, perm);
    for (int i = 0; attr.kind == ATTR_INTS && i < old.count; i++)
        attr.ints.at[i] = !strcmp(attr.name, "axes") ? place.at[old.at[i]] : old.at[perm.at[i]];
    return attr;
}

static bool gathers(const Op *op) { return op_is(op, "gather") || op_is(op, "gather_grad"); }

/* How many of the op's first operands would change layout with it; 0 if it cannot. */
static int carried_operands(const Op *op) {
    if (op_class(op) == CLASS_ELEMENTWISE || op_is(op, "concat")) return op_operand_count(op);
    if (op_is(op, "slice") || op_is(op, "pad")) return 1;
    bool resizes = gathers(op) && value_rank(op_operand(op, 1)) == 1;
    return (resizes || op_class(op) == CLASS_REDUCE) && !has_few_channels(op_operand(op, 0));
}

static bool has_channels_last_operand(const Op *op, int among_first) {
    int rank = value_rank(op_result(op, 0));
    for (int i = 0; i < among_first; i++)
        if (value_rank(op_operand(op, i)) == rank && channels_last_source(op_operand(op, i)))
            return true;
    return false;
}

static Value *carry_through(PassContext *context, const Op *op) {
    Builder *b = pass_builder(context);
    int carried = carried_operands(op), rank = value_rank(op_result(op, 0));
    Value **operands = NEW_ARRAY(pass_scratch(context), Value *, op_operand_count(op));
    for (int i = 0; i < op_operand_count(op); i++)
        operands[i] =
            i < carried ? as_channels_last(b, op_operand(op, i), rank) : op_operand(op, i);
    Attr *attrs = NEW_ARRAY(pass_scratch(context), Attr, op_attr_count(op));
    for (int i = 0; i < op_attr_count(op); i++) attrs[i] = permute_attr(*op_attr_at(op, i), rank);
    Values all = {operands, op_operand_count(op)};
    return ir_result(b, ir_clone(b, op, all, (Attrs){attrs, op_attr_count(op)}), 0);
}

/* As conv_transpose does when it interleaves its phases. */
static bool regroups_pixels(const Op *op) {
    if (!op_is(op, "reshape") || !channels_last_source(op_operand(op, 0))) return false;
    Dims from = value_shape(op_operand(op, 0)), to = value_shape(op_result(op, 0));
    return from.count >= 4 && to.count >= 4 &&
           dims_equal(dims_slice(from, 0, 2), dims_slice(to, 0, 2));
}

/* As conv_transpose does when one conv has computed all its phases. */
static bool spreads_channels_over_pixels(const Op *op) {
    const Op *turn = op_is(op, "reshape") ? value_op_if(op_operand(op, 0), "transpose") : NULL;
    const Op *split = turn ? value_op_if(op_operand(turn, 0), "reshape") : NULL;
    if (!split || !channels_last_source(op_operand(split, 0))) return false;
    const Value *from = op_operand(split, 0), *to = op_result(op, 0);
    return value_rank(from) == value_rank(to) && !has_few_channels(to) &&
           dim_equal(value_dim(from, 0), value_dim(to, 0)) &&
           dim_proves_lt(value_dim(to, 1), value_dim(from, 1));
}

static void explain_stop(PassContext *context, const Op *op) {
    if (!op_operand_count(op) || !channels_last_source(op_operand(op, 0))) return;
    const char *reason = "it depends on the order of the axes";
    if (op_class(op) == CLASS_COMPOSITE)
        reason = "it is a composite; run prim_decompose first";
    else if (op_class(op) == CLASS_REDUCE || gathers(op))
        reason = has_few_channels(op_operand(op, 0)) ? "it has too few channels to fill a vector"
                                                     : reason;
    pass_missed(context, op, "channels go first again before it: %s", reason);
}

/* The op's result with channels last, or NULL if the op stays as it is. */
static Value *convert(PassContext *context, const Op *op) {
    bool slides = op_class(op) == CLASS_WINDOW || op_is(op, "conv");
    if (slides && !op_bool(op, "channels_last")) {
        if (!pass_may_rewrite(context, op, "channels_last")) return NULL;
        pass_remark(context, op, "channels put last");
        return convert_sliding_op(pass_builder(context), op);
    }
    if (has_channels_last_operand(op, carried_operands(op)))
        return pass_may_rewrite(context, op, "carry") ? carry_through(context, op) : NULL;
    if (regroups_pixels(op) && pass_may_rewrite(context, op, "carry")) {
        Dims shape = value_shape(op_result(op, 0));
        return ir_reshape(pass_builder(context), channels_last_source(op_operand(op, 0)),
                          dims_permute(shape, to_channels_last(shape.count)));
    }
    if (spreads_channels_over_pixels(op) && pass_may_rewrite(context, op, "carry")) {
        Dims shape = value_shape(op_result(op, 0));
        Value *spread = ir_reshape(pass_builder(context), op_operand(op, 0), shape);
        return as_channels_last(pass_builder(context), spread, shape.count);
    }
    explain_stop(context, op);
    return NULL;
}

static void choose_layout(PassContext *context, Function *function) {
    Builder *b = pass_builder(context);
    FOR_EACH_NESTED_OP (op, function) {
        if (op_class(op) == CLASS_STRUCTURE) continue;
        builder_insert_before(b, op);
        Value *result = convert(context, op);
        if (!result) continue;
        if (value_is_poison(result)) return;
        result = ir_transpose(b, result, to_channels_first(value_rank(result)));
        pass_replace(context, op, &result);
    }
}

const Pass pass_layout = {
    .name = "layout",
    .help = "Puts channels last in convs, pools and the ops between them",
    .run_on_function = choose_layout,
};
