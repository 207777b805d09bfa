/* One walk over the program estimates each value's mean square. A weight is drawn at the first op
 * that gives it a role; a filter is scaled so that the mean square of its output is 1. Fixed gains
 * would not do: activations then double at every residual block, and fade in every gated one. */
#include "ir/formats/random_params.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

typedef struct Distribution {
    double mean, deviation;
} Distribution;

static const Distribution offset = {0, 0.1}, factor = {1, 0.1}, slope = {0.25, 0.05};

typedef struct Walk {
    Program *program;
    uint64_t seed;
    Diag *diag;
    double *power;  /* by value id: the estimated mean square */
    Param **source; /* by value id: the param that it is a view of */
} Walk;

static bool is_absent(const Param *param) {
    return param && param_kind(param) == PARAM_BOUND && !param_tensor(param)->data;
}

/* Uniform in (-1, 1): a hash of the position, which compilers vectorise. */
static float noise(uint32_t key, uint32_t position) {
    uint32_t bits = (position + key) * 0x9e3779b1U;
    bits = (bits ^ (bits >> 16) ^ key) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
    return (float)(int32_t)(bits ^ (bits >> 16)) * 0x1p-31F;
}

static void draw(Walk *walk, Param *param, Distribution from) {
    Arena *arena = program_arena(walk->program);
    const char *name = param_name(param);
    Tensor tensor = *param_tensor(param);
    if (!tensor_allocate(arena, &tensor)) {
        diag_error(walk->diag, "weight '%s': not enough memory for %s", name,
                   type_string(arena, tensor_type(&tensor)));
        return;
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
    param_set(param, PARAM_CONSTANT, tensor.data);
}

static double power_of(const Walk *walk, const Op *op, int operand) {
    return walk->power[value_id(op_operand(op, operand))];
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

static Distribution role(const Walk *walk, const Op *op, int operand) {
    static const struct {
        const char *op;
        int operand;
    } factors[] = {{"batch_norm", 1}, {"batch_norm", 4}, {"layer_norm", 1}, {"mul", 0},
                   {"mul", 1},        {"div", 1},        {"pow", 0},        {"sqrt", 0},
                   {"rsqrt", 0},      {"log", 0},        {"reciprocal", 0}};
    double products = fan_in(op);
    if (products > 0 && operand < 2)
        return (Distribution){0, 1 / sqrt(products * power_of(walk, op, 1 - operand))};
    if (op_is(op, "embedding") || op_is(op, "gather")) return (Distribution){0, 1};
    if (op_is(op, "prelu") && operand == 1) return slope;
    for (int i = 0; i < COUNT_OF(factors); i++)
        if (op_is(op, factors[i].op) && operand == factors[i].operand) return factor;
    return offset;
}

static double constant_power(const Tensor *tensor) {
    if (!tensor || tensor_count(tensor) != 1) return 1;
    return pow(tensor_get_float(tensor, 0), 2);
}

static double result_power(const Walk *walk, const Op *op) {
    /* For a normal input of mean square 1: what a rectifier keeps of it, and what a gate gives. */
    static const struct {
        const char *op;
        double kept, fixed;
    } rules[] = {{"relu", 0.5},       {"clip", 0.5},       {"leaky_relu", 0.52},
                 {"prelu", 0.53},     {"gelu", 0.43},      {"mish", 0.45},
                 {"swish", 0.37},     {"silu", 0.37},      {"hard_swish", 0.35},
                 {"sigmoid", 0, 0.3}, {"tanh", 0, 0.4},    {"hard_sigmoid", 0, 0.28},
                 {"softmax", 0, 0.1}, {"layer_norm", 0, 1}};
    if (op_operand_count(op) == 0) return constant_power(value_constant(op_result(op, 0)));
    double first = power_of(walk, op, 0);
    if (fan_in(op) > 0) return 1;
    if (op_is(op, "add") || op_is(op, "sub")) return first + power_of(walk, op, 1);
    if (op_is(op, "mul")) return first * power_of(walk, op, 1);
    if (op_is(op, "div")) return first / power_of(walk, op, 1);
    for (int i = 0; i < COUNT_OF(rules); i++)
        if (op_is(op, rules[i].op)) return (first * rules[i].kept) + rules[i].fixed;
    return first;
}

static void visit(Walk *walk, const Op *op) {
    bool is_view = op_class(op) == CLASS_VIEW || op_is(op, "cast");
    for (int i = 0; i < op_operand_count(op) && !is_view; i++) {
        int id = value_id(op_operand(op, i));
        if (!is_absent(walk->source[id])) continue;
        Distribution from = role(walk, op, i);
        draw(walk, walk->source[id], from);
        walk->power[id] = pow(from.mean, 2) + pow(from.deviation, 2);
    }
    for (int i = 0; i < op_result_count(op); i++) {
        int id = value_id(op_result(op, i));
        walk->power[id] = fmin(fmax(result_power(walk, op), 1e-4), 1e4);
        if (op_is(op, "param")) walk->source[id] = op_param(op);
        if (is_view) walk->source[id] = walk->source[value_id(op_operand(op, 0))];
    }
}

bool fill_random_params(Program *program, uint64_t seed, Diag *diag) {
    Arena *scratch = arena_create();
    int errors = diag->count, values = program_value_limit(program);
    Walk walk = {program, seed, diag, NEW_ARRAY(scratch, double, values),
                 NEW_ARRAY(scratch, Param *, values)};
    for (int i = 0; i < values; i++) walk.power[i] = 1;
    for (int i = 0; i < program_function_count(program); i++)
        FOR_EACH_OP (op, function_body(program_function(program, i))) visit(&walk, op);
    for (int i = 0; i < program_param_count(program); i++)
        if (is_absent(program_param(program, i))) draw(&walk, program_param(program, i), offset);
    arena_destroy(scratch);
    return diag->count == errors;
}
