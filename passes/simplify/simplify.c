/* Local rules that keep every bit of every result, NaN and the sign of zero included.
 *
 * Terminates: each rule removes an op, shortens a chain of ops, or puts a simpler op in the place
 * of one: a reshape for a transpose or a broadcast, a constant or `dims` for integer arithmetic.
 * One moves a scaling nearer to the inputs, and none moves it back. */
#include <math.h>

#include "passes/pass.h"

/* `value`, if it can stand for the op's result as it is. */
static Value *if_same_type(const Op *op, Value *value) {
    return type_equal(value_type(op_result(op, 0)), value_type(value)) ? value : NULL;
}

static Dims result_shape(const Op *op) { return value_shape(op_result(op, 0)); }

/* The op that made the first operand, if it is of the same kind as `op`. */
static const Op *chained(const Op *op) { return value_op_if(op_operand(op, 0), op_name(op)); }

/* ---- Arithmetic ---- */

/* True if every element is known to be `number`. Only floats have two zeros. */
static bool is_all(const Value *value, double number) {
    const Tensor *tensor = value_constant(value);
    if (!tensor || !tensor->data) return false;
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        double element = tensor_get_float(tensor, i);
        if (element != number) return false;
        if (dtype_is_float(tensor->dtype) && !signbit(element) != !signbit(number)) return false;
    }
    return true;
}

/* x + 0 is not among these for floats: it turns -0 into 0. */
static Value *drop_neutral_operand(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    static const struct {
        Scalar function;
        double neutral;
        bool commutes;
    } laws[] = {
        {SCALAR_ADD, -0.0, true},
        {SCALAR_SUB, 0.0, false},
        {SCALAR_MUL, 1.0, true},
        {SCALAR_DIV, 1.0, false},
    };
    if (op_class(op) != CLASS_ELEMENTWISE) return NULL;
    for (int i = 0; i < COUNT_OF(laws); i++) {
        if (op_def(op)->scalar != laws[i].function) continue;
        Value *x = op_operand(op, 0), *y = op_operand(op, 1);
        if (if_same_type(op, x) && is_all(y, laws[i].neutral)) return x;
        if (laws[i].commutes && if_same_type(op, y) && is_all(x, laws[i].neutral)) return y;
    }
    return NULL;
}

static Value *cancel_twice(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    const Op *inner = chained(op);
    return inner ? op_operand(inner, 0) : NULL;
}

static Value *decide_select(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    if (is_all(op_operand(op, 0), 1)) return if_same_type(op, op_operand(op, 1));
    return is_all(op_operand(op, 0), 0) ? if_same_type(op, op_operand(op, 2)) : NULL;
}

/* An integer that becomes a float on the way would saturate where it should wrap. */
static bool only_widens(DType from, DType to) {
    if (from == BOOL) return true;
    return dtype_is_float(from) == dtype_is_float(to) && dtype_size(to) > dtype_size(from);
}

static Value *merge_casts(PassContext *context, Builder *b, Op *op) {
    (void)context;
    const Op *inner = chained(op);
    if (!inner || !only_widens(value_dtype(op_operand(inner, 0)), op_dtype(inner, "to")))
        return NULL;
    return ir_cast(b, op_operand(inner, 0), op_dtype(op, "to"));
}

static Value *broadcast_implicitly(PassContext *context, Builder *b, Op *op) {
    (void)context;
    Value *operands[3] = {op_operand(op, 0), op_operand(op, 1), op_operand(op, 2)};
    for (int i = 0; op_class(op) == CLASS_ELEMENTWISE && i < COUNT_OF(operands); i++) {
        Value *operand = operands[i];
        const Op *broadcast = operand ? value_op_if(operand, "broadcast") : NULL;
        if (!broadcast || op_operand_count(op) == 1 || (op_is(op, "check") && i == 0)) continue;
        operands[i] = op_operand(broadcast, 0);
        const Op *narrower = ir_clone(b, op, (Values){operands, COUNT_OF(operands)}, NO_ATTRS);
        if (narrower && if_same_type(op, op_result(narrower, 0))) return op_result(narrower, 0);
        operands[i] = operand;
    }
    return NULL;
}

