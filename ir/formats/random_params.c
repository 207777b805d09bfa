/* One walk over the program estimates each value's mean and deviation. A weight is drawn at the
 * first op that gives it a role; a filter is scaled so that its output has a set deviation. Fixed
 * gains would not do: activations then double at every residual block, and fade in gated ones. */
#include "ir/formats/random_params.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "ir/core/coalesced.h"

typedef struct Distribution {
    double mean, deviation;
} Distribution;

static const Distribution offset = {0, 0.1}, unit = {0, 1}, factor = {1, 0.1}, slope = {0.25, 0.05};

/* The scale of a quantiser: it takes in nearly all of a unit distribution. */
static const Distribution range = {4, 0.2};

static const Distribution learning_rate = {1e-3};

typedef struct Walk {
    Program *program;
    uint64_t seed;
    Diag *diag;
    Distribution *estimate; /* by value id */
    Param **source;         /* by value id: the param that it is a view of */
} Walk;

static bool is_absent(const Param *param) {
    return param && param_kind(param) != PARAM_PREPARED && !param_is_coalesced(param) &&
           !param_tensor(param)->data;
}

/* Uniform in (-1, 1): a hash of the position, which compilers vectorise. */
static float noise(uint32_t key, uint32_t position) {
    uint32_t bits = (position + key) * 0x9e3779b1U;
    bits = (bits ^ (bits >> 16) ^ key) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
    return (float)(int32_t)(bits ^ (bits >> 16)) * 0x1p-31F;
}

/* Returns what the weight now holds: a single number is known exactly. */
static Distribution draw(Walk *walk, Param *param, Distribution from) {
    Arena *arena = program_arena(walk->program);
    const char *name = param_name(param);
    Tensor tensor = *param_tensor(param);
    if (!tensor_allocate(arena, &tensor)) {
        diag_error(walk->diag, "weight '%s': not enough memory for %s", name,
                   type_string(arena, tensor_type(&tensor)));
        return from;
    }
    uint32_t key = (uint32_t)XXH64(name, strlen(name), walk->seed);
    float mean = (float)from.mean, reach = (float)(from.deviation * sqrt(3));
    int64_t count = tensor_count(&tensor);
    if (tensor.dtype == F32) {
        float *data = tensor.data;
        for (int64_t i = 0; i < count; i++) data[i] = mean + (reach * noise(key, (uint32_t)i));
    } else {
        for (int64_t i = 0; i < count; i++)
            tensor_set_float(&tensor, i, mean + (reach * noise(key, (uint32_t)i)));
    }
    param_set(param, param_is_mutable(param) ? param_kind(param) : PARAM_CONSTANT, tensor.data);
    return count == 1 ? (Distribution){tensor_get_float(&tensor, 0)} : from;
}

static Distribution operand_estimate(const Walk *walk, const Op *op, int operand) {
    return walk->estimate[value_id(op_operand(op, operand))];
}

static double mean_square(Distribution d) {
    return (d.mean * d.mean) + (d.deviation * d.deviation);
}

static Distribution with_moments(double mean, double square) {
    return (Distribution){mean, sqrt(fmax(square - (mean * mean), 0))};
}

static double typical(Dim size) { return fmax(1, (double)dim_typical(size)); }

/* How many products make one element of the result; 0 unless `op` is a contraction. */
static double fan_in(const Op *op) {
    bool transposed = op_is(op, "conv_transpose");
    if (op_is(op, "matmul")) {
        Dims left = value_shape(op_operand(op, 0));
        return typical(left.at[left.count - 1]);
    }
    if (!op_is(op, "conv") && !transposed) return 0;

    Dims filter = value_shape(op_operand(op, 1));
    double taps = typical(dims_product(dims_slice(filter, 2, filter.count)));
    if (!transposed) return taps * typical(filter.at[1]);
    Ints strides = op_ints(op, "strides");
    for (int i = 0; i < strides.count; i++) taps /= (double)strides.at[i];
    return fmax(taps, 1) * typical(filter.at[0]) / (double)op_int(op, "groups");
}

/* The deviation that a contraction's result is given. Near 1, a gated activation magnifies any
 * error in the estimates, layer by layer; further out it is as steady as a rectifier. */
static double aim(const Op *op) {
    for (int step = 0; step < 8 && value_has_one_use(op_result(op, 0)); step++) {
        op = use_op(value_first_use(op_result(op, 0)));
        if (op_is(op, "dequantize")) return op_float(op, "top") / range.mean;
        if (op_is(op, "hard_swish") || op_is(op, "swish") || op_is(op, "silu")) return 4;
        if (!op_is(op, "add") && !op_is(op, "mul") && !op_is(op, "batch_norm")) break;
    }
    return 1;
}

/* An optimizer starts as if it had taken no step. Its operands begin with the param, the gradient
 * and the rate. */
static Distribution optimizer_role(const Op *op, int operand) {
    enum { RATE = 2, POWER_1 = 5, POWER_2 };
    if (operand < RATE) return offset;
    if (operand == RATE) return learning_rate;
    if (operand < POWER_1) return (Distribution){0};
    return (Distribution){op_float(op, operand == POWER_1 ? "beta1" : "beta2")};
}

