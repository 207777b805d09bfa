/* Programs, and ranges of their ops, inside other programs. */
#include "tests/ir/harness.h"

typedef struct Outer {
    Arena *arena;
    Builder *b;
    Function *function;
} Outer;

static Outer begin_outer(Arena *arena) {
    Program *program = program_create(arena);
    Outer o = {arena, builder_create(program, NEW(arena, Diag)),
               program_add_function(program, "run")};
    builder_append_to(o.b, function_body(o.function));
    return o;
}

static Value *constant(const Outer *o, const char *text) {
    return ir_constant(o->b, tensor_from_text(o->arena, text));
}

static Value *call(const Outer *o, const Program *program, Value *x) {
    return ir_result(o->b, ir_run_program(o->b, program_entry(program), VALUES(x)), 0);
}

static Value *gradient(const Outer *o, Value *y, Value *x) {
    return ir_grad(o->b, VALUES(y), VALUES(x), NULL).at[0];
}

static Value *param(const Outer *o, const char *name) {
    return ir_param(o->b, program_find_param(builder_program(o->b), name));
}

/* With the op whole, and then inlined. */
static void expect(const Outer *o, Value *y, const Tensor *inputs, const char *expected) {
    ir_return(o->b, VALUES(y));
    assert_string_equal(builder_diag(o->b)->text, "");
    Tensor wanted = tensor_from_text(o->arena, expected);
    for (int inlined = 0; inlined < 2; inlined++) {
        run_passes(builder_program(o->b), inlined ? "prim_decompose" : "");
        assert_tensor_near("y", interpret_or_fail(o->arena, o->function, inputs), &wanted, 0);
    }
}

static const char scale[] = "param trainable @w: f32[1] = [3]\n"
                            "func @run(%x: f32[n]) {\n %y = mul %x, @w\n return %y\n}";

static void two_calls_share_their_param(void **state) {
    const Program *f = program_from_text(*state, scale);
    Outer o = begin_outer(*state);
    Value *first = call(&o, f, constant(&o, "f32[1] [1]"));
    Value *second = call(&o, f, constant(&o, "f32[1] [2]"));
    Value *loss = ir_add(o.b, first, ir_binary_number(o.b, "mul", second, 2));
    expect(&o, gradient(&o, loss, param(&o, "w")), NULL, "f32[1] [5]");
}

static void two_programs_keep_their_params_apart(void **state) {
    Outer o = begin_outer(*state);
    Value *inner = call(&o, program_from_text(*state, scale), constant(&o, "f32[2] [1, 4]"));
    Value *y = call(&o, program_from_text(*state, scale), inner);
    expect(&o, gradient(&o, y, param(&o, "w.1")), NULL, "f32[1] [15]");
}

static void a_program_that_returns_its_input(void **state) {
    Outer o = begin_outer(*state);
    Value *x = constant(&o, "f32[2] [1, 4]");
    Value *y = call(&o, program_from_text(*state, "func @run(%x: f32[n]) {\n return %x\n}"), x);
    expect(&o, ir_add(o.b, y, gradient(&o, y, x)), NULL, "f32[2] [2, 5]");
}

/* The two programs have the same names for different sizes. */
static void sizes_follow_the_arguments(void **state) {
    const Program *f = program_from_text(
        *state, "func @run(%x: f32[m,n]) {\n %y = slice %x {starts = [1, 0], shape = [m - 1, n]}\n"
                "return %y\n}");
    Outer o = begin_outer(*state);
    Dim n = program_size(builder_program(o.b), "n", 0);
    Dim m = program_size(builder_program(o.b), "m", 1);
    Value *x = block_add_argument(function_body(o.function), (Type){F32, DIMS(n, m)}, "x");
    Tensor input = tensor_from_text(*state, "f32[3,1] [1, 2, 3]");
    expect(&o, gradient(&o, call(&o, f, x), x), &input, "f32[3,1] [0, 1, 1]");
}

static void more_results_than_axes(void **state) {
    Text text = text_create(*state);
    text_puts(&text, "func @run(%x: f32[1]) {\n %y = neg %x\n return ");
    for (int i = 0; i < 2 * MAX_RANK; i++) text_puts(&text, "%x, ");
    text_puts(&text, "%y\n}");
    Outer o = begin_outer(*state);
    const Function *f = program_entry(program_from_text(*state, text.data));
    const Op *op = ir_run_program(o.b, f, VALUES(constant(&o, "f32[1] [2]")));
    expect(&o, ir_result(o.b, op, 2 * MAX_RANK), NULL, "f32[1] [-2]");
    FOR_EACH_OP (left, function_body(o.function)) assert_false(op_is(left, "run_program"));
}

