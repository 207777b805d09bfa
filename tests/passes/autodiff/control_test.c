/* The gradients of ops that hold blocks, against finite differences: first and second derivatives,
 * interpreted and compiled. */
#include "tests/codegen/compiled.h"

/* Each program takes x, a vector of any size, and a count, and may read the trainable w. */
static const char preamble[] = "param trainable @w: f64[1] = [0.7]\n"
                               "func @run(%x: f64[n], %count: i64[]) {\n"
                               "%zero = constant {value = i64[] 0}\n"
                               "%any = lt %zero, %count\n";

enum { SIZE = 3, MOST_ROUNDS = 3 };

typedef struct Point {
    double x[SIZE], w;
    int64_t count;
} Point;

static Program *parse(Arena *arena, const char *body, const char *passes) {
    Program *program = program_from_text(
        arena, arena_printf(arena, "%s%s\n%%sum = reduce_sum %%y {axes = [0]}\nreturn %%sum\n}",
                            preamble, body));
    run_passes(program, passes);
    return program;
}

static const Tensor *inputs_at(Arena *arena, Point *at) {
    Tensor inputs[] = {{F64, INTS(SIZE), at->x}, {I64, {0}, &at->count}};
    return arena_copy(arena, inputs, sizeof inputs);
}

static double sum_of_output(Arena *arena, Program *program, int output, Point *at) {
    param_set(program_find_param(program, "w"), PARAM_TRAINABLE, &at->w);
    const Tensor *y = interpret_or_fail(arena, program_entry(program), inputs_at(arena, at));
    double sum = 0;
    for (int64_t i = 0; i < tensor_count(&y[output]); i++) sum += tensor_get_float(&y[output], i);
    return sum;
}

/* `moved` is one of the numbers in `at`. */
static double slope(Arena *arena, Program *program, int output, Point *at, double *moved) {
    const double step = 1e-6, middle = *moved;
    *moved = middle + step;
    double above = sum_of_output(arena, program, output, at);
    *moved = middle - step;
    double below = sum_of_output(arena, program, output, at);
    *moved = middle;
    return (above - below) / (2 * step);
}

/* Outputs 1 and 2 are the gradients of output 0, and 3 and 4 are those of output 1. */
static void check_outputs(Arena *arena, Program *reference, const Tensor *found, Point *at) {
    for (int order = 0; order < 2; order++) {
        double dx[SIZE], dw = slope(arena, reference, order, at, &at->w);
        for (int i = 0; i < SIZE; i++) dx[i] = slope(arena, reference, order, at, &at->x[i]);
        assert_tensor_near("dx", &found[1 + (2 * order)], &(Tensor){F64, INTS(SIZE), dx}, 1e-6);
        assert_tensor_near("dw", &found[2 + (2 * order)], &(Tensor){F64, INTS(1), &dw}, 1e-6);
    }
}

static void check(Arena *arena, const char *body) {
    const char *twice = "autodiff{inputs=\"x,w\"}, autodiff{inputs=\"x,w\", outputs=x@GRAD}";
    Program *reference = parse(arena, body, arena_printf(arena, "%s, prim_decompose", twice));
    Program *program = parse(arena, body, twice);
    Param *w = program_find_param(program, "w");
    param_set(w, PARAM_CONSTANT, param_tensor(w)->data);
    program_refresh_facts(program);
    const Compiled *compiled = compile_or_fail(arena, program, (Build){NULL, "default"});

    Point *at = NEW(arena, Point);
    for (int64_t count = 0; count <= MOST_ROUNDS; count++) {
        *at = (Point){{0.3, -0.8, 1.1}, 0.7, count};
        param_set(program_find_param(reference, "w"), PARAM_TRAINABLE, &at->w);
        const Tensor *inputs = inputs_at(arena, at);
        const Tensor *interpreted = interpret_or_fail(arena, program_entry(reference), inputs);
        check_outputs(arena, reference, interpreted, at);
        check_outputs(arena, reference, run_or_fail(arena, compiled, inputs), at);
    }
}

static void a_branch(void **state) {
    check(*state, "%y = if %any, %x, %x body(%c, %a, %b) {\n"
                  "  %p = mul %a, %b\n %q = mul %p, @w\n %r = sin %q\n return %r\n"
                  "} else(%c, %a, %b) {\n"
                  "  %p = mul %b, @w\n %q = exp %p\n return %q\n"
                  "}");
}

