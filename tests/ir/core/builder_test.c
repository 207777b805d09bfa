/* What the builder refuses, what it knows of values, and what the verifier finds. */
#include <string.h>

#include "ir/formats/text/text.h"
#include "tests/ir/harness.h"

#define INPUTS                                                                         \
    "func @run(%x: f32[2,3], %i: i32[2], %image: f32[1,4,5,5], %filter: f32[6,2,3,3]," \
    " %open: f32[n,m]) {\n"

typedef struct Case {
    const char *ops, *expected;
} Case;

static const char *with_inputs(Arena *arena, const char *ops) {
    return arena_printf(arena, "%s%s\nreturn %%y\n}", INPUTS, ops);
}

static void check_errors(Arena *arena, const Case *cases, int count) {
    for (const Case *c = cases; c < cases + count; c++) {
        const char *text = with_inputs(arena, c->ops);
        Diag diag = {0};
        Bytes bytes = {(const unsigned char *)text, strlen(text)};
        if (read_pgir(arena, "test", bytes, &(LoadOptions){0}, &diag))
            fail_msg("accepted: %s", c->ops);
        assert_contains(diag.text, c->expected);
    }
}

static void ill_typed_ops_are_refused(void **state) {
    static const Case cases[] = {
        {"%y = add %x", "add: expected 2 operands, found 1"},
        {"%y = add %x, %i", "one element type, found f32[2,3] and i32[2]"},
        {"%y = add %x, %image", "must agree on axis 2: expected 2, found 5"},
        {"%y = exp %i", "exp: expected floats, found i32[2]"},
        {"%y = not %x", "expected bools or integers"},
        {"%y = select %x, %x, %x", "expected a bool condition"},
        {"%y = reshape %x", "needs the attribute 'shape'"},
        {"%y = reshape %x {shape = [7]}", "number of elements: expected 6, found 7"},
        {"%y = reshape %x {shape = [-2, -3]}", "axis 0: expected at least 0, found -2"},
        {"%y = transpose %x {perm = [1, 1]}", "expected a permutation"},
        {"%y = broadcast %x {shape = [4, 3]}", "only a size of 1 can be broadcast"},
        {"%y = broadcast %x {shape = [1000000000, 1000000000, 2, 3]}", "too large"},
        {"%y = slice %x {starts = [0, 1], shape = [2, 3]}", "axis 1 must be long enough"},
        {"%y = slice %x {starts = [0, 0], steps = [-1, 1], shape = [2, 3]}", "inside axis 0"},
        {"%y = slice %x {starts = [0, 0], steps = [0, 1], shape = [2, 3]}", "step of axis 0 is 0"},
        {"%y = slice %open {starts = [n, 0], shape = [1, m]}", "axis 0 must be long enough"},
        {"%y = pad %x, 0 {low = [0, -1], high = [0, 0]}", "the padding of axis 1"},
        {"%y = pad %x, %x {low = [0, 1], high = [0, 0]}", "a fill of rank 0"},
        {"%y = concat %x, %image {axis = 0}", "operands of one rank"},
        {"%y = gather %x, %x {axis = 0}", "expected integer indices"},
        {"%y = gather %x, %i {axis = 2}", "expected an axis in [0, 2), found 2"},
        {"%y = reduce_sum %x {axes = [1, 1]}", "axis 1 is listed twice"},
        {"%y = matmul %x, %x", "must match the rows of f32[2,3]: expected 2, found 3"},
        {"%y = conv %image, %filter", "channels must match the filter"},
        {"%y = conv %image, %filter {groups = 4}", "4 groups do not divide"},
        {"%y = conv %image, %filter {groups = 2, strides = [1, 0]}", "expected 'strides' in [1,"},
        {"%y = window_max %image {size = [7, 1]}", "too short for the window"},
        {"%y = window_max %image {size = [2]}", "expected 2 items in 'size', found 1"},
    };
    check_errors(*state, cases, COUNT_OF(cases));
}

