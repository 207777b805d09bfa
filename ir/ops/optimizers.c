/* One step of each optimizer, by the formulas of Paddle's CPU kernels and in their order. What is
 * the same for every element is worked out on tensors of rank 0, or on a column with a number
 * for each param. */
#include "ir/ops/families.h"
#include "ir/ops/training.h"

enum { VELOCITY = UPDATE_RATE + 1, MOMENT1 = VELOCITY, MOMENT2, POWER1, POWER2 };

static DType working_dtype(const Op *op) {
    return value_dtype(op_operand(op, UPDATE_PARAM)) == F64 ? F64 : F32;
}

/* An operand that has the param's shape. */
static Value *elements(Builder *b, const Op *op, int index, const char *role) {
    Value *x = op_operand(op, index), *param = op_operand(op, UPDATE_PARAM);
    if (!expect_float(b, op, x)) return ir_poison(b);
    if (!dims_equal(value_shape(x), value_shape(param)))
        return ir_error(b, "%s: expected the %s in the shape of the param, %s, found %s",
                        op_name(op), role, ir_type_name(b, param), ir_type_name(b, x));
    return ir_cast(b, x, working_dtype(op));
}

static Value *owners(const Op *op) { return op_operand(op, op_def(op)->operands); }
static int decays_index(const Op *op) { return op_def(op)->operands + 1; }

static Value *number(Builder *b, const Op *op, int index, const char *role) {
    Value *x = op_operand(op, index);
    if (!expect_float(b, op, x)) return ir_poison(b);
    bool is_single = dim_is(dims_product(value_shape(x)), 1);
    if (!is_single && owners(op) && value_rank(x) == 2 && dim_is(value_dim(x, 1), 1))
        return ir_cast(b, x, working_dtype(op));
    if (!is_single)
        return ir_error(b, "%s: expected one element as the %s, found %s", op_name(op), role,
                        ir_type_name(b, x));
    return ir_cast(b, ir_reshape(b, x, (Dims){0}), working_dtype(op));
}

/* From a number for each param to one for each row. */
static Value *by_row(Builder *b, const Op *op, Value *x) {
    if (value_is_poison(x) || value_rank(x) == 0) return x;
    const Value *param = op_operand(op, UPDATE_PARAM);
    if (value_rank(param) != 2 || !dims_equal(value_shape(owners(op)), DIMS(value_dim(param, 0))))
        return ir_error(b, "%s: expected an owner for each row of a matrix, found %s for %s",
                        op_name(op), ir_type_name(b, owners(op)), ir_type_name(b, param));
    return ir_gather(b, x, owners(op), 0);
}

static Value *setting(Builder *b, const Op *op, const char *name) {
    return ir_scalar(b, working_dtype(op), op_float(op, name));
}

/* NULL if no param decays. */
static Value *decay_of(Builder *b, const Op *op) {
    if (op_operand(op, decays_index(op))) return number(b, op, decays_index(op), "decay");
    const char *name = update_decay_name(op);
    return op_float(op, name) != 0 ? setting(b, op, name) : NULL;
}

/* A decay of 0 changes no bit, not even of -0 or infinity. */
static Value *where_decays(Builder *b, const Op *op, Value *decay, Value *decayed, Value *plain) {
    if (!op_operand(op, decays_index(op))) return decayed;
    return ir_select(b, by_row(b, op, ir_binary_number(b, "ne", decay, 0)), decayed, plain);
}

/* The next value of an operand, in that operand's type. */
static Value *next(Builder *b, const Op *op, int index, Value *x) {
    Type type = value_type(op_operand(op, index));
    return ir_reshape(b, ir_cast(b, x, type.dtype), type.shape);
}

static Value *one_minus(Builder *b, Value *x) {
    return ir_sub(b, ir_scalar(b, value_dtype(x), 1), x);
}

static void sgd(Builder *b, const Op *op, Value **results) {
    Value *param = elements(b, op, UPDATE_PARAM, "param"),
          *grad = elements(b, op, UPDATE_GRAD, "gradient");
    Value *rate = by_row(b, op, number(b, op, UPDATE_RATE, "learning rate"));
    results[0] = next(b, op, UPDATE_PARAM, ir_sub(b, param, ir_mul(b, grad, rate)));
}

