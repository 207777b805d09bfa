/* Every gradient rule against finite differences in f64, to the second derivative. */
#include <string.h>

#include "tests/ir/autodiff/cases.h"
#include "tests/ir/autodiff/differences.h"
#include "tests/ir/random.h"

static const char size_names[] = "NMK", size_digits[] = "235";

static Program *program_for(Arena *arena, const Case *c, bool open) {
    const char *last = strrchr(c->ops, '\n') ? strrchr(c->ops, '\n') + 1 : c->ops;
    bool returns = !strncmp(last, "return", strlen("return"));
    char *text = arena_printf(
        arena, "func @run(%s) {\n%.*s%s%s\n%s}", c->inputs, (int)(last - c->ops), c->ops,
        returns || *last == '%' ? "" : "%y = ", last, returns ? "" : "return %y\n");
    for (char *at = text; *at && !open; at++)
        if (strchr(size_names, *at)) *at = size_digits[strchr(size_names, *at) - size_names];
    return program_from_text(arena, text);
}

static double any_element(Random *r, const Value *input) {
    if (!dtype_is_float(value_dtype(input))) return random_in(r, 0, 2);
    double fraction = random_in(r, 1, 1000002) / 1000003.0;
    const char *name = value_name(input);
    if (!strcmp(name, "p") || !strcmp(name, "q")) return 0.1 + (0.8 * fraction);
    return !strcmp(name, "z") && one_in(r, 3) ? 0 : (4 * fraction) - 2;
}

static const Tensor *inputs_for(Arena *arena, const Case *c) {
    const Block *body = function_body(program_entry(program_for(arena, c, false)));
    Tensor *inputs = NEW_ARRAY(arena, Tensor, block_argument_count(body));
    Random r = {1};
    for (int i = 0; i < block_argument_count(body); i++) {
        const Value *input = block_argument(body, i);
        inputs[i] = (Tensor){value_dtype(input), {value_rank(input)}};
        for (int axis = 0; axis < value_rank(input); axis++)
            inputs[i].shape.at[axis] = value_dim(input, axis).constant;
        assert_true(tensor_allocate(arena, &inputs[i]));
        for (int64_t at = 0; at < tensor_count(&inputs[i]); at++)
            tensor_set_float(&inputs[i], at, any_element(&r, input));
    }
    return inputs;
}

typedef struct Variant {
    bool open, ignore_custom_rules, second;
} Variant;

/* For a second derivative this already holds the first. Its outputs are squared before, so that
 * what flows into each rule varies too. */
static Program *subject_for(Arena *arena, const Case *c, Variant v) {
    Program *program = program_for(arena, c, v.open);
    if (!v.second) return program;
    Builder *b = builder_create(program, NEW(arena, Diag));
    Op *end = block_last(function_body(program_entry(program)));
    builder_insert_before(b, end);
    for (int i = 0; i < op_operand_count(end); i++)
        op_set_operand(end, i, ir_mul(b, op_operand(end, i), op_operand(end, i)));
    append_gradients(program, v.ignore_custom_rules);
    return program;
}

static void check_every_case(Variant v) {
    enum { MOST_ELEMENTS = 1000 };
    for (const Case *c = cases; c < cases + COUNT_OF(cases); c++) {
        Arena *arena = arena_create();
        Program *differentiated = subject_for(arena, c, v);
        append_gradients(differentiated, v.ignore_custom_rules);
        Probing probing = c->kind == F32_AND_LINEAR ? (Probing){MOST_ELEMENTS, 0.25, 1e-5}
                                                    : (Probing){MOST_ELEMENTS, 1e-6, 1e-7};
        int changed = compare_with_differences(c->ops, subject_for(arena, c, v), differentiated,
                                               inputs_for(arena, c), probing);
        if ((changed == 0) != (c->kind == FLAT)) fail_msg("%s: %d probes told", c->ops, changed);
        arena_destroy(arena);
    }
}

#define VARIANT_TEST(name, ...)                                          \
    {                                                                    \
        name, check_variant, .initial_state = &(Variant) { __VA_ARGS__ } \
    }

static void check_variant(void **state) { check_every_case(*(const Variant *)*state); }

static bool is_exempt(Arena *arena, const char *name) {
    for (int i = 0; i < COUNT_OF(exempt); i++)
        if (strstr(arena_printf(arena, " %s ", exempt[i].ops), arena_printf(arena, " %s ", name)))
            return true;
    return false;
}

static void every_op_has_a_case_or_a_reason(void **state) {
    Map *checked = map_create(*state);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Program *program = subject_for(*state, &cases[i], (Variant){.open = true, .second = true});
        FOR_EACH_NESTED_OP (op, program_entry(program)) map_put(checked, op_name(op), op);
    }
    Text missing = text_create(*state);
    for (int i = 0; opdef_at(i); i++)
        if (!map_get(checked, opdef_at(i)->name) && !is_exempt(*state, opdef_at(i)->name))
            text_printf(&missing, " %s", opdef_at(i)->name);
    if (missing.length) fail_msg("cases.h has neither a case nor a reason for:%s", missing.data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        VARIANT_TEST("fixed sizes", 0),
        VARIANT_TEST("open sizes", .open = true),
        VARIANT_TEST("decomposed", .ignore_custom_rules = true),
        VARIANT_TEST("second derivatives", .second = true),
        VARIANT_TEST("second derivatives, open and decomposed", true, true, true),
        ARENA_TEST(every_op_has_a_case_or_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
