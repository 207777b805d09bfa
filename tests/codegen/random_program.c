#include "tests/codegen/random_program.h"

#include <math.h>

#include "tests/ir/autodiff/differences.h"
#include "tests/ir/random.h"

enum {
    LARGEST_OPEN_SIZE = 19,
    MOST_ELEMENTS = 20000, /* in an operand, which keeps the interpreter quick */
    MOST_STEPS = 10,
    SAMPLE_BOUND = 4,
    TAME_BOUND = 28, /* MOST_ELEMENTS products of two such numbers add up to less than 2^24 */
};

/* A value, and a bound on the size of its elements if they are floats. */
typedef struct Known {
    Value *value;
    double bound;
} Known;

typedef enum Purpose { FOR_RESULTS, FOR_GRADIENTS, FOR_DIFFERENCES } Purpose;

typedef struct Generator {
    Purpose purpose;
    Random *r;
    Arena *arena;
    Builder *b;
    bool open, empty; /* whether sizes may be open, and 0 */
    VEC(Known) pool;
} Generator;

/* Finite differences need every float in f64. */
static DType usable(const Generator *g, DType dtype) {
    return g->purpose == FOR_DIFFERENCES && dtype_is_float(dtype) ? F64 : dtype;
}

/* ---- Sizes and operands ---- */

static int64_t largest(Dim size) {
    return dim_evaluate(size, (int64_t[]){LARGEST_OPEN_SIZE, LARGEST_OPEN_SIZE});
}

/* As if no axis were empty, since a reduction or a pad may fill it again. */
static int64_t elements(Dims shape) {
    int64_t count = 1;
    for (int i = 0; i < shape.count; i++) count *= largest(shape.at[i]) ? largest(shape.at[i]) : 1;
    return count;
}

/* At most `most`, and often next to the edge of a vector or a tile. */
static Dim fixed_size(Generator *g, int64_t most) {
    static const int sizes[] = {1,  1,  2,  2,  3,  3,  4,  5,  6,  7,  8,  9,  12, 13,
                                14, 15, 16, 17, 24, 29, 31, 32, 33, 48, 63, 64, 65, 130};
    if (g->empty && one_in(g->r, 8)) return dim_of(0);
    int size = PICK(g->r, sizes);
    while (size > most && size > 1) size = PICK(g->r, sizes);
    return dim_of(size);
}

static Dim open_size(Generator *g) {
    return program_size_at(builder_program(g->b), random_in(g->r, 0, 1));
}

static Dim any_size(Generator *g, int64_t most) {
    bool open = g->open && most >= LARGEST_OPEN_SIZE && one_in(g->r, 2);
    return open ? open_size(g) : fixed_size(g, most);
}

static Ints permutation(Generator *g, int count) {
    Ints perm = ints_range(0, count);
    for (int i = 1; i < count; i++) {
        int other = random_in(g->r, 0, i);
        perm.at[i] = perm.at[other];
        perm.at[other] = i;
    }
    return perm;
}

static Known new_input(Generator *g, DType dtype, Dims shape) {
    Block *body = builder_block(g->b);
    const char *name = arena_printf(g->arena, "x%d", block_argument_count(body));
    return (Known){block_add_argument(body, (Type){dtype, shape}, name), SAMPLE_BOUND};
}

/* A constant or an input of this type. Sizes that no input can have are reached by broadcasting. */
static Known new_operand(Generator *g, DType dtype, Dims shape) {
    if (dims_are_constant(shape) && one_in(g->r, 3) == (g->purpose != FOR_RESULTS)) {
        Ints sizes = {shape.count};
        for (int i = 0; i < shape.count; i++) sizes.at[i] = shape.at[i].constant;
        unsigned seed = (unsigned)random_in(g->r, 0, 1 << 20);
        return (Known){ir_constant(g->b, sample_tensor(g->arena, dtype, sizes, seed)),
                       SAMPLE_BOUND};
    }
    Dims plain = shape;
    for (int i = 0; i < shape.count; i++)
        if (!dim_is_constant(shape.at[i]) && dim_symbol_id(shape.at[i]) < 0)
            plain.at[i] = dim_of(1);
    return (Known){ir_broadcast(g->b, new_input(g, dtype, plain).value, shape), SAMPLE_BOUND};
}