static Distribution role(const Walk *walk, const Op *op, int operand) {
    static const struct {
        const char *op;
        int operand;
    } factors[] = {{"batch_norm", 1}, {"batch_norm", 4}, {"batch_norm_train", 1},
                   {"layer_norm", 1}, {"mul", 0},        {"mul", 1},
                   {"div", 1},        {"pow", 0},        {"sqrt", 0},
                   {"rsqrt", 0},      {"log", 0},        {"reciprocal", 0}};
    double products = fan_in(op);
    if (products > 0 && operand < 2) {
        double input = mean_square(operand_estimate(walk, op, 1 - operand));
        return (Distribution){0, aim(op) / sqrt(products * fmin(fmax(input, 1e-4), 1e8))};
    }
    if (op_is(op, "sgd") || op_is(op, "momentum") || op_is(op, "adam"))
        return optimizer_role(op, operand);
    if (op_is(op, "embedding") || op_is(op, "gather")) return unit;
    if ((op_is(op, "quantize") || op_is(op, "dequantize")) && operand == 1) return range;
    if (op_is(op, "prelu") && operand == 1) return slope;
    for (int i = 0; i < COUNT_OF(factors); i++)
        if (op_is(op, factors[i].op) && operand == factors[i].operand) return factor;
    return offset;
}

static double rectifier(double x) { return fmax(x, 0); }
static double gate(double x) { return 1 / (1 + exp(-x)); }
static double gated(double x) { return x * gate(x); }

static double hard_gated(double x) { return x * fmin(fmax((x / 6) + 0.5, 0), 1); }

/* Of f(x), for a normal x. */
static Distribution mapped(double (*f)(double), Distribution x) {
    double total = 0, mean = 0, square = 0;
    for (int step = -16; step <= 16; step++) {
        double z = step / 4.0, weight = exp(-z * z / 2), y = f(x.mean + (z * x.deviation));
        total += weight;
        mean += weight * y;
        square += weight * y * y;
    }
    return with_moments(mean / total, square / total);
}

/* Taking the operands to be independent. */
static Distribution combined(Scalar scalar, Distribution x, Distribution y) {
    if (scalar == SCALAR_MUL) return with_moments(x.mean * y.mean, mean_square(x) * mean_square(y));
    if (scalar == SCALAR_DIV && y.mean != 0)
        return (Distribution){x.mean / y.mean, x.deviation / fabs(y.mean)};
    if (scalar == SCALAR_ADD)
        return (Distribution){x.mean + y.mean, hypot(x.deviation, y.deviation)};
    if (scalar == SCALAR_SUB)
        return (Distribution){x.mean - y.mean, hypot(x.deviation, y.deviation)};
    return x;
}

static Distribution result_estimate(const Walk *walk, const Op *op) {
    /* Each activation, by one that resembles it. */
    static const struct {
        const char *op;
        double (*like)(double);
    } activations[] = {{"relu", rectifier},  {"clip", rectifier},    {"leaky_relu", rectifier},
                       {"prelu", rectifier}, {"gelu", rectifier},    {"mish", rectifier},
                       {"swish", gated},     {"silu", gated},        {"hard_swish", hard_gated},
                       {"sigmoid", gate},    {"hard_sigmoid", gate}, {"softmax", gate},
                       {"tanh", tanh}};
    const Tensor *constant = value_constant(op_result(op, 0));
    if (constant && tensor_count(constant) == 1)
        return (Distribution){tensor_get_float(constant, 0)};
    if (fan_in(op) > 0) return (Distribution){0, aim(op)};
    if (op_operand_count(op) == 0 || op_is(op, "layer_norm") || op_is(op, "batch_norm_train"))
        return unit;

    Distribution x = operand_estimate(walk, op, 0);
    if (op_is(op, "quantize") || op_is(op, "dequantize")) {
        Distribution step = {range.mean / op_float(op, "top")};
        return combined(op_is(op, "quantize") ? SCALAR_DIV : SCALAR_MUL, x, step);
    }
    if (op_is(op, "window_max")) return (Distribution){x.mean + x.deviation, x.deviation};
    if (op_class(op) == CLASS_ELEMENTWISE && op_operand_count(op) == 2)
        return combined(op_def(op)->scalar, x, operand_estimate(walk, op, 1));
    for (int i = 0; i < COUNT_OF(activations); i++)
        if (op_is(op, activations[i].op)) return mapped(activations[i].like, x);
    return x;
}

static void visit(Walk *walk, const Op *op) {
    bool is_view = op_class(op) == CLASS_VIEW || op_is(op, "cast");
    for (int i = 0; i < op_operand_count(op) && !is_view; i++) {
        int id = value_id(op_operand(op, i));
        if (!is_absent(walk->source[id])) continue;
        walk->estimate[id] = draw(walk, walk->source[id], role(walk, op, i));
    }
    for (int i = 0; i < op_result_count(op); i++) {
        int id = value_id(op_result(op, i));
        walk->estimate[id] = result_estimate(walk, op);
        if (op_is(op, "param")) walk->source[id] = op_param(op);
        if (is_view) walk->source[id] = walk->source[value_id(op_operand(op, 0))];
    }
}

bool fill_random_params(Program *program, uint64_t seed, Diag *diag) {
    Arena *scratch = arena_create();
    int errors = diag->count, values = program_value_limit(program);
    Walk walk = {program, seed, diag, NEW_ARRAY(scratch, Distribution, values),
                 NEW_ARRAY(scratch, Param *, values)};
    for (int i = 0; i < values; i++) walk.estimate[i] = unit;
    Param *rate = program_find_param(program, LEARNING_RATE);
    if (is_absent(rate)) draw(&walk, rate, learning_rate);
    for (int i = 0; i < program_function_count(program); i++)
        FOR_EACH_NESTED_OP (op, program_function(program, i)) visit(&walk, op);
    for (int i = 0; i < program_param_count(program); i++)
        if (is_absent(program_param(program, i))) draw(&walk, program_param(program, i), offset);
    arena_destroy(scratch);
    return diag->count == errors;
}
