#include <math.h>

#include "tests/codegen/random_generator.h"

/* ---- Elementwise ops ---- */

Known add_unary(Generator *g, Known x) {
    static const char *const for_floats[] = {"neg", "abs", "relu", "floor", "sign"};
    static const char *const for_integers[] = {"neg", "abs", "not"};
    DType dtype = value_dtype(x.value);
    const char *name = dtype_is_float(dtype) ? PICK(g->r, for_floats) : PICK(g->r, for_integers);
    return (Known){ir_unary(g->b, dtype == BOOL ? "not" : name, x.value), x.bound};
}

static Known add_binary(Generator *g, Known x) {
    static const char *const names[] = {"add", "sub", "mul", "min", "max", "div", "rem", "xor"};
    x = tame(g, x);
    DType dtype = value_dtype(x.value);
    Known y = tame(g, partner(g, dtype, narrowed(g, value_shape(x.value))));
    const char *name = names[random_in(g->r, 0, dtype_is_float(dtype) ? 4 : COUNT_OF(names) - 1)];
    bool swap = one_in(g->r, 2);
    return (Known){ir_binary(g->b, name, swap ? y.value : x.value, swap ? x.value : y.value),
                   fmax(x.bound * y.bound, x.bound + y.bound)};
}

static Known add_select(Generator *g, Known x) {
    static const char *const names[] = {"eq", "ne", "lt", "le"};
    Known y = partner(g, value_dtype(x.value), narrowed(g, value_shape(x.value)));
    Value *condition = ir_binary(g->b, PICK(g->r, names), x.value, y.value);
    if (one_in(g->r, 5)) return (Known){condition, 1};
    Known other = partner(g, value_dtype(x.value), narrowed(g, value_shape(x.value)));
    return (Known){ir_select(g->b, condition, x.value, other.value), fmax(x.bound, other.bound)};
}

static Known add_cast(Generator *g, Known x) {
    DType dtype = usable(g, (DType)random_in(g->r, 0, DTYPE_COUNT - 1));
    return (Known){ir_cast(g->b, x.value, dtype), INFINITY};
}

static Known add_iota(Generator *g, Known x) {
    x = tame(g, with_rank(g, x, 1));
    int axis = any_axis(g, x.value);
    Value *numbers = one_in(g->r, 3) ? ir_dim(g->b, I64, value_dim(x.value, axis))
                                     : ir_iota(g->b, value_shape(x.value), axis);
    return (Known){ir_add(g->b, x.value, ir_cast(g->b, numbers, value_dtype(x.value))), INFINITY};
}

/* ---- Views and selections ---- */

static Known add_transpose(Generator *g, Known x) {
    return (Known){ir_transpose(g->b, x.value, permutation(g, value_rank(x.value))), x.bound};
}

/* Merges two axes, splits one, or deals the same sizes out in another order. */
static Known add_reshape(Generator *g, Known x) {
    x = with_rank(g, x, 1);
    Dims shape = value_shape(x.value);
    int axis = any_axis(g, x.value), end = axis + 1;
    Dim factor = dim_of(random_in(g->r, 2, 4));
    Dims middle = DIMS(dim_div(shape.at[axis], factor), factor);
    if (shape.count > 4 || !dim_is(dim_mod(shape.at[axis], factor), 0)) {
        end += end < shape.count;
        middle = DIMS(dims_product(dims_slice(shape, axis, end)));
    }
    Dims to = dims_join(dims_join(dims_slice(shape, 0, axis), middle),
                        dims_slice(shape, end, shape.count));
    if (one_in(g->r, 3)) to = dims_permute(shape, permutation(g, shape.count));
    return (Known){ir_reshape(g->b, x.value, alike(g, to)), x.bound};
}

/* Indices grow quickly through these. */
static Known add_shuffles(Generator *g, Known x) {
    for (int count = random_in(g->r, 2, 6); count > 0; count--)
        x = add_reshape(g, add_transpose(g, x));
    return x;
}

static Known add_broadcast(Generator *g, Known x) {
    Dims shape = value_shape(x.value);
    if (shape.count < 4 && one_in(g->r, 2)) shape = dims_join(DIMS(dim_of(1)), shape);
    for (int i = 0; i < shape.count; i++)
        if (dim_is(shape.at[i], 1)) shape.at[i] = fixed_size(g, MOST_ELEMENTS / elements(shape));
    return (Known){ir_broadcast(g->b, x.value, shape), x.bound};
}

