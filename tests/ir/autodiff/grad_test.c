/* What ir_grad checks and prunes, and the gradients that finite differences cannot judge. */
#include <math.h>
#include <string.h>

#include "passes/pipeline.h"
#include "tests/ir/harness.h"

/* A function under construction, with the inputs x = [1, 2] and w = [3, 5]. */
typedef struct Bench {
    Arena *arena;
    Builder *b;
    Value *x, *w;
} Bench;

static Builder *new_function(Arena *arena) {
    Program *program = program_create(arena);
    Builder *b = builder_create(program, NEW(arena, Diag));
    builder_append_to(b, function_body(program_add_function(program, "run")));
    return b;
}

static Bench bench_create(Arena *arena) {
    Builder *b = new_function(arena);
    Value *x = block_add_argument(builder_block(b), (Type){F32, DIMS(dim_of(2))}, "x");
    return (Bench){arena, b, x, block_add_argument(builder_block(b), value_type(x), "w")};
}

static void expect_result(const Bench *t, Value *value, const char *expected) {
    ir_return(t->b, VALUES(value));
    Program *program = builder_program(t->b);
    if (!diag_ok(builder_diag(t->b)) || !program_verify(program, builder_diag(t->b)))
        fail_msg("%s", builder_diag(t->b)->text);
    run_passes(program, pipeline_for_interpreter);
    Tensor inputs[] = {tensor_from_text(t->arena, "f32[2] [1, 2]"),
                       tensor_from_text(t->arena, "f32[2] [3, 5]")};
    Tensor wanted = tensor_from_text(t->arena, expected);
    assert_tensor_near(expected, interpret_or_fail(t->arena, program_entry(program), inputs),
                       &wanted, 1e-6);
}

static void expect_refusal(const Bench *t, Values gradients, const char *words) {
    assert_true(value_is_poison(gradients.at[0]));
    assert_contains(builder_diag(t->b)->text, words);
    *builder_diag(t->b) = (Diag){0};
}

static int count_ops(const Bench *t, const char *name) {
    int count = 0;
    FOR_EACH_OP (op, builder_block(t->b)) count += op_is(op, name);
    return count;
}

static void seeds_default_to_ones_and_parts_add_up(void **state) {
    Bench t = bench_create(*state);
    Value *product = ir_mul(t.b, t.x, t.w), *square = ir_mul(t.b, t.x, t.x);
    GradOptions options = {VALUES(NULL, t.w, NULL)};
    Values dx = ir_grad(t.b, VALUES(product, square, t.x), VALUES(t.x), &options);
    expect_result(&t, dx.at[0], "f32[2] [10, 26]");
}

static void bad_seeds_and_values_are_refused(void **state) {
    Bench t = bench_create(*state);
    Values y = VALUES(ir_mul(t.b, t.x, t.w)), x = VALUES(t.x);
    expect_refusal(&t, ir_grad(t.b, y, x, &(GradOptions){VALUES(t.w, t.w)}),
                   "a seed for each of 1 outputs, found 2");
    expect_refusal(&t, ir_grad(t.b, y, x, &(GradOptions){VALUES(ir_scalar(t.b, F32, 1))}),
                   "expected f32[2], found f32[]");
    expect_refusal(&t, ir_grad(t.b, y, x, &(GradOptions){VALUES(ir_cast(t.b, t.w, F64))}),
                   "expected f32[2], found f64[2]");
    expect_refusal(&t, ir_grad(t.b, y, x, &(GradOptions){VALUES(bench_create(*state).w)}),
                   "seed 0 is no value of this block");
    expect_refusal(&t, ir_grad(t.b, VALUES(ir_cast(t.b, t.x, I32)), x, NULL),
                   "output 0: expected floats, found i32[2]");
    expect_refusal(&t, ir_grad(t.b, y, VALUES(bench_create(*state).x), NULL),
                   "input 0 is no value of this block");
}

static void values_after_the_builder_are_refused(void **state) {
    Bench t = bench_create(*state);
    Value *y = ir_mul(t.b, t.x, t.w);
    builder_insert_before(t.b, value_op(y));
    expect_refusal(&t, ir_grad(t.b, VALUES(y), VALUES(t.x), NULL), "output 0 is computed after");
}