#define KERNEL(attrs, ops) "%y = fused %x " attrs " body(%a) {\n" ops "\n}"
#define FILTER "%f = constant {value = f32[1,1,3,3] 1}\n"
#define SUM "%s = reduce_sum %a {axes = [1]}\n"

static void illegal_kernels_are_refused(void **state) {
    static const Case cases[] = {
        {KERNEL("", "%r = relu %a\nreturn %r"), "relu is not a primitive"},
        {KERNEL("", SUM "%r = reduce_max %s {axes = [0]}\nreturn %r"), "a kernel of its own"},
        {KERNEL("", "%t = transpose %a {perm = [1, 0]}\n%m = matmul %a, %t\n%r = reduce_sum %m "
                    "{axes = [1]}\nreturn %r"),
         "a kernel of its own"},
        {KERNEL("", SUM "%r = transpose %s {perm = [1, 0]}\nreturn %r"),
         "transpose cannot be part"},
        {KERNEL("", "%c = concat %a, %a {axis = 0}\n%r = neg %c\nreturn %r"), "neg cannot be part"},
        {KERNEL("", SUM "return %a"), "does not depend on the reduce_sum"},
        {KERNEL("", "%t = transpose %a {perm = [1, 0]}\nreturn %a, %t"),
         "result 1 needs loops of its own"},
        {KERNEL("{tile = [1, 8], depth = 4}", "return %a"),
         "only a matmul with a tile takes a depth"},
        {KERNEL("{tile = [1, 8], panels = 2}", "return %a"), "only a conv with 'winograd'"},
        {FILTER "%y = conv %f, %f {winograd = 3}", "expected 'winograd' to be 2 or 4"},
        {FILTER "%y = conv %f, %f {strides = [2, 2], winograd = 4}", "it has a stride"},
        {FILTER "%y = fused %f {tile = [8, 32], block = 99, panels = 9, depth = 32} body(%a) {\n"
                "%c = conv %a, %a {winograd = 4}\nreturn %c\n}",
         "bytes of scratch memory"},
        {KERNEL("{tile = [0, 8]}", "return %a"), "expected a tile from [1,1]"},
        {KERNEL("{block = 0}", "return %a"), "expected a block of 1"},
        {"%y = fused %x body(%a: f32[3,2]) {\nreturn %a\n}", "expected f32[3,2], found f32[2,3]"},
    };
    check_errors(*state, cases, COUNT_OF(cases));
}

#define COPY(to, from, offset) \
    to " = fused " from " {offsets = [" offset "]} body(%a) {\nreturn %a\n}\n"
#define CHAIN(first, second, third) \
    COPY("%p", "%image", first)     \
    COPY("%q", "%p", second) COPY("%r", "%q", third) COPY("%y", "%r", "-1")

static void a_memory_plan_keeps_live_values_apart(void **state) {
    static const Case cases[] = {
        {CHAIN("0", "0", "448"), "%p at offset 0 overlaps %q at offset 0"},
        {CHAIN("0", "384", "896"), "%p at offset 0 overlaps %q at offset 384"},
        {CHAIN("0", "448", "64"), "%r at offset 64 overlaps %q at offset 448"},
        {CHAIN("0", "450", "0"), "%q at offset 450: expected a multiple of 64"},
        {CHAIN("-1", "448", "0"), "%p at offset -1"},
    };
    check_errors(*state, cases, COUNT_OF(cases));
    assert_non_null(program_from_text(*state, with_inputs(*state, CHAIN("0", "448", "0"))));
}

static void assert_invalid(Program *program, const char *expected) {
    Diag diag = {0};
    assert_false(program_verify(program, &diag));
    assert_contains(diag.text, expected);
}

static void the_verifier_finds_bad_edits(void **state) {
    Program *program = program_from_text(*state, with_inputs(*state, "%a = neg %x\n%y = abs %a"));
    Block *body = function_body(program_entry(program));
    Op *first = block_first(body);
    op_set_operand(first, 0, op_result(op_next(first), 0));
    assert_invalid(program, "neg: operand 0 is not defined before it");
    op_set_operand(first, 0, block_argument(body, 1));
    assert_invalid(program, "its operands give i32[2], but its result is f32[2,3]");
    op_set_operand(first, 0, block_argument(body, 0));
    op_erase(block_last(body));
    assert_invalid(program, "a block must end in return");
}