static void branches_of_different_sizes(void **state) {
    check(*state, "%v = if %any, %x, %count {binds = [r]} body(%c, %a, %k) {\n"
                  "  bind_size %k {binds = [m]}\n"
                  "  %p = slice %a {starts = [0], shape = [m]}\n %q = mul %p, @w\n return %q\n"
                  "} else(%c, %a, %k) {\n"
                  "  %p = concat %a, @w {axis = 0}\n return %p\n"
                  "}\n"
                  "%s = reduce_sum %v {axes = [0]}\n %t = mul %s, %v\n %y = sin %t");
}

/* x reaches `b` only from the second round on, and the output only from the third. */
static void a_loop(void **state) {
    check(*state, "%ones = broadcast @w {shape = [n]}\n"
                  "%c, %i, %u, %v, %y = while %any, %zero, %x, %ones, %ones, %count, %x\n"
                  "body(%go, %round, %a, %b, %d, %limit, %e) {\n"
                  "  %next = add %round, 1\n %more = lt %next, %limit\n"
                  "  %p = mul %a, %e\n %q = tanh %p\n %r = mul %b, %d\n %s = mul %r, @w\n"
                  "  return %more, %next, %q, %a, %s\n"
                  "}\n");
}

static void a_loop_that_ends_on_its_data(void **state) {
    check(*state, "%limit = cast %count {to = f64}\n %far = mul %limit, 10\n"
                  "%c, %y = while %any, %x, %far body(%go, %a, %end) {\n"
                  "  %p = mul %a, %a\n %q = add %p, @w\n %s = reduce_sum %q {axes = [0]}\n"
                  "  %below = lt %s, %end\n %more = reshape %below {shape = []}\n"
                  "  %r = mul %q, 0.9\n return %more, %r\n"
                  "}");
}

static void a_loop_whose_value_grows(void **state) {
    check(*state, "%c, %i, %v = while %any, %zero, %x, %count {binds = [k]}\n"
                  "body(%go, %round, %a: f64[k], %limit) {\n"
                  "  %next = add %round, 1\n %more = lt %next, %limit\n"
                  "  %p = mul %a, @w\n %q = sin %p\n %s = reduce_sum %q {axes = [0]}\n"
                  "  %longer = concat %q, %s {axis = 0}\n return %more, %next, %longer\n"
                  "}\n"
                  "%p = mul %v, @w\n %y = mul %p, %v");
}

/* The inner loop runs as many rounds as the outer has begun, and not in the first. */
static void nested_control(void **state) {
    check(*state, "%c, %i, %v = while %any, %zero, %x, %count body(%go, %round, %a, %limit) {\n"
                  "  %next = add %round, 1\n %more = lt %next, %limit\n %later = lt 0, %round\n"
                  "  %r = if %later, %a, %next body(%p, %b, %rounds) {\n"
                  "    %d, %j, %s = while %p, %rounds, %b, %b body(%on, %left, %e, %f) {\n"
                  "      %fewer = sub %left, 1\n %again = lt 0, %fewer\n"
                  "      %g = mul %e, @w\n %h = sin %g\n %k = add %h, %f\n"
                  "      return %again, %fewer, %k\n"
                  "    }\n"
                  "    return %s\n"
                  "  } else(%p, %b, %rounds) {\n"
                  "    %s = softmax %b {axis = 0}\n return %s\n"
                  "  }\n"
                  "  return %more, %next, %r\n"
                  "}\n"
                  "%p = mul %v, @w\n %y = mul %p, %v");
}

static void a_program_that_finds_a_size(void **state) {
    check(*state, "%u, %v = run_program %x, %count {binds = [r]} body(%a, %k) {\n"
                  "  bind_size %k {binds = [m]}\n"
                  "  %p = slice %a {starts = [0], shape = [m]}\n %q = mul %p, @w\n"
                  "  return %q, %a\n"
                  "}\n"
                  "%s = reduce_sum %u {axes = [0]}\n %t = mul %s, %v\n %y = sin %t");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_branch),
        ARENA_TEST(branches_of_different_sizes),
        ARENA_TEST(a_loop),
        ARENA_TEST(a_loop_that_ends_on_its_data),
        ARENA_TEST(a_loop_whose_value_grows),
        ARENA_TEST(nested_control),
        ARENA_TEST(a_program_that_finds_a_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