static const char chain[] = "func @run(%x: f32[n]) {\n %a = exp %x\n %b = mul %a, %a\n"
                            "%c = add %b, %a\n %d = sin %c\n return %d\n}";

static void a_range_of_ops(void **state) {
    const Op *first = block_first(function_body(program_entry(program_from_text(*state, chain))));
    const Op *last = op_next(op_next(first));
    OpRange range = {op_next(first), last, VALUES(op_result(first, 0)), VALUES(op_result(last, 0))};
    Outer o = begin_outer(*state);
    Value *a = constant(&o, "f32[2] [1, 4]");
    Value *c = ir_result(o.b, ir_run_range(o.b, &range, VALUES(a)), 0);
    expect(&o, gradient(&o, c, a), NULL, "f32[2] [3, 9]");

    range.inputs = NO_VALUES;
    assert_null(ir_run_range(o.b, &range, NO_VALUES));
    assert_contains(builder_diag(o.b)->text, "%a, which is not among its inputs");
}

static void expect_refusal(Arena *arena, const char *text, const char *x, const char *message) {
    Outer o = begin_outer(arena);
    assert_true(value_is_poison(call(&o, program_from_text(arena, text), constant(&o, x))));
    assert_contains(builder_diag(o.b)->text, message);
}

static void what_does_not_fit_is_refused(void **state) {
    expect_refusal(*state, scale, "f64[1] [1]", "input 0: expected f32[n], found f64[1]");
    expect_refusal(*state, "func @run(%x: f32[2]) {\n return %x\n}", "f32[1] [1]",
                   "input 0, axis 0: expected 2, found 1");
    expect_refusal(*state, "func @run(%x: f32[1], %y: f32[1]) {\n return %x\n}", "f32[1] [1]",
                   "expected 2 inputs, found 1");
    expect_refusal(*state, "func @run(%x: f32[n]) {\n require n >= 2, \"pairs\"\n return %x\n}",
                   "f32[1] [1]", "pairs: expected at least 2, found 1");
    expect_refusal(*state,
                   "param state @s: f32[1] = [0]\n"
                   "func @run(%x: f32[1]) {\n store %x {name = \"s\"}\n return %x\n}",
                   "f32[1] [1]", "the body cannot store 's'");
}

/* Its share of the gradient would be lost. */
static void a_param_read_inside_a_block_is_refused(void **state) {
    Program *program = program_from_text(
        *state, "param trainable @w: f32[1] = [3]\n func @run() {\n"
                "%y = run_program body() {\n %z = neg @w\n return %z\n}\n return %y\n}");
    Outer o = {*state, builder_create(program, NEW(*state, Diag)), program_entry(program)};
    Op *end = block_last(function_body(o.function));
    builder_insert_before(o.b, end);
    assert_true(value_is_poison(gradient(&o, op_operand(end, 0), param(&o, "w"))));
    assert_contains(builder_diag(o.b)->text, "'w' is read inside run_program");
}

static void a_constant_that_a_branch_copies_is_refused(void **state) {
    Outer o = begin_outer(*state);
    Value *x = constant(&o, "f32[1] [2]");
    Block *blocks[2];
    for (int i = 0; i < 2; i++) {
        builder_append_to(o.b, blocks[i] = block_create(o.function));
        ir_return(o.b, VALUES(x));
    }
    builder_append_to(o.b, function_body(o.function));
    const Op *branch = ir_if(o.b, ir_integer(o.b, BOOL, 1), blocks[0], blocks[1]);
    assert_true(value_is_poison(gradient(&o, ir_add(o.b, ir_result(o.b, branch, 0), x), x)));
    assert_contains(builder_diag(o.b)->text, "input 0 is a constant, of which if may have");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(two_calls_share_their_param),
        ARENA_TEST(two_programs_keep_their_params_apart),
        ARENA_TEST(a_program_that_returns_its_input),
        ARENA_TEST(sizes_follow_the_arguments),
        ARENA_TEST(more_results_than_axes),
        ARENA_TEST(a_range_of_ops),
        ARENA_TEST(what_does_not_fit_is_refused),
        ARENA_TEST(a_param_read_inside_a_block_is_refused),
        ARENA_TEST(a_constant_that_a_branch_copies_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
