#include "ir/ops/sampling.h"

#include "ir/ops/families.h"

/* An element near each position: its row in the flattened x, and its share of the result. */
typedef struct Tap {
    Value *row, *is_inside, *weight;
} Tap;

static bool expect_positions(Builder *b, const Op *op) {
    const Value *x = op_operand(op, 0);
    int axes = op_operand_count(op) - 1;
    if (!expect_float(b, op, x)) return false;
    for (int i = 1; i <= axes; i++) {
        const Value *position = op_operand(op, i);
        if (!expect_same_dtype(b, op, x, position)) return false;
        if (value_rank(x) == axes + 2 && value_rank(position) > 0 &&
            value_rank(position) == value_rank(op_operand(op, 1)))
            continue;
        ir_error(b,
                 "%s: expected positions of one rank for each spatial axis of %s, found %d of %s",
                 op_name(op), ir_type_name(b, x), axes, ir_type_name(b, position));
        return false;
    }
    return true;
}

/* Moves `tap` along the next axis to `at`, which holds whole numbers. */
static void step_to(Builder *b, Tap *tap, Value *at, Dim size) {
    Value *above = ir_binary(b, "le", ir_scalar(b, value_dtype(at), 0), at);
    Value *below = ir_binary(b, "lt", at, ir_dim(b, value_dtype(at), size));
    tap->is_inside = ir_binary(b, "and", tap->is_inside, ir_binary(b, "and", above, below));
    tap->row = ir_mul(b, tap->row, ir_dim(b, I64, size));
    tap->row = ir_add(b, tap->row, ir_cast(b, at, I64));
}

/* Bit i of `corner` chooses the upper neighbour on axis i. */
static Tap find_tap(Builder *b, const Op *op, bool is_linear, int corner) {
    const Value *x = op_operand(op, 0);
    Tap tap = {ir_iota(b, DIMS(value_dim(x, 0)), 0)};
    tap.row = ir_align(b, tap.row, 0, value_rank(op_operand(op, 1)));
    tap.is_inside = ir_integer(b, BOOL, 1);
    for (int axis = 1; axis < op_operand_count(op); axis++) {
        Value *position = at_least_f32(b, op_operand(op, axis));
        Value *at = ir_unary(b, is_linear ? "floor" : "round", position);
        if (is_linear) {
            bool is_upper = (corner >> (axis - 1)) & 1;
            Value *next = ir_binary_number(b, "add", at, 1);
            Value *share = is_upper ? ir_sub(b, position, at) : ir_sub(b, next, position);
            tap.weight = tap.weight ? ir_mul(b, tap.weight, share) : share;
            if (is_upper) at = next;
        }
        step_to(b, &tap, at, value_dim(x, axis));
    }
    return tap;
}

static void sample(Builder *b, const Op *op, Value **results) {
    if (!expect_positions(b, op)) return;
    bool is_linear = op_is(op, "sample_linear");
    Value *x = at_least_f32(b, op_operand(op, 0)), *sum = NULL;
    int last = value_rank(x) - 1, rank = value_rank(op_operand(op, 1)) + 1;
    Dim row_count = dims_product(dims_slice(value_shape(x), 0, last));
    Value *rows = ir_reshape(b, x, DIMS(row_count, value_dim(x, last)));
    Value *zero = ir_scalar(b, value_dtype(x), 0);
    for (int corner = 0; corner < (is_linear ? 1 << (last - 1) : 1); corner++) {
        Tap tap = find_tap(b, op, is_linear, corner);
        Value *term = ir_gather(b, rows, tap.row, 0);
        term = ir_select(b, ir_align(b, tap.is_inside, 0, rank), term, zero);
        if (is_linear) term = ir_mul(b, term, ir_align(b, tap.weight, 0, rank));
        sum = sum ? ir_add(b, sum, term) : term;
    }
    results[0] = ir_cast(b, sum, value_dtype(op_operand(op, 0)));
}

const OpDef sampling_ops[] = {
    {"sample_linear", "x interpolated at the given positions, and zero outside", .operands = 2,
     .optional_operands = MOST_SAMPLED_AXES - 1, .decompose = sample},
    {"sample_nearest", "the element of x nearest to each position, and zero outside", .operands = 2,
     .optional_operands = MOST_SAMPLED_AXES - 1, .decompose = sample},
    {0},
};

Value *ir_sample(Builder *b, const char *name, Value *x, Values positions) {
    Value **operands = NEW_ARRAY(builder_arena(b), Value *, positions.count + 1);
    operands[0] = x;
    for (int i = 0; i < positions.count; i++) operands[i + 1] = positions.at[i];
    return ir_op(b, name, (Values){operands, positions.count + 1}, NO_ATTRS);
}