/* A shape that is the same in run 0, but maybe not provably: an op on both gets a requirement. */
static Dims alike(Generator *g, Dims shape) {
    for (int i = 0; i < shape.count; i++) {
        if (dim_is_constant(shape.at[i]) || !one_in(g->r, 12)) continue;
        bool swap = dim_symbol_id(shape.at[i]) >= 0 && one_in(g->r, 2);
        shape.at[i] = swap ? open_size(g) : dim_of(largest(shape.at[i]));
    }
    return shape;
}

/* Often a value that is already there, so that values have several users. */
static Known partner(Generator *g, DType dtype, Dims shape) {
    for (int i = 0; i < g->pool.count; i++)
        if (type_equal(value_type(g->pool.items[i].value), (Type){dtype, shape}) && one_in(g->r, 2))
            return g->pool.items[i];
    return new_operand(g, dtype, alike(g, shape));
}

/* A shape that broadcasts to `shape`. */
static Dims narrowed(Generator *g, Dims shape) {
    if (one_in(g->r, 2)) return shape;
    for (int i = 0; i < shape.count; i++)
        if (one_in(g->r, 2)) shape.at[i] = dim_of(1);
    return dims_slice(shape, one_in(g->r, 2) ? random_in(g->r, 0, shape.count) : 0, shape.count);
}

/* Makes x fit for arithmetic. */
static Known tame(Generator *g, Known x) {
    if (value_dtype(x.value) == BOOL) return (Known){ir_cast(g->b, x.value, usable(g, F32)), 1};
    if (!dtype_is_float(value_dtype(x.value)) || x.bound <= (double)TAME_BOUND) return x;
    Value *clipped = ir_binary_number(g->b, "max", x.value, -TAME_BOUND);
    return (Known){ir_binary_number(g->b, "min", clipped, TAME_BOUND), TAME_BOUND};
}

static Known with_rank(Generator *g, Known x, int least) {
    while (value_rank(x.value) < least)
        x.value = ir_align(g->b, x.value, random_in(g->r, 0, 1), value_rank(x.value) + 1);
    return x;
}

static int any_axis(Generator *g, const Value *x) { return random_in(g->r, 0, value_rank(x) - 1); }

/* ---- Elementwise ops ---- */