static Known add_slice(Generator *g, Known x) {
    x = with_rank(g, x, 1);
    int axis = any_axis(g, x.value), step = one_in(g->r, 2) ? 1 : random_in(g->r, 2, 3);
    Dim size = value_dim(x.value, axis), skipped = dim_of(random_in(g->r, 0, 3));
    if (!g->empty && largest(size) <= skipped.constant) skipped = dim_of(0);
    Dim count = dim_ceil_div(dim_max(dim_sub(size, skipped), dim_of(0)), dim_of(step));
    bool backward = one_in(g->r, 3);
    Dim start = backward ? dim_sub(dim_plus(size, -1), skipped) : skipped;
    return (Known){ir_slice_axis(g->b, x.value, axis, start, backward ? -step : step, count),
                   x.bound};
}

static Known add_pad(Generator *g, Known x) {
    Dims low = dims_repeat(value_rank(x.value), dim_of(0)), high = low;
    for (int i = 0; i < low.count; i++) {
        if (one_in(g->r, 2)) continue;
        low.at[i] = dim_of(random_in(g->r, 0, i == low.count - 1 ? 18 : 2));
        high.at[i] = dim_of(random_in(g->r, 0, 3));
    }
    Known fill = new_operand(g, value_dtype(x.value), (Dims){0});
    return (Known){ir_pad(g->b, x.value, fill.value, low, high), fmax(x.bound, fill.bound)};
}

static Known add_concat(Generator *g, Known x) {
    x = with_rank(g, x, 1);
    int axis = any_axis(g, x.value), count = random_in(g->r, 2, 3);
    int own = random_in(g->r, 0, count - 1);
    Value *parts[3];
    for (int i = 0; i < count; i++) {
        Dims shape = value_shape(x.value);
        if (one_in(g->r, 2)) shape.at[axis] = fixed_size(g, 9);
        Known part = i == own ? x : partner(g, value_dtype(x.value), shape);
        parts[i] = part.value;
        x.bound = fmax(x.bound, part.bound);
    }
    return (Known){ir_concat(g->b, (Values){parts, count}, axis), x.bound};
}

static Known add_gather(Generator *g, Known x) {
    x = with_rank(g, x, 1);
    int axis = any_axis(g, x.value);
    if (largest(value_dim(x.value, axis)) == 0) return x;
    Dims shape = {random_in(g->r, 0, value_rank(x.value) < 4 ? 2 : 1)};
    for (int i = 0; i < shape.count; i++) shape.at[i] = any_size(g, i ? 3 : LARGEST_OPEN_SIZE);
    Known indices = partner(g, (DType)random_in(g->r, I8, U8), shape);
    return (Known){ir_gather(g->b, x.value, indices.value, axis), x.bound};
}

/* ---- Reductions, windows and contractions ---- */

/* By default each of several equal extremes gets the whole gradient, which no difference shows. */
static Value *reduced(Generator *g, const char *name, Value *x, Ints axes) {
    if (g->purpose == FOR_RESULTS) return ir_reduce(g->b, name, x, axes);
    bool may_share = g->purpose == FOR_DIFFERENCES && one_in(g->r, 2);
    return ir_extreme(g->b, name, x, axes, may_share ? TIES_SHARE : TIES_FIRST);
}

static Known add_reduce(Generator *g, Known x) {
    static const char *const names[] = {"reduce_sum", "reduce_max", "reduce_min", "reduce_prod"};
    x = tame(g, with_rank(g, x, 1));
    Ints axes = permutation(g, value_rank(x.value));
    axes.count = one_in(g->r, 2) ? 1 : random_in(g->r, 1, axes.count);
    const char *name = names[random_in(g->r, 0, dtype_is_float(value_dtype(x.value)) ? 2 : 3)];
    return (Known){reduced(g, name, x.value, axes), INFINITY};
}

/* Reductions of one row, with maps between them. Any of these may be used again. */
static Known add_rounds(Generator *g, Known x) {
    x = tame(g, with_rank(g, x, 1));
    Ints axes = permutation(g, value_rank(x.value));
    axes.count = random_in(g->r, 1, axes.count);
    for (int rounds = random_in(g->r, 1, 2); rounds > 0; rounds--) {
        Value *found = reduced(g, one_in(g->r, 2) ? "reduce_max" : "reduce_sum", x.value, axes);
        Known limited = tame(g, (Known){found, INFINITY});
        if (one_in(g->r, 2)) VEC_PUSH(g->arena, &g->pool, limited);
        x = tame(g, (Known){ir_sub(g->b, x.value, limited.value), INFINITY});
    }
    return x;
}