static void an_unused_input_is_an_error_unless_allowed(void **state) {
    Bench t = bench_create(*state);
    Values y = VALUES(ir_unary(t.b, "floor", t.x)), inputs = VALUES(t.x, t.w);
    expect_refusal(&t, ir_grad(t.b, y, inputs, NULL), "no output depends on input 'w'");
    Values gradients = ir_grad(t.b, y, inputs, &(GradOptions){.allow_unused = true});
    assert_null(gradients.at[1]);
    expect_result(&t, gradients.at[0], "f32[2] 0");
}

static void nothing_flows_through_a_stopped_value(void **state) {
    Bench t = bench_create(*state);
    Value *listed = ir_unary(t.b, "sin", t.x);
    Value *marked = ir_stop_gradient(t.b, ir_unary(t.b, "sin", t.x));
    Value *y = ir_mul(t.b, ir_add(t.b, ir_add(t.b, listed, marked), t.x), t.w);
    Values dx = ir_grad(t.b, VALUES(y), VALUES(t.x), &(GradOptions){.no_grad_set = VALUES(listed)});
    assert_int_equal(count_ops(&t, "cos"), 0);
    assert_int_equal(count_ops(&t, "mul"), 2); /* none for w */
    expect_result(&t, dx.at[0], "f32[2] [3, 5]");
}

static void an_input_may_depend_on_another(void **state) {
    Bench t = bench_create(*state);
    Value *u = ir_mul(t.b, t.x, t.w), *v = ir_mul(t.b, u, t.w), *y = ir_mul(t.b, v, t.x);
    Values gradients = ir_grad(t.b, VALUES(y), VALUES(v, u), NULL);
    expect_result(&t, ir_concat(t.b, gradients, 0), "f32[4] [1, 2, 3, 10]");
}

static void the_second_derivative_of_a_ramp_is_zero(void **state) {
    Bench t = bench_create(*state);
    Values slope = ir_grad(t.b, VALUES(ir_unary(t.b, "relu", t.x)), VALUES(t.x), NULL);
    expect_result(&t, ir_grad(t.b, slope, VALUES(t.x), NULL).at[0], "f32[2] 0");
}

static void a_casts_gradient_has_its_operands_type(void **state) {
    Bench t = bench_create(*state);
    Value *half = ir_cast(t.b, t.x, F16), *wide = ir_cast(t.b, half, F64);
    Values gradients = ir_grad(t.b, VALUES(ir_mul(t.b, wide, wide)), VALUES(t.x, half), NULL);
    assert_int_equal(value_dtype(gradients.at[0]), F32);
    expect_result(&t, gradients.at[1], "f16[2] [2, 4]");
}

static void a_shared_matrix_gets_one_product(void **state) {
    Bench t = bench_create(*state);
    Value *batch = ir_broadcast(t.b, t.x, dims_of(INTS(3, 4, 2)));
    Value *matrix = ir_align(t.b, t.w, 0, 2);
    Values dw = ir_grad(t.b, VALUES(ir_matmul(t.b, batch, matrix)), VALUES(matrix), NULL);
    assert_true(op_is(value_op(dw.at[0]), "matmul"));
    expect_result(&t, dw.at[0], "f32[2,1] [12, 24]");
}

static void an_op_without_a_rule_is_named(void **state) {
    Bench t = bench_create(*state);
    Block *body = block_create(block_function(builder_block(t.b))), *outer = builder_block(t.b);
    builder_append_to(t.b, body);
    ir_return(t.b, VALUES(ir_unary(t.b, "neg", block_add_argument(body, value_type(t.x), NULL))));
    builder_append_to(t.b, outer);
    Value *y = ir_result(t.b, ir_fused(t.b, VALUES(t.x), body), 0);
    expect_refusal(&t, ir_grad(t.b, VALUES(y), VALUES(t.x), NULL), "fused has no gradient rule");
}

/* ---- Kinks and overflows. Each case gives the gradient of the sum of %y. ---- */

typedef struct Edge {
    const char *ops, *x, *expected;
} Edge;

static void check_edges(Arena *arena, const Edge *edges, int count, bool custom_rules) {
    for (const Edge *e = edges; e < edges + count; e++) {
        Tensor x = tensor_from_text(arena, e->x), expected = tensor_from_text(arena, e->expected);
        Program *program =
            program_from_text(arena, arena_printf(arena, "func @run(%%x: %s) {\n%s\nreturn %%y\n}",
                                                  type_string(arena, tensor_type(&x)), e->ops));
        run_passes(program,
                   arena_printf(arena, "autodiff{inputs=x, custom_vjp=%s}, %s",
                                custom_rules ? "true" : "false", pipeline_for_interpreter));
        assert_tensor_near(e->ops, interpret_or_fail(arena, program_entry(program), &x) + 1,
                           &expected, 1e-6);
    }
}