/* The op that made `value`, if that only moves elements and nothing else reads them. */
static Op *sole_movement(const Value *value) {
    Op *op = value_op(value);
    return (op_is(op, "reshape") || op_is(op, "transpose")) && value_has_one_use(value) ? op : NULL;
}

static Value *scaled_and_moved(Builder *b, Value *value, Value *factor) {
    Op *move = sole_movement(value);
    if (!move) return ir_mul(b, value, factor);
    Value *scaled = scaled_and_moved(b, op_operand(move, 0), factor);
    return ir_result(b, ir_clone(b, move, VALUES(scaled), NO_ATTRS), 0);
}

/* Attention scales its heads after splitting them. Before that, it is part of a matmul's epilogue.
 */
static Value *scale_before_moving(PassContext *context, Builder *b, Op *op) {
    (void)context;
    enum { MOST_MOVES = 6 };
    Value *moved = op_operand(op, 0), *factor = op_operand(op, 1), *source = moved;
    for (int i = 0; i < MOST_MOVES && sole_movement(source); i++)
        source = op_operand(value_op(source), 0);
    if (source == moved || !dim_is(dims_product(value_shape(factor)), 1) ||
        value_rank(factor) > value_rank(source) || !if_same_type(op, moved) ||
        !value_has_one_use(source))
        return NULL;
    const Op *bias = value_op_if(source, "add");
    bool is_product = bias ? value_op_if(op_operand(bias, 0), "matmul") ||
                                 value_op_if(op_operand(bias, 1), "matmul")
                           : value_op_if(source, "matmul") != NULL;
    return is_product ? scaled_and_moved(b, moved, factor) : NULL;
}

/* ---- Movement ---- */

/* For the ops that do nothing when they keep the type. */
static Value *drop_identity(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    return if_same_type(op, op_operand(op, 0));
}

static Value *merge_reshapes(PassContext *context, Builder *b, Op *op) {
    (void)context;
    const Op *inner = chained(op);
    return inner ? ir_reshape(b, op_operand(inner, 0), result_shape(op)) : NULL;
}

static Value *merge_broadcasts(PassContext *context, Builder *b, Op *op) {
    (void)context;
    const Op *inner = chained(op);
    return inner ? ir_broadcast(b, op_operand(inner, 0), result_shape(op)) : NULL;
}

static Value *broadcast_to_reshape(PassContext *context, Builder *b, Op *op) {
    (void)context;
    Value *x = op_operand(op, 0);
    bool stretches = !dim_equal(dims_product(value_shape(x)), dims_product(result_shape(op)));
    return stretches ? NULL : ir_reshape(b, x, result_shape(op));
}

static Value *merge_transposes(PassContext *context, Builder *b, Op *op) {
    (void)context;
    const Op *inner = chained(op);
    if (!inner) return NULL;
    Ints first = op_ints(inner, "perm"), both = op_ints(op, "perm");
    for (int i = 0; i < both.count; i++) both.at[i] = first.at[both.at[i]];
    return ir_transpose(b, op_operand(inner, 0), both);
}

static Value *transpose_to_reshape(PassContext *context, Builder *b, Op *op) {
    (void)context;
    Ints perm = op_ints(op, "perm");
    Dims shape = result_shape(op);
    int64_t previous = -1;
    for (int i = 0; i < perm.count; i++) {
        if (dim_is(shape.at[i], 1)) continue;
        if (perm.at[i] < previous) return NULL;
        previous = perm.at[i];
    }
    return ir_reshape(b, op_operand(op, 0), shape);
}

static Ints slice_steps(const Op *slice) {
    Ints steps = op_ints(slice, "steps");
    return steps.count ? steps : ints_repeat(result_shape(slice).count, 1);
}

static Value *drop_whole_slice(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    Ints steps = slice_steps(op);
    for (int axis = 0; axis < steps.count; axis++)
        if (steps.at[axis] != 1 && !dim_is(result_shape(op).at[axis], 1)) return NULL;
    return if_same_type(op, op_operand(op, 0));
}