static Known add_unfold(Generator *g, Known x) {
    x = with_rank(g, x, 1);
    int axis = any_axis(g, x.value), size = random_in(g->r, 1, 3), dilation = random_in(g->r, 1, 2);
    if (value_rank(x.value) > 4 || largest(value_dim(x.value, axis)) < (int64_t)size * dilation)
        return x;
    return (Known){
        ir_op(g->b, "unfold", VALUES(x.value),
              ATTRS(attr_int("axis", axis), attr_int("size", size),
                    attr_int("stride", random_in(g->r, 1, 3)), attr_int("dilation", dilation))),
        x.bound};
}

static Window any_window(Generator *g, const Value *x, bool channels_last) {
    int count = value_rank(x) - 2;
    Window w = {{count}, {count}, {count}, {count}, {count}, channels_last};
    bool pointwise = one_in(g->r, 5), padded = !pointwise && !one_in(g->r, 3);
    for (int i = 0; i < count; i++) {
        Dim size = value_dim(x, window_first_axis(&w) + i);
        int widest = count == 1 ? 19 : count == 2 ? 5 : 3;
        w.size.at[i] = pointwise ? 1 : random_in(g->r, 1, one_in(g->r, 3) ? widest : 3);
        w.strides.at[i] = one_in(g->r, 3) ? random_in(g->r, 2, 3) : 1;
        w.dilations.at[i] = one_in(g->r, 5) ? 2 : 1;
        w.pad_low.at[i] = dim_of(padded ? random_in(g->r, 0, 2) : 0);
        int64_t high = random_in(g->r, one_in(g->r, 6) ? -2 : 0, padded ? 2 : 0);
        int64_t missing =
            w.dilations.at[i] * (w.size.at[i] - 1) + 1 - w.pad_low.at[i].constant - largest(size);
        w.pad_high.at[i] = dim_of(high > missing ? high : missing);
        if (padded && one_in(g->r, 4)) /* as "same" padding does, this depends on the size */
            w.pad_low.at[i] = dim_add(w.pad_low.at[i], dim_mod(size, dim_of(2)));
    }
    return w;
}

static Known add_window(Generator *g, Known x) {
    x = tame(g, with_rank(g, x, 3));
    Window window = any_window(g, x.value, one_in(g->r, 4));
    const char *name = one_in(g->r, 2) ? "window_sum" : "window_max";
    return (Known){ir_window(g->b, name, x.value, window), INFINITY};
}

static int64_t any_groups(Generator *g, int64_t channels) {
    int64_t groups = random_in(g->r, 1, 4);
    if (channels > 0 && one_in(g->r, 4)) return channels;
    return channels % groups == 0 && one_in(g->r, 2) ? groups : 1;
}

static Dims filter_shape(Dim first, Dim second, const Window *window) {
    return dims_join(DIMS(first, second), dims_of(window->size));
}

static Known add_conv(Generator *g, Known x) {
    x = tame(g, with_rank(g, x, 3));
    Window window = any_window(g, x.value, one_in(g->r, 5));
    Dim channels = value_dim(x.value, window_channel_axis(&window));
    if (!dim_is_constant(channels) || channels.constant > 200) return x;
    int64_t groups = any_groups(g, channels.constant), depth = channels.constant / groups;
    int64_t most = (depth + 1) * MOST_ELEMENTS / elements(value_shape(x.value));
    Dim width = depth == 1 && !one_in(g->r, 3) ? dim_of(1) : fixed_size(g, most);
    Known filter = new_operand(g, value_dtype(x.value),
                               filter_shape(dim_times(width, groups), dim_of(depth), &window));
    return (Known){ir_conv(g->b, x.value, filter.value, window, groups), INFINITY};
}

