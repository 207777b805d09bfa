/* What an OpSet accepts and refuses. tests/plugins/ops_test.py runs such ops. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "ir/ir.h"

static void pass_on(Builder *b, const Op *op, Value **results) {
    (void)b;
    results[0] = op_operand(op, 0);
}

static void same_type(Builder *b, const Op *op, Type *results) {
    (void)b;
    results[0] = value_type(op_operand(op, 0));
}

C_KERNEL(idle, static const char *idle(const KernelCall *call) { return call ? NULL : "none"; });

static const OpDef mine = {"mine", .operands = 1, .decompose = pass_on};

static void expect_refusal(bool accepted, Diag *diag, const char *words) {
    assert_false(accepted);
    if (!strstr(diag->text, words)) fail_msg("expected '%s', found '%s'", words, diag->text);
    memset(diag, 0, sizeof *diag);
}

static void malformed_ops_are_left_out(void **state) {
    (void)state;
    const struct {
        OpDef def;
        const char *words;
    } cases[] = {
        {{"relu", .decompose = pass_on}, "'relu': a built-in op has that name"},
        {mine, "'mine': an op of that name is already defined"},
        {{NULL, .decompose = pass_on}, "expected a name"},
        {{"a b", .decompose = pass_on}, "expected a name"},
        {{"a"}, "either a decomposition or a kernel"},
        {{"a", .decompose = pass_on, .kernel = &idle_kernel}, "either a decomposition or a kernel"},
        {{"a", .kernel = &idle_kernel}, "needs `infer`"},
        {{"a", .infer = same_type, .kernel = &(CKernel){idle}}, "made by C_KERNEL"},
        {{"a", NULL, CLASS_VIEW, .decompose = pass_on}, "its class"},
        {{"a", .operands = -2, .decompose = pass_on}, "negative"},
        {{"a", .extra_results = ANY_NUMBER, .decompose = pass_on}, "0 to 11 extra results"},
        {{"a", .attrs = ATTR_DEFS({"k"}, {"k"}), .decompose = pass_on}, "'k' is declared twice"},
        {{"a", .attrs = ATTR_DEFS({"offsets"}), .infer = same_type, .kernel = &idle_kernel},
         "kept for the memory plan"},
    };
    Arena *arena = arena_create();
    Diag *diag = NEW(arena, Diag);
    OpSet *set = op_set_create(arena, diag);
    assert_true(op_set_add(set, &mine));
    for (int i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(op_set_add(set, &cases[i].def), diag, cases[i].words);
    expect_refusal(op_set_add_sized(set, &mine, sizeof mine + 8), diag, "expected an OpDef of");
    assert_null(op_set_find(set, "a"));
    assert_non_null(op_set_find(set, "mine"));
    assert_null(op_set_find(op_set_create(arena, diag), "mine"));
    arena_destroy(arena);
}

static void never_called(Builder *b, const Op *op, const Gradients *g) {
    (void)b, (void)op, (void)g;
}

/* What follows such a definition in its plugin's memory must not be taken for a rule. */
static void a_definition_from_before_gradient_rules_has_none(void **state) {
    (void)state;
    Arena *arena = arena_create();
    OpSet *set = op_set_create(arena, NEW(arena, Diag));
    OpDef old = mine;
    old.grad = never_called;
    assert_true(op_set_add_sized(set, &old, offsetof(OpDef, grad)));
    assert_true(op_set_find(set, "mine")->grad == NULL);
    arena_destroy(arena);
}

static void a_type_is_mapped_once_in_each_format(void **state) {
    (void)state;
    Arena *arena = arena_create();
    Diag *diag = NEW(arena, Diag);
    OpSet *set = op_set_create(arena, diag);
    expect_refusal(op_set_map(set, SOURCE_PADDLE, "mine", NULL), diag, "no op of that name");
    assert_true(op_set_add(set, &mine));
    assert_true(op_set_map(set, SOURCE_PADDLE, "mine", NULL));
    assert_true(op_set_importer(set, SOURCE_ONNX, "mine") == NULL);
    assert_true(op_set_map(set, SOURCE_ONNX, "mine", NULL));
    assert_true(op_set_importer(set, SOURCE_ONNX, "mine") != NULL);
    expect_refusal(op_set_map(set, SOURCE_ONNX, "mine", NULL), diag,
                   "the ONNX op 'mine': it is already mapped");
    assert_true(op_set_map(set, SOURCE_PADDLE, "relu", NULL));
    expect_refusal(op_set_map(set, SOURCE_PADDLE, "while", NULL), diag,
                   "the Paddle op 'while': pgc reads it itself");
    expect_refusal(op_set_map(set, SOURCE_PADDLE, NULL, NULL), diag, "an op type");
    arena_destroy(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(malformed_ops_are_left_out),
        cmocka_unit_test(a_definition_from_before_gradient_rules_has_none),
        cmocka_unit_test(a_type_is_mapped_once_in_each_format),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
