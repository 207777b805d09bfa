#include "tests/ir/harness.h"

#include <math.h>
#include <string.h>

#include "ir/formats/text/text.h"
#include "passes/pipeline.h"

int open_arena(void **state) {
    *state = arena_create();
    return 0;
}

int close_arena(void **state) {
    arena_destroy(*state);
    return 0;
}

static Program *parse(Arena *arena, const char *text, Diag *diag) {
    Bytes bytes = {(const unsigned char *)text, strlen(text)};
    return read_pgir(arena, "test", bytes, &(LoadOptions){0}, diag);
}

Program *program_from_text(Arena *arena, const char *text) {
    Diag diag = {0};
    Program *program = parse(arena, text, &diag);
    if (!program) fail_msg("%s\n%s", text, diag.text);
    return program;
}

void run_passes(Program *program, const char *passes) {
    Diag diag = {0};
    Target target;
    const Pipeline *pipeline = pipeline_parse(program_arena(program), NULL, passes, NULL, &diag);
    if (!pipeline || !target_find(NULL, NULL, &target, &diag) ||
        !pipeline_run(pipeline, program, &target, NULL, &diag))
        fail_msg("%s", diag.text);
}

Tensor tensor_from_text(Arena *arena, const char *text) {
    const Program *program = program_from_text(
        arena,
        arena_printf(arena, "func @run() {\n%%c = constant {value = %s}\nreturn %%c\n}", text));
    Tensor tensor =
        *value_constant(op_result(block_first(function_body(program_entry(program))), 0));
    char *memory = arena_alloc(arena, tensor_bytes(&tensor) + 1);
    tensor.data = memcpy(memory + 1, tensor.data, tensor_bytes(&tensor));
    return tensor;
}

Tensor sample_tensor(Arena *arena, DType dtype, Ints shape, unsigned seed) {
    Tensor tensor = {dtype, shape, NULL};
    assert_true(tensor_allocate(arena, &tensor));
    for (int64_t i = 0; i < tensor_count(&tensor); i++) {
        seed = seed * 1664525U + 1013904223U;
        tensor_set_int(&tensor, i, (int64_t)((seed >> 16) % 9) - 4);
    }
    return tensor;
}

Tensor *interpret_or_fail(Arena *arena, const Function *function, const Tensor *inputs) {
    Diag diag = {0};
    Tensor *outputs =
        NEW_ARRAY(arena, Tensor, op_operand_count(block_last(function_body(function))));
    if (!interpret_function(arena, function, inputs, outputs, &diag)) fail_msg("%s", diag.text);
    return outputs;
}

static bool is_near(double found, double expected, double tolerance) {
    if (isnan(expected)) return isnan(found);
    if (found == expected) return tolerance > 0 || !signbit(found) == !signbit(expected);
    return isfinite(expected) && fabs(found - expected) <= tolerance * fmax(1, fabs(expected));
}

void assert_tensor_near(const char *what, const Tensor *found, const Tensor *expected,
                        double tolerance) {
    if (!type_equal(tensor_type(found), tensor_type(expected))) {
        Arena *arena = arena_create();
        fail_msg("%s: expected %s, found %s", what, type_string(arena, tensor_type(expected)),
                 type_string(arena, tensor_type(found)));
    }
    for (int64_t i = 0; i < tensor_count(found); i++) {
        double x = tensor_get_float(found, i), y = tensor_get_float(expected, i);
        if (dtype_is_float(found->dtype) ? !is_near(x, y, tolerance)
                                         : tensor_get_int(found, i) != tensor_get_int(expected, i))
            fail_msg("%s: element %d: expected %.17g, found %.17g", what, (int)i, y, x);
    }
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("expected \"%s\" in \"%s\"", part, text);
}

static const char *one_op_text(Arena *arena, const char *op, const Tensor *operands, int count,
                               bool open) {
    Text text = text_create(arena);
    text_puts(&text, "func @run(");
    for (int i = 0; i < count; i++) {
        text_printf(&text, "%s%%x%d: %s[", i ? ", " : "", i, dtype_name(operands[i].dtype));
        for (int axis = 0; axis < operands[i].shape.count; axis++) {
            int size = (int)operands[i].shape.at[axis];
            bool is_open = open && i == 0 && size > 1;
            text_printf(&text, "%s%s%d", axis ? "," : "", is_open ? "n" : "",
                        is_open ? axis : size);
        }
        text_puts(&text, "]");
    }
    size_t name = strcspn(op, " ");
    text_printf(&text, ") {\n%%y = %.*s", (int)name, op);
    for (int i = 0; i < count; i++) text_printf(&text, "%s %%x%d", i ? "," : "", i);
    text_printf(&text, "%s\nreturn %%y\n}", op + name);
    return text.data;
}

Tensor run_op(Arena *arena, const char *op, const Tensor *operands, int count, bool open) {
    Program *program = program_from_text(arena, one_op_text(arena, op, operands, count, open));
    run_passes(program, pipeline_for_interpreter);
    return *interpret_or_fail(arena, program_entry(program), operands);
}

static int read_operands(Arena *arena, const OpCase *c, Tensor *operands) {
    int count = 0;
    for (; count < COUNT_OF(c->operands) && c->operands[count]; count++)
        operands[count] = tensor_from_text(arena, c->operands[count]);
    return count;
}

void check_case(Arena *arena, const OpCase *c, bool open, double tolerance) {
    Tensor operands[COUNT_OF(c->operands)], expected = tensor_from_text(arena, c->expected);
    int given = read_operands(arena, c, operands);
    Tensor found = run_op(arena, c->op, operands, given, open);
    assert_tensor_near(c->op, &found, &expected, tolerance);
}

void check_cases(Arena *arena, const OpCase *cases, int count, double tolerance) {
    for (int i = 0; i < count; i++) {
        check_case(arena, &cases[i], false, tolerance);
        check_case(arena, &cases[i], true, tolerance);
    }
}

void check_refusals(Arena *arena, const OpCase *cases, int count) {
    for (const OpCase *c = cases; c < cases + count; c++) {
        Tensor operands[COUNT_OF(c->operands)], result;
        int given = read_operands(arena, c, operands);
        Diag diag = {0};
        Program *program = parse(arena, one_op_text(arena, c->op, operands, given, false), &diag);
        if (program) {
            run_passes(program, pipeline_for_interpreter);
            assert_false(
                interpret_function(arena, program_entry(program), operands, &result, &diag));
        }
        assert_contains(diag.text, c->expected);
    }
}
