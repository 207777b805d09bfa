/* Pipelines as text. */
#include <string.h>

#include "passes/built_in.h"
#include "passes/pipeline.h"
#include "passes/registry.h"
#include "tests/ir/harness.h"

static const char *in_full(Arena *arena, const char *text, const char *disabled) {
    Diag diag = {0};
    const Pipeline *pipeline = pipeline_parse(arena, NULL, text, disabled, &diag);
    if (!pipeline) fail_msg("%s", diag.text);
    Text printed = text_create(arena);
    pipeline_print(&printed, pipeline);
    return printed.data;
}

static void options_are_filled_in(void **state) {
    assert_string_equal(in_full(*state, "", NULL), "");
    assert_string_equal(in_full(*state, "cse_pass,constant_folding{}", NULL),
                        "cse,constant_folding{limit=4096}");
    assert_string_equal(in_full(*state, " constant_folding { limit = 7 } , dce ", ""),
                        "constant_folding{limit=7},dce");
}

static void default_expands_in_place_and_reads_back(void **state) {
    const char *all = in_full(*state, "default", NULL);
    assert_contains(all, "conv_bn_fuse,");
    assert_string_equal(in_full(*state, all, NULL), all);
    assert_string_equal(in_full(*state, "cse,default,dce", NULL),
                        arena_printf(*state, "cse,%s,dce", all));
}

static void disabled_passes_are_left_out(void **state) {
    assert_string_equal(in_full(*state, "cse,dce,simplify,cse", "cse_pass,simplify"), "dce");
}

static void each_switch_adds_to_the_baseline(void **state) {
    const char *baseline = in_full(*state, "build_strategy", NULL);
    assert_contains(baseline, "scope=source");
    assert_null(strstr(baseline, "inplace"));
    for (const Switch *each = switches; each->name; each++) {
        const char *off = arena_printf(*state, "build_strategy{%s=false}", each->name);
        const char *on = arena_printf(*state, "build_strategy{%s}", each->name);
        assert_string_equal(in_full(*state, off, NULL), baseline);
        assert_string_not_equal(in_full(*state, on, NULL), baseline);
    }
    assert_contains(in_full(*state, "build_strategy{fuse_bn_add_act_ops,fuse_bn_act_ops}", NULL),
                    ",fuse_bn_act,fuse_bn_add_act,direct_convs,prim_decompose");
    assert_contains(in_full(*state, "build_strategy{mem_opt_skip_vars=x,enable_inplace}", NULL),
                    "buffer_shared_inplace{mem_opt_skip_vars=x");
    assert_string_equal(in_full(*state, "default{enable_inplace=false}", NULL),
                        in_full(*state, "default", "buffer_shared_inplace"));
}

static void every_pass_is_described_and_has_one_body(void **state) {
    for (int i = 0; registry_pass(NULL, i); i++) {
        const Pass *pass = registry_pass(NULL, i);
        assert_non_null(pass->help);
        assert_int_equal(!!pass->rules + !!pass->run_on_function + !!pass->run_on_program, 1);
        assert_contains(in_full(*state, pass->name, NULL), pass->name);
    }
}

static void mistakes_are_explained(void **state) {
    static const struct {
        const char *text, *disabled, *message;
    } cases[] = {
        {"simplfy", NULL, "unknown pass 'simplfy'; did you mean 'simplify'?"},
        {"conv_bn_fus_pass", NULL, "did you mean 'conv_bn_fuse'?"},
        {"cse", "constant_foldin", "did you mean 'constant_folding'?"},
        {"constant_folding{limt=1}", NULL, "unknown option 'limt'; did you mean 'limit'?"},
        {"cse{limit=1}", NULL, "pass cse: unknown option 'limit'"},
        {"constant_folding{limit=1x}", NULL, "option 'limit': expected an integer, found '1x'"},
        {"constant_folding{limit=99999999999999999999}", NULL, "expected an integer"},
        {"constant_folding{limit}", NULL, "expected '=' and a value, found '}'"},
        {"constant_folding{limit=}", NULL, "expected a value, found '}'"},
        {"constant_folding{limit=1", NULL, "expected ',' or '}', found the end"},
        {"cse,,dce", NULL, "expected a pass, found ',dce'"},
        {"build_strategy{enable_inplac}", NULL, "did you mean 'enable_inplace'?"},
        {"build_strategy{enable_addto=2}", NULL, "enable_addto: expected true or false"},
        {"cse dce", NULL, "expected ',', found 'dce'"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Diag diag = {0};
        assert_null(pipeline_parse(*state, NULL, cases[i].text, cases[i].disabled, &diag));
        assert_contains(diag.text, cases[i].message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(options_are_filled_in),
        ARENA_TEST(default_expands_in_place_and_reads_back),
        ARENA_TEST(disabled_passes_are_left_out),
        ARENA_TEST(each_switch_adds_to_the_baseline),
        ARENA_TEST(every_pass_is_described_and_has_one_body),
        ARENA_TEST(mistakes_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
