#include "tests/ir/autodiff/differences.h"

#include <math.h>

#include "passes/pipeline.h"

/* A probe moves few elements, so that it is unlikely to cross a kink. */
enum { MOST_MOVED = 32, PERIOD = 11, STRIDE = 4 };

static double weight_at(int output, int64_t position) {
    return (double)(((position * STRIDE) + output) % PERIOD) - 4;
}

static Value *weights_like(Builder *b, const Value *value, int output) {
    Dims shape = value_shape(value);
    Value *position = ir_reshape(b, ir_iota(b, DIMS(dims_product(shape)), 0), shape);
    Value *turn = ir_binary_number(b, "add", ir_binary_number(b, "mul", position, STRIDE), output);
    Value *weight = ir_binary_number(b, "sub", ir_binary_number(b, "rem", turn, PERIOD), 4);
    return ir_cast(b, weight, value_dtype(value));
}

void append_gradients(Program *program, bool ignore_custom_rules) {
    Arena *arena = program_arena(program);
    Builder *b = builder_create(program, NEW(arena, Diag));
    Block *body = function_body(program_entry(program));
    Op *end = block_last(body);
    builder_insert_before(b, end);
    VEC(Value *) all = {0}, outputs = {0}, seeds = {0}, inputs = {0};
    for (int i = 0; i < op_operand_count(end); i++) {
        VEC_PUSH(arena, &all, op_operand(end, i));
        if (!dtype_is_float(value_dtype(all.items[i]))) continue;
        VEC_PUSH(arena, &outputs, all.items[i]);
        VEC_PUSH(arena, &seeds, weights_like(b, all.items[i], i));
    }
    for (int i = 0; i < block_argument_count(body); i++)
        if (dtype_is_float(value_dtype(block_argument(body, i))))
            VEC_PUSH(arena, &inputs, block_argument(body, i));
    GradOptions options = {{seeds.items, seeds.count}, .allow_unused = true, ignore_custom_rules};
    Values gradients = ir_grad(b, (Values){outputs.items, outputs.count},
                               (Values){inputs.items, inputs.count}, &options);
    for (int i = 0; i < inputs.count; i++)
        VEC_PUSH(arena, &all,
                 gradients.at[i] ? gradients.at[i] : ir_full(b, value_type(inputs.items[i]), 0));
    op_erase(end);
    builder_append_to(b, body);
    ir_return(b, (Values){all.items, all.count});
    if (!diag_ok(builder_diag(b)) || !program_verify(program, builder_diag(b)))
        fail_msg("%s", builder_diag(b)->text);
}

typedef struct Probe {
    const Function *function;
    const Tensor *inputs;
    int input;
    int64_t first, stride; /* of the elements that it moves */
} Probe;

static const Tensor *outputs_after(Arena *arena, const Probe *p, double step) {
    size_t count = (size_t)block_argument_count(function_body(p->function));
    Tensor *inputs = arena_copy(arena, p->inputs, count * sizeof(Tensor)), *x = &inputs[p->input];
    x->data = arena_copy(arena, x->data, tensor_bytes(x));
    for (int64_t i = p->first; i < tensor_count(x); i += p->stride)
        tensor_set_float(x, i, tensor_get_float(x, i) + step);
    return interpret_or_fail(arena, p->function, inputs);
}

typedef struct Slope {
    double sum, size;
} Slope;

/* Elements are subtracted before they are summed, so those that stay add no rounding. */
static Slope measure(const Probe *p, double step) {
    Arena *arena = arena_create();
    const Tensor *after = outputs_after(arena, p, step), *before = outputs_after(arena, p, -step);
    Slope slope = {0};
    for (int output = 0; output < op_operand_count(block_last(function_body(p->function)));
         output++) {
        if (!dtype_is_float(after[output].dtype)) continue;
        for (int64_t i = 0, count = tensor_count(&after[output]); i < count; i++) {
            double x = tensor_get_float(&after[output], i),
                   y = tensor_get_float(&before[output], i);
            double term = x == y ? 0 : weight_at(output, i) * (x - y) / (2 * step);
            slope = (Slope){slope.sum + term, slope.size + fabs(term)};
        }
    }
    arena_destroy(arena);
    return slope;
}

static bool agrees(double found, Slope expected, Probing how) {
    return fabs(found - expected.sum) <= how.tolerance * fmax(1, expected.size);
}

static bool compare_probe(const char *what, const Probe *p, const Tensor *gradient, Probing how) {
    double found = 0;
    for (int64_t i = p->first; i < tensor_count(gradient); i += p->stride)
        found += tensor_get_float(gradient, i);
    Slope expected = measure(p, how.step);
    if (!agrees(found, expected, how)) expected = measure(p, how.step / 10); /* across a jump? */
    if (!agrees(found, expected, how))
        fail_msg("%s: input %d, element %d: expected %.10g, found %.10g", what, p->input,
                 (int)p->first, expected.sum, found);
    return expected.size > 0;
}

int compare_with_differences(const char *what, Program *program, Program *differentiated,
                             const Tensor *inputs, Probing probing) {
    run_passes(program, pipeline_for_interpreter);
    run_passes(differentiated, pipeline_for_interpreter);
    const Block *body = function_body(program_entry(program));
    const Tensor *gradient =
        interpret_or_fail(program_arena(program), program_entry(differentiated), inputs) +
        op_operand_count(block_last(body));
    int changed = 0;
    for (int input = 0; input < block_argument_count(body); input++) {
        if (!dtype_is_float(inputs[input].dtype)) continue;
        assert_true(type_equal(tensor_type(gradient), tensor_type(&inputs[input])));
        int64_t count = tensor_count(gradient), stride = (count / MOST_MOVED) | 1;
        Probe p = {program_entry(program), inputs, input, 0,
                   stride > probing.probes ? stride : probing.probes};
        for (; p.first < probing.probes && p.first < count; p.first++)
            changed += compare_probe(what, &p, gradient, probing);
        gradient++;
    }
    return changed;
}