static void kinks_have_paddles_values(void **state) {
    static const Edge either_way[] = {
        {"%y = abs %x", "f32[3] [-1, 0, 1]", "f32[3] [-1, 0, 1]"},
        {"%y = max %x, 1", "f32[3] [0, 1, 2]", "f32[3] [0, 0, 1]"},
        {"%y = min 1, %x", "f32[3] [0, 1, 2]", "f32[3] [1, 1, 0]"},
        {"%y = reduce_max %x {axes = [0]}", "f32[3] [2, 1, 2]", "f32[3] [1, 0, 1]"},
        {"%y = reduce_max %x {axes = [0], ties = 1}", "f32[3] [2, 1, 2]", "f32[3] [1, 0, 0]"},
        {"%y = reduce_min %x {axes = [0], ties = 2}", "f32[3] [1, 2, 1]", "f32[3] [0.5, 0, 0.5]"},
        {"%y = pow %x, 0", "f32[2] [0, 2]", "f32[2] 0"},
        {"%y = pow 0, %x", "f32[2] [1, 2]", "f32[2] 0"},
        {"%y = relu %x", "f32[3] [-1, 0, 1]", "f32[3] [0, 0, 1]"},
        {"%y = leaky_relu %x {slope = 0.5}", "f32[3] [-1, 0, 1]", "f32[3] [0.5, 1, 1]"},
        {"%y = clip %x, 0, 6", "f32[3] [0, 3, 6]", "f32[3] [0, 1, 0]"},
        {"%y = hard_sigmoid %x {slope = 0.25, offset = 0.5}", "f32[3] [-2, 0, 2]",
         "f32[3] [0, 0.25, 0]"},
        {"%y = hard_swish %x", "f32[3] [-3, 0, 3]", "f32[3] [0, 0.5, 1]"},
    };
    static const Edge by_rule[] = {
        {"%y = adaptive_max_pool %x {sizes = [1, 2]}", "f32[1,1,2,3] [0, 2, 2, 2, 2, 2]",
         "f32[1,1,2,3] [0, 2, 0, 0, 0, 0]"},
        {"%y = prelu %x, 0.5", "f32[3] [-1, 0, 1]", "f32[3] [0.5, 0.5, 1]"},
        {"%y = elu %x {alpha = 2}", "f32[2] [0, 1]", "f32[2] [2, 1]"},
        {"%y = sign %x", "f32[2] [0, 1]", "f32[2] 0"},
        {"%y = bce %x, 1", "f32[2] [0, 1]", "f32[2] [-1e12, 0]"},
    };
    check_edges(*state, either_way, COUNT_OF(either_way), true);
    check_edges(*state, either_way, COUNT_OF(either_way), false);
    check_edges(*state, by_rule, COUNT_OF(by_rule), true);
}

static void gradients_stay_finite_far_out(void **state) {
#define FAR "f32[2] [-200, 200]"
    static const Edge edges[] = {
        {"%y = sigmoid %x", FAR, "f32[2] 0"},
        {"%y = silu %x", FAR, "f32[2] [0, 1]"},
        {"%y = swish %x {beta = 2}", "f16[2] [-200, 200]", "f16[2] [0, 1]"},
        {"%y = elu %x", FAR, "f32[2] [0, 1]"},
        {"%y = softplus %x", FAR, "f32[2] [0, 1]"},
        {"%y = mish %x", FAR, "f32[2] [0, 1]"},
        {"%y = gelu %x", FAR, "f32[2] [0, 1]"},
        {"%y = gelu %x {approximate = true}", FAR, "f32[2] [0, 1]"},
        {"%y = softmax %x {axis = 0}", "f32[3] [-inf, -200, 200]", "f32[3] 0"},
        {"%y = log_softmax %x {axis = 0}", FAR, "f32[2] [1, -1]"},
        {"%i = constant {value = i64[1] 1}\n%y = softmax_cross_entropy %x, %i {axis = 0}",
         "f32[3] [-inf, -200, 200]", "f32[3] [0, -1, 1]"},
        {"%p = constant {value = f32[3] [0, 1, 0]}\n%y = softmax_cross_entropy %x, %p {axis = 0}",
         "f32[3] [-inf, -200, 200]", "f32[3] [0, -1, 1]"},
        {"%y = bce_with_logits %x, 0.25", "f32[3] [-200, 0, 200]", "f32[3] [-0.25, 0.25, 0.75]"},
        {"%p = sigmoid %x\n%y = bce %p, 0.25", FAR, "f32[2] 0"},
        {"%y = layer_norm %x {epsilon = 1e-5, axis = 0}", "f32[2] 1e6", "f32[2] 0"},
    };
    check_edges(*state, edges, COUNT_OF(edges), true);
    check_edges(*state, edges, COUNT_OF(edges), false);
}

