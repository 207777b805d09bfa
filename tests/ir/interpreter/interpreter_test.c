/* Whole functions: inputs, state, kernels and errors. */
#include "tests/ir/harness.h"

static void assert_output(Arena *arena, const Tensor *found, const char *expected) {
    Tensor tensor = tensor_from_text(arena, expected);
    assert_tensor_near(expected, found, &tensor, 0);
}

static void assert_refused(Arena *arena, const char *text, const char *x, const char *y,
                           const char *message) {
    Tensor inputs[] = {tensor_from_text(arena, x), tensor_from_text(arena, y ? y : x)}, output;
    Diag diag = {0};
    const Function *function = program_entry(program_from_text(arena, text));
    assert_false(interpret_function(arena, function, inputs, &output, &diag));
    assert_contains(diag.text, message);
}

static void shared_data_outlives_each_of_its_names(void **state) {
    const Program *program = program_from_text(*state, "func @run(%x: f32[n]) {\n"
                                                       "%a = neg %x\n"
                                                       "%b = reshape %a {shape = [1, n]}\n"
                                                       "%c = mul %a, %a\n"
                                                       "%unused = neg %c\n"
                                                       "%d = neg %c\n"
                                                       "return %b, %d, %b, %x\n}");
    Tensor x = tensor_from_text(*state, "f32[2] [2, 3]");
    const Tensor *outputs = interpret_or_fail(*state, program_entry(program), &x);
    tensor_set_float(&x, 0, 7);
    assert_output(*state, &outputs[0], "f32[1,2] [-2, -3]");
    assert_output(*state, &outputs[1], "f32[2] [-4, -9]");
    assert_output(*state, &outputs[2], "f32[1,2] [-2, -3]");
    assert_output(*state, &outputs[3], "f32[2] [2, 3]");
}

static void kernels_and_prepared_state(void **state) {
    const Program *program = program_from_text(*state, "param bound @w: f32[2] = [1, 2]\n"
                                                       "param prepared @p: f32[2]\n"
                                                       "func @prepare() {\n"
                                                       "%p = mul @w, 10\n"
                                                       "return %p as \"p\"\n}\n"
                                                       "func @run(%x: f32[2]) {\n"
                                                       "%n = neg %x\n"
                                                       "%t = fused %n, @p body(%a, %b) {\n"
                                                       "%sum = add %a, %b\n"
                                                       "%product = mul %sum, %a\n"
                                                       "return %product\n}\n"
                                                       "%y = sub %n, %t\n"
                                                       "return %y, %n\n}");
    Tensor x = tensor_from_text(*state, "f32[2] [2, 3]");
    const Tensor *outputs = interpret_or_fail(*state, program_entry(program), &x);
    assert_output(*state, &outputs[0], "f32[2] [14, 48]");
    assert_output(*state, &outputs[1], "f32[2] [-2, -3]");
}

static void wrong_inputs_are_named(void **state) {
    const char *text = "func @run(%x: f32[n,2], %y: f32[n]) {\nreturn %x\n}";
    assert_refused(*state, text, "i32[1,2] 0", "f32[1] 0",
                   "input 'x': expected f32[n,2], found i32[1,2]");
    assert_refused(*state, text, "f32[1,3] 0", "f32[1] 0",
                   "input 'x': expected f32[n,2], found f32[1,3]");
    assert_refused(*state, text, "f32[1,2] 0", "f32[] 0",
                   "input 'y': expected f32[n], found f32[]");
    assert_refused(*state, text, "f32[1,2] 0", "f32[4] 0",
                   "input 'y': axis 0 is n: expected 1 as in input 'x', found 4");
}

static void unmet_requirements_name_the_op_and_the_inputs(void **state) {
    assert_refused(*state,
                   "func @run(%x: f32[n], %y: f32[m]) {\n"
                   "%z = add %x, %y from(\"sum\", \"z\")\nreturn %z\n}",
                   "f32[2] 0", "f32[3] 0",
                   "sum 'z': the operands must agree on axis 0: expected 2, found 3 "
                   "(input 'x' is f32[2], input 'y' is f32[3])");
}

static void failures_in_ops_are_errors(void **state) {
    assert_refused(
        *state,
        "func @run(%x: i32[2]) {\n%ok = lt %x, 5\n"
        "%y = check %x, %ok {message = \"expected under 5\"} from(\"lookup\")\nreturn %y\n}",
        "i32[2] [1, 8]", NULL, "lookup: expected under 5, found 8");
    assert_refused(*state, "func @run(%x: f32[2]) {\n%y = relu %x\nreturn %y\n}", "f32[2] 0", NULL,
                   "expected a primitive op, found 'relu'");
    assert_refused(*state,
                   "func @run(%x: f32[n]) {\n"
                   "%y = broadcast %x {shape = [n, n, n, n, n, n, n, n, n, n, n, n]}\nreturn %y\n}",
                   "f32[20] 0", NULL, "is too large");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(shared_data_outlives_each_of_its_names),
        ARENA_TEST(kernels_and_prepared_state),
        ARENA_TEST(wrong_inputs_are_named),
        ARENA_TEST(unmet_requirements_name_the_op_and_the_inputs),
        ARENA_TEST(failures_in_ops_are_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