static Known add_unary(Generator *g, Known x) {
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

/* ---- Gradients stay exact too: after each step comes an op that tames them. ---- */

static void pass_on(Builder *b, const Op *op, Value **results) {
    (void)b;
    results[0] = op_operand(op, 0);
}

static void clip_gradient(Builder *b, const Op *op, const Gradients *g) {
    (void)op;
    g->dx[0] =
        ir_binary_number(b, "min", ir_binary_number(b, "max", g->dy[0], -TAME_BOUND), TAME_BOUND);
}

static const OpDef tamer = {"tamer", .operands = 1, .decompose = pass_on, .grad = clip_gradient};

static void remove_tamers(const Function *function) {
    FOR_EACH_OP (op, function_body(function)) {
        if (!op_is(op, tamer.name)) continue;
        value_replace(op_result(op, 0), op_operand(op, 0));
        op_erase(op);
    }
}

/* ---- Programs ---- */

static void add_first_input(Generator *g) {
    Dims shape = {0};
    for (int rank = one_in(g->r, 2) ? 4 : random_in(g->r, 0, 5); shape.count < rank;)
        shape = dims_join(shape, DIMS(any_size(g, MOST_ELEMENTS / 2 / elements(shape))));
    shape = dims_permute(shape, permutation(g, shape.count));
    int last = g->purpose == FOR_RESULTS ? DTYPE_COUNT - 1 : BF16;
    DType dtype = usable(g, one_in(g->r, 2) ? F32 : (DType)random_in(g->r, 0, last));
    VEC_PUSH(g->arena, &g->pool, new_input(g, dtype, shape));
}

/* An input that gives both sizes, whether or not another has them. */
static void add_open_sizes(Generator *g) {
    Dim n = program_size(builder_program(g->b), "n", random_in(g->r, 0, 3));
    new_input(g, U8, DIMS(n, program_size(builder_program(g->b), "m", random_in(g->r, 0, 3))));
}

static void add_step(Generator *g) {
    static Known (*const steps[])(Generator *, Known) = {
        add_unary,    add_binary,  add_binary,  add_binary,    add_select,         add_cast,
        add_iota,     add_reshape, add_reshape, add_transpose, add_transpose,      add_broadcast,
        add_slice,    add_slice,   add_pad,     add_concat,    add_gather,         add_reduce,
        add_reduce,   add_window,  add_window,  add_conv,      add_conv,           add_conv,
        add_conv,     add_matmul,  add_matmul,  add_matmul,    add_conv_transpose, add_lookup,
        add_shuffles, add_layer,   add_layer,   add_rounds,    add_rounds,         add_unfold};
    int last = g->pool.count - 1;
    Known x = g->pool.items[one_in(g->r, 4) ? random_in(g->r, 0, last) : last];
    if (elements(value_shape(x.value)) > MOST_ELEMENTS) x = g->pool.items[0];
    Known result = PICK(g->r, steps)(g, x);
    if (g->purpose == FOR_GRADIENTS) result.value = ir_unary(g->b, tamer.name, result.value);
    if (value_is_poison(result.value)) fail_msg("%s", builder_diag(g->b)->text);
    VEC_PUSH(g->arena, &g->pool, result);
}

static Program *generate(Arena *arena, unsigned seed, Purpose purpose) {
    Program *program = program_create(arena);
    OpSet *ops = op_set_create(arena, NEW(arena, Diag));
    op_set_add(ops, &tamer);
    program_use_ops(program, ops);
    Generator g = {purpose, &(Random){seed}, arena, builder_create(program, NEW(arena, Diag))};
    builder_append_to(g.b, function_body(program_add_function(program, "run")));
    g.open = one_in(g.r, 3);
    g.empty = one_in(g.r, 8);
    if (g.open) add_open_sizes(&g);
    add_first_input(&g);
    for (int steps = random_in(g.r, 2, MOST_STEPS); steps > 0; steps--) add_step(&g);

    if (one_in(g.r, 4)) add_unary(&g, g.pool.items[0]); /* dead code */

    Value **outputs = NEW_ARRAY(arena, Value *, g.pool.count);
    int count = 0;
    for (int i = 0; i < g.pool.count; i++)
        if (!value_first_use(g.pool.items[i].value) || i == g.pool.count - 1 || one_in(g.r, 6))
            outputs[count++] = g.pool.items[i].value;
    ir_return(g.b, (Values){outputs, count});
    if (!program_verify(program, builder_diag(g.b))) fail_msg("%s", builder_diag(g.b)->text);
    return program;
}

Program *random_program(Arena *arena, unsigned seed) { return generate(arena, seed, FOR_RESULTS); }

Program *random_program_with_gradients(Arena *arena, unsigned seed) {
    Program *program = generate(arena, seed, FOR_GRADIENTS);
    append_gradients(program, one_in(&(Random){seed}, 2));
    remove_tamers(program_entry(program));
    return program;
}

Program *random_program_in_f64(Arena *arena, unsigned seed) {
    return generate(arena, seed, FOR_DIFFERENCES);
}

Tensor *random_inputs(Arena *arena, const Program *program, unsigned seed, unsigned run) {
    Random r = {seed * 1000ULL + run};
    int count = program_size_count(program) > 2 ? program_size_count(program) : 2;
    int64_t *sizes = NEW_ARRAY(arena, int64_t, count);
    for (int i = 0; i < count; i++)
        sizes[i] =
            run ? random_in(&r, 0, one_in(&r, 3) ? 2 : LARGEST_OPEN_SIZE) : LARGEST_OPEN_SIZE;
    const Block *body = function_body(program_entry(program));
    Tensor *inputs = NEW_ARRAY(arena, Tensor, block_argument_count(body));
    for (int i = 0; i < block_argument_count(body); i++) {
        Type type = value_type(block_argument(body, i));
        Ints shape = {type.shape.count};
        for (int axis = 0; axis < shape.count; axis++)
            shape.at[axis] = dim_evaluate(type.shape.at[axis], sizes);
        inputs[i] = sample_tensor(arena, type.dtype, shape, (unsigned)random_in(&r, 0, 1 << 20));
    }
    return inputs;
}