static Value *merge_slices(PassContext *context, Builder *b, Op *op) {
    (void)context;
    const Op *inner = chained(op);
    if (!inner) return NULL;
    Dims starts = op_dims(inner, "starts"), more = op_dims(op, "starts");
    Ints steps = slice_steps(inner), outer_steps = slice_steps(op);
    for (int axis = 0; axis < steps.count; axis++) {
        starts.at[axis] = dim_add(starts.at[axis], dim_times(more.at[axis], steps.at[axis]));
        if (!dim_is_valid(starts.at[axis]) ||
            __builtin_mul_overflow(steps.at[axis], outer_steps.at[axis], &steps.at[axis]))
            return NULL;
    }
    return ir_slice(b, op_operand(inner, 0), starts, steps, result_shape(op));
}

/* The other parts are then empty. */
static Value *drop_concat(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    for (int i = 0; i < op_operand_count(op); i++)
        if (if_same_type(op, op_operand(op, i))) return op_operand(op, i);
    return NULL;
}

/* ---- Shape arithmetic ---- */

/* True for `dims`, perhaps reshaped, then perhaps cast: what `state_known_elements` builds. */
static bool is_plain_dims(const Op *op) {
    if (op_is(op, "cast")) op = value_op(op_operand(op, 0));
    if (op_is(op, "reshape")) op = value_op(op_operand(op, 0));
    return op_is(op, "dims");
}

static Value *known_constant(PassContext *context, Builder *b, Type type, const Dim *elements,
                             int count) {
    Tensor tensor = {
        type.dtype, {.count = type.shape.count}, NEW_ARRAY(pass_scratch(context), int64_t, count)};
    for (int axis = 0; axis < type.shape.count; axis++)
        tensor.shape.at[axis] = type.shape.at[axis].constant;
    for (int i = 0; i < count; i++) tensor_set_int(&tensor, i, elements[i].constant);
    return ir_constant(b, tensor);
}

static Value *state_known_elements(PassContext *context, Builder *b, Op *op) {
    Dim elements[MAX_KNOWN];
    int count = 0;
    const Value *result = op_result(op, 0);
    if (value_constant(result) || !value_known_elements(result, elements, &count)) return NULL;
    bool constant = true;
    for (int i = 0; i < count; i++) constant = constant && dim_is_constant(elements[i]);
    if (constant) return known_constant(context, b, value_type(result), elements, count);

    if (count > MAX_RANK || is_plain_dims(op)) return NULL;
    Dims values = {.count = count};
    for (int i = 0; i < count; i++) values.at[i] = elements[i];
    return ir_cast(b, ir_reshape(b, ir_dims(b, values), value_shape(result)), value_dtype(result));
}

const Pass pass_simplify = {
    .name = "simplify",
    .help = "Removes and merges ops by rules that change no bit of any result",
    .rules =
        (const Rule[]){
            {"neutral_operand", NULL, drop_neutral_operand},
            {"neg_twice", "neg", cancel_twice},
            {"not_twice", "not", cancel_twice},
            {"constant_condition", "select", decide_select},
            {"same_cast", "cast", drop_identity},
            {"cast_chain", "cast", merge_casts},
            {"implicit_broadcast", NULL, broadcast_implicitly},
            {"scale_before_moving", "mul", scale_before_moving},
            {"same_reshape", "reshape", drop_identity},
            {"reshape_chain", "reshape", merge_reshapes},
            {"broadcast_chain", "broadcast", merge_broadcasts},
            {"broadcast_is_reshape", "broadcast", broadcast_to_reshape},
            {"transpose_chain", "transpose", merge_transposes},
            {"transpose_is_reshape", "transpose", transpose_to_reshape},
            {"whole_slice", "slice", drop_whole_slice},
            {"slice_chain", "slice", merge_slices},
            {"empty_pad", "pad", drop_identity},
            {"concat_of_one", "concat", drop_concat},
            {"gradient_mark", "gradient_of", drop_identity},
            {"known_elements", NULL, state_known_elements},
            {0},
        },
};