static void momentum(Builder *b, const Op *op, Value **results) {
    Value *param = elements(b, op, UPDATE_PARAM, "param"),
          *grad = elements(b, op, UPDATE_GRAD, "gradient");
    Value *rate = by_row(b, op, number(b, op, UPDATE_RATE, "learning rate")),
          *mu = setting(b, op, "mu");
    if (op_float(op, "rescale") != 1) grad = ir_mul(b, grad, setting(b, op, "rescale"));
    Value *l2 = decay_of(b, op);
    if (l2)
        grad = where_decays(b, op, l2, ir_add(b, ir_mul(b, param, by_row(b, op, l2)), grad), grad);

    Value *velocity = ir_add(b, ir_mul(b, elements(b, op, VELOCITY, "velocity"), mu), grad);
    Value *way = op_bool(op, "nesterov") ? ir_add(b, grad, ir_mul(b, velocity, mu)) : velocity;
    results[0] = next(b, op, UPDATE_PARAM, ir_sub(b, param, ir_mul(b, way, rate)));
    results[1] = next(b, op, VELOCITY, velocity);
}

static Value *moving_mean(Builder *b, Value *mean, Value *x, Value *beta) {
    Value *kept = ir_mul(b, mean, beta);
    return ir_add(b, kept, ir_mul(b, x, one_minus(b, beta)));
}

static void adam(Builder *b, const Op *op, Value **results) {
    Value *param = elements(b, op, UPDATE_PARAM, "param"),
          *grad = elements(b, op, UPDATE_GRAD, "gradient");
    Value *rate = number(b, op, UPDATE_RATE, "learning rate");
    Value *beta1 = setting(b, op, "beta1"), *beta2 = setting(b, op, "beta2");
    Value *power1 = number(b, op, POWER1, "power"), *power2 = number(b, op, POWER2, "power");

    /* The moments start at zero. The rate and epsilon take the correction for that. */
    Value *correction = ir_unary(b, "sqrt", one_minus(b, power2));
    Value *stride = by_row(b, op, ir_mul(b, rate, ir_div(b, correction, one_minus(b, power1))));
    Value *epsilon = by_row(b, op, ir_mul(b, setting(b, op, "epsilon"), correction));
    Value *decay = decay_of(b, op);
    if (decay) {
        Value *share = by_row(b, op, ir_mul(b, rate, decay));
        param = where_decays(b, op, decay, ir_sub(b, param, ir_mul(b, param, share)), param);
    }

    Value *moment1 = moving_mean(b, elements(b, op, MOMENT1, "moment"), grad, beta1);
    Value *square = ir_mul(b, grad, grad);
    Value *moment2 = moving_mean(b, elements(b, op, MOMENT2, "moment"), square, beta2);
    Value *way = ir_div(b, moment1, ir_add(b, ir_unary(b, "sqrt", moment2), epsilon));
    results[0] = next(b, op, UPDATE_PARAM, ir_sub(b, param, ir_mul(b, way, stride)));
    results[1] = next(b, op, MOMENT1, moment1);
    results[2] = next(b, op, MOMENT2, moment2);
    results[3] = next(b, op, POWER1, ir_mul(b, power1, beta1));
    results[4] = next(b, op, POWER2, ir_mul(b, power2, beta2));
}

const OpDef optimizer_ops[] = {
    {"sgd", "param - rate * gradient", .operands = 3, .optional_operands = 1, .decompose = sgd},
    {"momentum", "the param and its velocity after a step of gradient descent with momentum",
     .operands = 4, .optional_operands = 2, .extra_results = 1,
     .attrs =
         ATTR_DEFS({"mu", ATTR_FLOAT}, {"nesterov", ATTR_BOOL, ATTR_DEFAULTED},
                   {"l2", ATTR_FLOAT, ATTR_DEFAULTED}, {"rescale", ATTR_FLOAT, ATTR_DEFAULTED, 1}),
     .decompose = momentum},
    {"adam", "the param, its moments and the powers of the betas after a step of Adam or AdamW",
     .operands = 7, .optional_operands = 2, .extra_results = 4,
     .attrs = ATTR_DEFS({"beta1", ATTR_FLOAT}, {"beta2", ATTR_FLOAT}, {"epsilon", ATTR_FLOAT},
                        {"decay", ATTR_FLOAT, ATTR_DEFAULTED}),
     .decompose = adam},
    {0},
};