static void an_error_is_reported_once_with_its_origin(void **state) {
    Diag diag = {0};
    Program *program = program_create(*state);
    Builder *b = builder_create(program, &diag);
    builder_append_to(b, function_body(program_add_function(program, "run")));
    builder_set_origin(b, (Origin){"scale", "out"});
    Value *x = ir_unary(b, "exp", ir_integer(b, I32, 1));
    x = ir_transpose(b, ir_reshape(b, ir_add(b, x, x), DIMS(dim_of(1), dim_of(1))), INTS(1, 0));
    assert_true(value_is_poison(ir_cast(b, ir_slice_axis(b, x, 3, dim_of(0), 1, dim_of(1)), I8)));
    assert_string_equal(diag.text, "scale 'out': exp: expected floats, found i32[]\n");
}

static void what_is_not_proved_is_required_once(void **state) {
    const char *ops = "%a = add %open, %x\n%b = add %x, %open\n"
                      "%y = slice %open {starts = [0, 0], shape = [n/2, m]}";
    const Function *run = program_entry(program_from_text(*state, with_inputs(*state, ops)));
    assert_int_equal(function_requirement_count(run), 2);
}

#define SIZES "%s = dims {values = [n, 2*m, 6]}\n"

static void shape_arithmetic_is_tracked(void **state) {
    static const Case cases[] = {
        {SIZES "%y = mul %s, 3", "[3*n,6*m,18]"},
        {SIZES "%y = div %s, 2", "[n/2,m,3]"},
        {SIZES "%y = max %s, 1", "[max(n, 1),max(2*m, 1),6]"},
        {SIZES "%y = slice %s {starts = [2], steps = [-2], shape = [2]}", "[6,n]"},
        {SIZES "%k = constant {value = i32[1] [1]}\n%g = gather %s, %k {axis = 0}\n"
               "%y = concat %g, %s {axis = 0}",
         "[2*m,n,2*m,6]"},
        {SIZES "%c = lt %s, 0\n%t = select %c, 1, %s\n%y = cast %t {to = i32}", "[n,2*m,6]"},
        {"%c = constant {value = i64[2] [-7, 7]}\n%y = div %c, 2", "[-3,3]"},
        /* Not known: the rounding of a size that may be negative, an undecided test, wrapping. */
        {SIZES "%t = sub %s, 3\n%y = div %t, 2", "unknown"},
        {SIZES "%y = lt %s, 4", "unknown"},
        {"%c = constant {value = i32[] 2147483647}\n%y = add %c, 1", "unknown"},
        {SIZES "%t = mul %s, 4294967296\n%u = slice %t {starts = [0], shape = [1]}\n"
               "%y = cast %u {to = i32}",
         "unknown"},
    };
    for (const Case *c = cases; c < cases + COUNT_OF(cases); c++) {
        const Program *program = program_from_text(*state, with_inputs(*state, c->ops));
        const Value *y = op_operand(block_last(function_body(program_entry(program))), 0);
        Dim elements[MAX_KNOWN];
        Dims found = {0};
        bool known = value_known_elements(y, elements, &found.count);
        memcpy(found.at, elements, sizeof(Dim) * (size_t)found.count);
        assert_string_equal(known ? dims_string(*state, found) : "unknown", c->expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(ill_typed_ops_are_refused),
        ARENA_TEST(illegal_kernels_are_refused),
        ARENA_TEST(a_memory_plan_keeps_live_values_apart),
        ARENA_TEST(the_verifier_finds_bad_edits),
        ARENA_TEST(an_error_is_reported_once_with_its_origin),
        ARENA_TEST(what_is_not_proved_is_required_once),
        ARENA_TEST(shape_arithmetic_is_tracked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
