/* The rule driver, with rules made for the purpose. */
#include "passes/manager/manager.h"
#include "tests/ir/harness.h"

static const char chain[] =
    "func @run(%x: f32[2]) {\n%a = exp %x\n%b = abs %a\n%c = neg %b\nreturn %c\n}";

static bool run_rules(Program *program, const Rule *rules, Diag *diag) {
    Pass pass = {.name = "trial", .rules = rules};
    return run_step((Step){&pass, NULL}, program, NULL, diag) && program_verify(program, diag);
}

static const char *op_names(const Program *program) {
    Text text = text_create(program_arena(program));
    FOR_EACH_OP (op, function_body(program_entry(program))) text_printf(&text, "%s ", op_name(op));
    return text.data;
}

static const char *after_rules(Arena *arena, const char *text, const Rule *rules) {
    Program *program = program_from_text(arena, text);
    Diag diag = {0};
    return run_rules(program, rules, &diag) ? op_names(program) : arena_strdup(arena, diag.text);
}

static Value *build_and_decline(PassContext *context, Builder *b, Op *op) {
    (void)context;
    ir_unary(b, "sin", ir_unary(b, "cos", op_operand(op, 0)));
    return NULL;
}

static Value *to_sin(PassContext *context, Builder *b, Op *op) {
    (void)context;
    ir_unary(b, "tanh", op_operand(op, 0));
    return ir_unary(b, "sin", op_operand(op, 0));
}

static Value *to_input(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    return block_argument(op_parent(op), 0);
}

static Value *to_integers(PassContext *context, Builder *b, Op *op) {
    (void)context;
    return ir_cast(b, op_operand(op, 0), I32);
}

static Value *skip_if_only_reader(PassContext *context, Builder *b, Op *op) {
    (void)context, (void)b;
    return value_has_one_use(op_operand(op, 0)) ? op_operand(op, 0) : NULL;
}

#define RULES(...) ((const Rule[]){__VA_ARGS__, {0}})

static void what_a_rule_does_not_return_is_removed(void **state) {
    assert_string_equal(after_rules(*state, chain, RULES({"no", NULL, build_and_decline})),
                        "exp abs neg return ");
    assert_string_equal(after_rules(*state, chain, RULES({"sin", "abs", to_sin})),
                        "exp sin neg return ");
}

static void new_ops_are_visited_and_dead_ones_erased(void **state) {
    const Rule *rules = RULES({"sin", "neg", to_sin}, {"input", "sin", to_input});
    assert_string_equal(after_rules(*state, chain, rules), "return ");
}

static void an_op_is_visited_again_when_it_becomes_the_only_reader(void **state) {
    const char *text =
        "func @run(%x: f32[2]) {\n%a = exp %x\n%b = abs %a\n%c = neg %a\nreturn %b, %c\n}";
    const Rule *rules = RULES({"skip", "abs", skip_if_only_reader}, {"input", "neg", to_input});
    assert_string_equal(after_rules(*state, text, rules), "exp return ");
}

static void faulty_rules_are_errors(void **state) {
    assert_contains(after_rules(*state, chain, RULES({"again", NULL, to_sin})),
                    "pass trial: the rules do not settle; the last to apply was 'again'");
    assert_contains(after_rules(*state, chain, RULES({"cast", "abs", to_integers})),
                    "pass trial: replacing abs: expected f32[2], found i32[2]");
}

static void a_very_long_chain_needs_no_deep_stack(void **state) {
    enum { LENGTH = 100000 };
    Text text = text_create(*state);
    text_puts(&text, "func @run(%v0: f32[2]) {\n");
    for (int i = 0; i < LENGTH; i++) text_printf(&text, "%%v%d = abs %%v%d\n", i + 1, i);
    text_printf(&text, "%%y = neg %%v%d\nreturn %%y\n}", LENGTH);
    assert_string_equal(after_rules(*state, text.data, RULES({"input", "neg", to_input})),
                        "return ");
}

static void only_a_change_drops_the_memory_plan(void **state) {
    Program *program = program_from_text(
        *state,
        "func @run(%x: f32[2]) {\n%a = abs %x\n"
        "%y = fused %a {offsets = [-1]} body(%t) {\n%u = neg %t\nreturn %u\n}\nreturn %y\n}");
    const Op *kernel = op_previous(block_last(function_body(program_entry(program))));
    Diag diag = {0};
    assert_true(run_rules(program, RULES({"in a body", "neg", to_sin}), &diag));
    assert_non_null(op_find_attr(kernel, "offsets"));
    assert_true(run_rules(program, RULES({"sin", "abs", to_sin}), &diag));
    assert_null(op_find_attr(kernel, "offsets"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(what_a_rule_does_not_return_is_removed),
        ARENA_TEST(new_ops_are_visited_and_dead_ones_erased),
        ARENA_TEST(an_op_is_visited_again_when_it_becomes_the_only_reader),
        ARENA_TEST(faulty_rules_are_errors),
        ARENA_TEST(a_very_long_chain_needs_no_deep_stack),
        ARENA_TEST(only_a_change_drops_the_memory_plan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
