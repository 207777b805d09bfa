/* One step of each optimizer, by the formulas of Paddle's CPU kernels and in their order. What is
 * the same for every element is worked out on tensors of rank 0. */
#include "ir/ops/families.h"

enum { PARAM, GRAD, RATE, VELOCITY, MOMENT1 = VELOCITY, MOMENT2, POWER1, POWER2 };

static DType working_dtype(const Op *op) {
    return value_dtype(op_operand(op, PARAM)) == F64 ? F64 : F32;
}

/* An operand that has the param's shape. */
static Value *elements(Builder *b, const Op *op, int index, const char *role) {
    Value *x = op_operand(op, index), *param = op_operand(op, PARAM);
    if (!expect_float(b, op, x)) return ir_poison(b);
    if (!dims_equal(value_shape(x), value_shape(param)))
        return ir_error(b, "%s: expected the %s in the shape of the param, %s, found %s",
                        op_name(op), role, ir_type_name(b, param), ir_type_name(b, x));
    return ir_cast(b, x, working_dtype(op));
}

static Value *number(Builder *b, const Op *op, int index, const char *role) {
    Value *x = op_operand(op, index);
    if (!expect_float(b, op, x)) return ir_poison(b);
    if (!dim_is(dims_product(value_shape(x)), 1))
        return ir_error(b, "%s: expected one element as the %s, found %s", op_name(op), role,
                        ir_type_name(b, x));
    return ir_cast(b, ir_reshape(b, x, (Dims){0}), working_dtype(op));
}

static Value *setting(Builder *b, const Op *op, const char *name) {
    return ir_scalar(b, working_dtype(op), op_float(op, name));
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
    Value *param = elements(b, op, PARAM, "param"), *grad = elements(b, op, GRAD, "gradient");
    Value *rate = number(b, op, RATE, "learning rate");
    results[0] = next(b, op, PARAM, ir_sub(b, param, ir_mul(b, grad, rate)));
}

static void momentum(Builder *b, const Op *op, Value **results) {
    Value *param = elements(b, op, PARAM, "param"), *grad = elements(b, op, GRAD, "gradient");
    Value *rate = number(b, op, RATE, "learning rate"), *mu = setting(b, op, "mu");
    if (op_float(op, "rescale") != 1) grad = ir_mul(b, grad, setting(b, op, "rescale"));
    if (op_float(op, "l2") != 0) grad = ir_add(b, ir_mul(b, param, setting(b, op, "l2")), grad);

    Value *velocity = ir_add(b, ir_mul(b, elements(b, op, VELOCITY, "velocity"), mu), grad);
    Value *way = op_bool(op, "nesterov") ? ir_add(b, grad, ir_mul(b, velocity, mu)) : velocity;
    results[0] = next(b, op, PARAM, ir_sub(b, param, ir_mul(b, way, rate)));
    results[1] = next(b, op, VELOCITY, velocity);
}

static Value *moving_mean(Builder *b, Value *mean, Value *x, Value *beta) {
    Value *kept = ir_mul(b, mean, beta);
    return ir_add(b, kept, ir_mul(b, x, one_minus(b, beta)));
}

static void adam(Builder *b, const Op *op, Value **results) {
    Value *param = elements(b, op, PARAM, "param"), *grad = elements(b, op, GRAD, "gradient");
    Value *rate = number(b, op, RATE, "learning rate");
    Value *beta1 = setting(b, op, "beta1"), *beta2 = setting(b, op, "beta2");
    Value *power1 = number(b, op, POWER1, "power"), *power2 = number(b, op, POWER2, "power");

    /* The moments start at zero. The rate and epsilon take the correction for that. */
    Value *correction = ir_unary(b, "sqrt", one_minus(b, power2));
    Value *stride = ir_mul(b, rate, ir_div(b, correction, one_minus(b, power1)));
    Value *epsilon = ir_mul(b, setting(b, op, "epsilon"), correction);
    if (op_float(op, "decay") != 0) {
        Value *share = ir_mul(b, rate, setting(b, op, "decay"));
        param = ir_sub(b, param, ir_mul(b, param, share));
    }

    Value *moment1 = moving_mean(b, elements(b, op, MOMENT1, "moment"), grad, beta1);
    Value *square = ir_mul(b, grad, grad);
    Value *moment2 = moving_mean(b, elements(b, op, MOMENT2, "moment"), square, beta2);
    Value *way = ir_div(b, moment1, ir_add(b, ir_unary(b, "sqrt", moment2), epsilon));
    results[0] = next(b, op, PARAM, ir_sub(b, param, ir_mul(b, way, stride)));
    results[1] = next(b, op, MOMENT1, moment1);
    results[2] = next(b, op, MOMENT2, moment2);
    results[3] = next(b, op, POWER1, ir_mul(b, power1, beta1));
    results[4] = next(b, op, POWER2, ir_mul(b, power2, beta2));
}

const OpDef optimizer_ops[] = {
    {"sgd", "param - rate * gradient", .operands = 3, .decompose = sgd},
    {"momentum", "the param and its velocity after a step of gradient descent with momentum",
     .operands = 4, .extra_results = 1,
     .attrs =
         ATTR_DEFS({"mu", ATTR_FLOAT}, {"nesterov", ATTR_BOOL, ATTR_DEFAULTED},
                   {"l2", ATTR_FLOAT, ATTR_DEFAULTED}, {"rescale", ATTR_FLOAT, ATTR_DEFAULTED, 1}),
     .decompose = momentum},
    {"adam", "the param, its moments and the powers of the betas after a step of Adam or AdamW",
     .operands = 7, .extra_results = 4,
     .attrs = ATTR_DEFS({"beta1", ATTR_FLOAT}, {"beta2", ATTR_FLOAT}, {"epsilon", ATTR_FLOAT},
                        {"decay", ATTR_FLOAT, ATTR_DEFAULTED}),
     .decompose = adam},
    {0},
};