static Known add_conv_transpose(Generator *g, Known x) {
    x = tame(g, with_rank(g, x, 3));
    Dims shape = value_shape(x.value);
    DType dtype = value_dtype(x.value);
    if (g->empty || dtype != usable(g, F32) || !dim_is_constant(shape.at[1]) ||
        shape.at[1].constant > 200 || elements(shape) > MOST_ELEMENTS / 8)
        return x;
    Window w = any_window(g, x.value, false);
    for (int i = 0; i < w.size.count; i++) {
        w.pad_low.at[i] = dim_of(random_in(g->r, 0, w.size.at[i] > 1));
        w.pad_high.at[i] = dim_of(random_in(g->r, -1, w.size.at[i] > 2));
    }
    int64_t groups = any_groups(g, shape.at[1].constant);
    Dim width = fixed_size(g, groups > 1 ? 3 : 17);
    Value *filter = new_operand(g, dtype, filter_shape(shape.at[1], width, &w)).value;
    Value *bias = new_operand(g, dtype, DIMS(dim_times(width, groups))).value;
    return (Known){ir_conv_transpose(g->b, x.value, filter, bias, w, groups), INFINITY};
}

/* A conv, then scales and shifts by channel. Only in f32 may their order change and stay exact. */
static Known add_layer(Generator *g, Known x) {
    x = tame(g, (Known){ir_cast(g->b, x.value, usable(g, F32)), INFINITY});
    x = one_in(g->r, 3) ? add_conv_transpose(g, x) : add_conv(g, x);
    const Op *conv = value_op(x.value);
    if (!op_is(conv, "conv") && !op_is(conv, "conv_transpose")) return x;
    Dims shape = dims_repeat(value_rank(x.value), dim_of(1));
    int axis = op_bool(conv, "channels_last") ? shape.count - 1 : 1;
    shape.at[axis] = value_dim(x.value, axis);
    int count = random_in(g->r, 1, 3), scaled = random_in(g->r, 0, count - 1);
    for (int i = 0; i < count; i++) {
        Value *operand = new_operand(g, value_dtype(x.value), shape).value;
        x.value = ir_binary(g->b, i == scaled ? "mul" : "add", x.value, operand);
    }
    return x;
}

/* x is either operand. The other may be stored transposed, and have fewer or more batch axes. */
static Known add_matmul(Generator *g, Known x) {
    x = tame(g, with_rank(g, x, 2));
    Dims shape = value_shape(x.value);
    bool x_is_left = !one_in(g->r, 4), transposed = one_in(g->r, 3);
    Dim depth = shape.at[shape.count - (x_is_left ? 1 : 2)];
    Dim width = any_size(g, (largest(depth) + 1) * MOST_ELEMENTS / elements(shape));
    Dims batch = narrowed(g, dims_slice(shape, 0, shape.count - 2));
    if (shape.count == 2 && one_in(g->r, 4)) batch = DIMS(fixed_size(g, 3));
    Dims matrix = x_is_left != transposed ? DIMS(depth, width) : DIMS(width, depth);
    Value *y = tame(g, partner(g, value_dtype(x.value), dims_join(batch, matrix))).value;
    Ints perm = ints_range(0, batch.count + 2);
    perm.at[batch.count] += transposed;
    perm.at[batch.count + 1] -= transposed;
    y = ir_transpose(g->b, y, perm);
    return (Known){x_is_left ? ir_matmul(g->b, x.value, y) : ir_matmul(g->b, y, x.value), INFINITY};
}

/* Composites that compute their indices. */
static Known add_lookup(Generator *g, Known x) {
    x = tame(g, with_rank(g, x, 1));
    int axis = any_axis(g, x.value);
    if (g->empty || value_dtype(x.value) != usable(g, F32)) return x;
    if (one_in(g->r, 3))
        return (Known){ir_op(g->b, "arg_max", VALUES(x.value), ATTRS(attr_int("axis", axis)))};
    Dim size = one_in(g->r, 2) ? dim_times(value_dim(x.value, axis), 2) : fixed_size(g, 9);
    return (Known){ir_resize(g->b, "resize_nearest", x.value, (Resize){axis, size}), x.bound};
}

Known add_any(Generator *g, Known x) {
    static Known (*const steps[])(Generator *, Known) = {
        add_unary,    add_binary,  add_binary,  add_binary,    add_select,         add_cast,
        add_iota,     add_reshape, add_reshape, add_transpose, add_transpose,      add_broadcast,
        add_slice,    add_slice,   add_pad,     add_concat,    add_gather,         add_reduce,
        add_reduce,   add_window,  add_window,  add_conv,      add_conv,           add_conv,
        add_conv,     add_matmul,  add_matmul,  add_matmul,    add_conv_transpose, add_lookup,
        add_shuffles, add_layer,   add_layer,   add_rounds,    add_rounds,         add_unfold};
    return PICK(g->r, steps)(g, x);
}