/* ---- What a rule keeps alive ---- */

static bool is_backward(const Op *op) { return !strcmp(op_origin(op).op, "f_grad"); }

/* How many large temporaries of the forward pass the backward pass reads. */
static int count_kept(Arena *arena, const char *op_text, const char *custom_rules) {
    Program *program = program_from_text(
        arena,
        arena_printf(arena,
                     "func @run(%%x: f32[n,8], %%w: f32[8], %%i: i64[n,1], %%key: i64[2]) {\n"
                     "%s from(\"f\")\nreturn %%y\n}",
                     op_text));
    run_passes(
        program,
        arena_printf(arena,
                     "autodiff{inputs=\"x,w\", allow_unused=true, seeds=true, custom_vjp=%s},"
                     "prim_decompose, simplify, constant_folding, cse, dce",
                     custom_rules));
    const Block *body = function_body(program_entry(program));
    int kept = 0;
    FOR_EACH_OP (op, body) {
        if (op_class(op) != CLASS_ELEMENTWISE || !op_origin(op).op || is_backward(op)) continue;
        const Value *value = op_result(op, 0);
        bool is_read = false;
        FOR_EACH_USE (use, value) is_read |= op_origin(use_op(use)).op && is_backward(use_op(use));
        kept += is_read && value != op_operand(block_last(body), 0) &&
                dims_equal(value_shape(value), value_shape(block_argument(body, 0)));
    }
    return kept;
}

static void rules_keep_no_temporary_that_decompositions_do(void **state) {
    static const char *const ops[] = {
        "%y = softmax %x {axis = 1}",
        "%y = log_softmax %x {axis = 1}",
        "%y = softmax_cross_entropy %x, %i {axis = 1}",
        "%y = layer_norm %x, %w, %w {epsilon = 1e-5, axis = 1}",
        "%y, %m, %v = batch_norm_train %x, %w, %w {epsilon = 1e-5, axis = 1}",
        "%y = dropout %x, %key {rate = 0.1}",
        "%y = relu %x {drop_nan = true}",
        "%y = leaky_relu %x {slope = 0.1}",
        "%y = clip %x, 0, 6",
        "%y = elu %x",
        "%y = sigmoid %x",
        "%y = silu %x",
        "%y = swish %x {beta = 2}",
        "%y = hard_sigmoid %x {slope = 0.2, offset = 0.5}",
        "%y = hard_swish %x",
        "%y = gelu %x",
        "%y = gelu %x {approximate = true}",
        "%y = bce %x, 0.5",
        "%y = bce_with_logits %x, 0.5",
    };
    for (int i = 0; i < COUNT_OF(ops); i++) {
        int with = count_kept(*state, ops[i], "true"),
            without = count_kept(*state, ops[i], "false");
        if (with != 0 || without == 0)
            fail_msg("%s keeps %d with its rule, and %d without", ops[i], with, without);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(seeds_default_to_ones_and_parts_add_up),
        ARENA_TEST(bad_seeds_and_values_are_refused),
        ARENA_TEST(values_after_the_builder_are_refused),
        ARENA_TEST(an_unused_input_is_an_error_unless_allowed),
        ARENA_TEST(nothing_flows_through_a_stopped_value),
        ARENA_TEST(an_input_may_depend_on_another),
        ARENA_TEST(the_second_derivative_of_a_ramp_is_zero),
        ARENA_TEST(a_casts_gradient_has_its_operands_type),
        ARENA_TEST(a_shared_matrix_gets_one_product),
        ARENA_TEST(an_op_without_a_rule_is_named),
        ARENA_TEST(kinks_have_paddles_values),
        ARENA_TEST(gradients_stay_finite_far_out),
        ARENA_TEST(rules_keep_no_temporary_that_decompositions_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
