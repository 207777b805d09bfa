#include <stdlib.h>
#include <string.h>

#include "ir/formats/text/elements.h"
#include "ir/formats/text/text.h"
#include "tests/ir/formats/scratch.h"

static Program *parse(Scratch *s, const char *text) {
    return read_pgir(s->arena, "t.pgir", bytes_of(text), &(LoadOptions){0}, &s->diag);
}

static const char *print(Scratch *s, const Program *program) {
    assert_string_equal(s->diag.text, "");
    Text text = text_create(s->arena);
    pgir_print(&text, program);
    return text.data;
}

static void assert_prints_as(Scratch *s, const char *written, const char *printed) {
    assert_string_equal(print(s, parse(s, written)), printed);
    assert_string_equal(print(s, parse(s, printed)), printed);
}

static const char everything[] =
    "pgir 1\n"
    "\n"
    "param @w: f32[2,2] = [1, -0, inf, 1e-45]\n"
    "param bound @\"a \\\"b\\\"\\\\\\x0a\xff\": i64[2] = [-9223372036854775808, "
    "9223372036854775807]\n"
    "param @flag: bool[] = true\n"
    "param @none: u8[0] = []\n"
    "param prepared @wt: f32[2,2]\n"
    "\n"
    "func @prepare() {\n"
    "  %0 = param {name = \"w\"} : f32[2,2]\n"
    "  %1 = transpose %0 {perm = [1, 0]} : f32[2,2]\n"
    "  return %1 as \"wt\"\n"
    "}\n"
    "\n"
    "func @run(%\"x/y\": f32[n,2], %z: f32[m,2]) {\n"
    "  require n >= 2, \"two rows\" from(_, \"v\")\n"
    "  require n == m, \"as many\" from(\"op\")\n"
    "  %w = param {name = \"wt\"} : f32[2,2]\n"
    "  %y.0 = fused %\"x/y\", %w {tile = [4, 8], by_line = false} : f32[n,2] from(\"mul\", \"y\") "
    "body(%a: f32[n,2], %w: f32[2,2]) {\n"
    "    %p = matmul %a, %w : f32[n,2] from(\"mul\", \"y\")\n"
    "    %c = constant {value = f32[] nan} : f32[]\n"
    "    %q = max %p, %c : f32[n,2]\n"
    "    return %q\n"
    "  }\n"
    "  %h = cast %y.0 {to = bf16} : bf16[n,2]\n"
    "  %d = dims {values = [-n + 3, 2*((n + 1)/2) - 1, max(n, m), m*n, n/m]} : i64[5]\n"
    "  return %h as \"first\", %d, %h as \"\"\n"
    "}\n";

static void printed_text_reads_back_the_same(void **state) {
    assert_prints_as(*state, everything, everything);
}

static void hand_written_text_may_be_loose(void **state) {
    assert_prints_as(*state,
                     "\xef\xbb\xbf// no version, and lines that end in CRLF\r\n"
                     "param @w : f32[2, 2] = [[1, 2.0], [+3e0, .5],]\r\n"
                     "param @ones: i8[3] = 1\r\n"
                     "func @run(%x: f32[n, 2]) {\t// a comment\r\n"
                     "  require n % 2 == 0\r\n"
                     "  %y = matmul %x,\r\n @w\r\n"
                     "  %c = lt -1.5e+1, %y\r\n"
                     "  %z = select %c, 0, %y\r\n"
                     "  return %z }",
                     "pgir 1\n\n"
                     "param @w: f32[2,2] = [1, 2, 3, 0.5]\n"
                     "param @ones: i8[3] = [1, 1, 1]\n\n"
                     "func @run(%x: f32[n,2]) {\n"
                     "  require n - 2*(n/2) == 0, \"the program has a requirement\"\n"
                     "  %0 = param {name = \"w\"} : f32[2,2]\n"
                     "  %y = matmul %x, %0 : f32[n,2]\n"
                     "  %1 = constant {value = f32[] -15} : f32[]\n"
                     "  %c = lt %1, %y : bool[n,2]\n"
                     "  %2 = constant {value = f32[] 0} : f32[]\n"
                     "  %z = select %c, %2, %y : f32[n,2]\n"
                     "  return %z\n"
                     "}\n");
}

static void values_that_share_a_name_are_told_apart(void **state) {
    Scratch *s = *state;
    Program *program = parse(s, "func @run(%x: f32[]) {\n%a = neg %x\n%b = neg %a\n"
                                "%x.0 = neg %b\n%2 = neg %x.0\nreturn %2 }");
    Op *first = block_first(function_body(program_entry(program)));
    value_set_name(op_result(first, 0), "x");
    value_set_name(op_result(op_next(first), 0), NULL);
    const char *printed = print(s, program);
    assert_non_null(
        strstr(printed, "%x.1 = neg %x : f32[]\n  %3 = neg %x.1 : f32[]\n  %x.0 = neg %3"));
    assert_prints_as(s, printed, printed);
}

static void assert_bits_survive(Scratch *s, Tensor tensor) {
    Text text = text_create(s->arena);
    elements_print(&text, &tensor);
    Scanner scanner = scanner_create(s->arena, "t", bytes_of(text.data), &s->diag);
    Tensor read = {tensor.dtype, tensor.shape};
    elements_parse(&scanner, s->arena, &read);
    assert_string_equal(s->diag.text, "");
    assert_memory_equal(read.data, tensor.data, tensor_bytes(&tensor));
}

static void every_number_keeps_its_bits(void **state) {
    Scratch *s = *state;
    enum { HALVES = 1 << 16 };
    uint16_t *data = NEW_ARRAY(s->arena, uint16_t, HALVES);
    for (int i = 0; i < HALVES; i++) data[i] = (uint16_t)i;
    assert_bits_survive(s, (Tensor){F16, INTS(HALVES), data});
    assert_bits_survive(s, (Tensor){BF16, INTS(HALVES), data});
    unsigned short seed[3] = {1};
    for (int i = 0; i < HALVES; i++) data[i] = (uint16_t)nrand48(seed);
    for (int dtype = 0; dtype < BOOL; dtype++)
        assert_bits_survive(s, (Tensor){(DType)dtype, INTS(HALVES / 8), data});
}

static void mistakes_are_located_and_named(void **state) {
    Scratch *s = *state;
#define IN_RUN(ops) "func @run(%x: f32[n,2]) {\n" ops "\nreturn %x }"
    static const char *const cases[][2] = {
        {"", "t.pgir:1:1: expected a function to run, such as 'func @run', found the end"},
        {"pgir 2", "1:1: expected pgir version 1, found 2, which needs a newer pgc"},
        {"fnuc @run", "1:1: expected 'param' or 'func', found 'fnuc'"},
        {"param @w: f33[1]", "1:11: expected an element type such as f32 or i64, found 'f33'"},
        {"param @w: f32[3] = [1, 2]", "1:21: expected 3 items, found 2"},
        {"param @w: f32[1] = [1, 2]", "1:24: expected 1 items, found more"},
        {"param @w: f32[2,1] = [[1, 2]]", "expected 1 items, found more"},
        {"param @w: f32[2] = [1 2]", "1:23: expected ',' or ']', found '2'"},
        {"param @w: i8[] = 128", "expected an integer that fits i8, found '128'"},
        {"param @w: i64[] = 9223372036854775808", "fits i64"},
        {"param @w: i32[] = 1.5", "fits i32, found '1.5'"},
        {"param @w: f16[] = 70000", "expected a number that fits f16, found '70000'"},
        {"param @w: f32[] = 0x100000000", "fits f32"},
        {"param @w: bool[] = 2", "expected true or false, found '2'"},
        {"param @w: f32[-1]", "expected between 0 and"},
        {"param @w: f32[1,1,1,1,1,1,1,1,1,1,1,1,1]", "expected at most 12 items"},
        {"param @w: f32[] = 1 param @w: f32[] = 1", "1:27: param @w is already declared"},
        {"param @\"w\n", "1:8: expected a closing '\"'"},
        {"param @\"\\x00\"", "1:9: expected \\\", \\\\ or \\x01 to \\xff"},
        {"param @w: f32[9] " IN_RUN(""), "t.pgir: expected the data of param 'w' in t.pgir.safe"},
        {"func @run(%x: f32[], %x: f32[]) {", "1:22: %x is already defined"},
        {"func @run(%x: f32[n+1]) {", "1:20: expected ',' or ']', found '+'"},
        {"func @run() {\n}", "2:1: expected an op, or 'return', found '}'"},
        {IN_RUN("") IN_RUN(""), "function @run is already defined"},
        {IN_RUN("%y = neg %z"),
         "2:10: expected a value that is defined above in this block, found %z"},
        {IN_RUN("%y = neg @z"), "2:10: expected a param that is declared above, found @z"},
        {IN_RUN("%x = neg %x"), "2:1: %x is already defined"},
        {IN_RUN("%y = neg %x : f32[n,3]"),
         "2:1: expected %y to be written as f32[n,2], found f32[n,3]"},
        {IN_RUN("neg %x"), "2:1: expected 1 result name, found 0"},
        {IN_RUN("%y, %z = neg %x"), "2:1: expected 1 result name, found 2"},
        {IN_RUN("%y = neg %x, %x"), "2:1: neg: expected 1 operands, found 2"},
        {IN_RUN("%y = neg 1"), "2:10: a bare number needs another operand"},
        {IN_RUN("%y = add %x, 1e99"), "2:14: expected a number that fits f32"},
        {IN_RUN("%y = transpose %x {prem = []}"),
         "expected one of the attributes perm, found 'prem'"},
        {IN_RUN("%y = cast %x {to = i8, to = u8}"), "2:24: cast: 'to' is given twice"},
        {IN_RUN("%y = dims {values = [k]}"), "2:22: expected a number or an open size of an input"},
        {IN_RUN("%y = dims {values = [n/0]}"), "2:22: this size overflows or divides by zero"},
        {IN_RUN("%y = fused %x body(%a) { return %x }"), "in this block, found %x"},
        {IN_RUN("%y = fused body(%a) { return %a }"), "expected 0 arguments"},
        {IN_RUN("require 1 >= 2, \"why\""), "2:1: why: expected at least 2, found 1"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_null(parse(s, cases[i][0]));
        assert_reported(s, cases[i][1]);
    }
}

static void faulty_ops_are_listed_together(void **state) {
    Scratch *s = *state;
    assert_null(parse(s, IN_RUN("%a = matmull %x, %x {a = \"}\"}\n%b = add %a, 1\n"
                                "%c = swizzle %b body(%d) {\nreturn %d\n}\n%e = not %x")));
    assert_int_equal(s->diag.count, 3);
    assert_reported(s, "t.pgir:2:6: unsupported op 'matmull'; did you mean 'matmul'?\n"
                       "t.pgir:4:6: unsupported op 'swizzle'; a plugin can define it "
                       "(--load-pass-plugin)\n"
                       "t.pgir:7:1: not");
}

static void nesting_is_bounded(void **state) {
    Scratch *s = *state;
    static const char *const cases[][2] = {
        {"require ", "("}, {"require ", "min(1,"}, {"", "%y = fused body() {\n"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Text text = text_create(s->arena);
        text_printf(&text, "func @run() {\n%s", cases[i][0]);
        for (int depth = 0; depth < 100000; depth++) text_puts(&text, cases[i][1]);
        assert_null(parse(s, text.data));
        assert_reported(s, "levels of nesting");
    }
}

/* Whatever a damaged text means, it is refused with a message or it prints and reads again. */
static void check_damaged(Scratch *s, const char *text) {
    Scratch inner = {arena_create()};
    const Program *program = parse(&inner, text);
    if (program) {
        const char *printed = print(s, program);
        assert_prints_as(&inner, printed, printed);
    } else {
        assert_reported(&inner, "t.pgir");
    }
    arena_destroy(inner.arena);
}

static void damaged_text_is_refused_or_read(void **state) {
    Scratch *s = *state;
    for (size_t i = 0; i < strlen(everything); i++) {
        char *text = arena_strdup(s->arena, everything);
        for (const char *byte = "0 \n%\"-}"; *byte; byte++) {
            text[i] = *byte;
            check_damaged(s, text);
        }
        text[i] = '\0';
        check_damaged(s, text);
    }
}

static void text_is_told_from_other_formats(void **state) {
    (void)state;
    assert_true(looks_like_pgir(bytes_of("\xef\xbb\xbf\n// about it\npgir 7")));
    assert_true(looks_like_pgir(bytes_of("# a wrong comment\nfunc @run")));
    assert_false(looks_like_pgir(bytes_of("{\"name\": \"func @run\"}")));
    assert_false(looks_like_pgir(bytes_of("parameters")));
    assert_false(looks_like_pgir(bytes_of("")));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(printed_text_reads_back_the_same),
        SCRATCH_TEST(hand_written_text_may_be_loose),
        SCRATCH_TEST(values_that_share_a_name_are_told_apart),
        SCRATCH_TEST(every_number_keeps_its_bits),
        SCRATCH_TEST(mistakes_are_located_and_named),
        SCRATCH_TEST(faulty_ops_are_listed_together),
        SCRATCH_TEST(nesting_is_bounded),
        SCRATCH_TEST(damaged_text_is_refused_or_read),
        cmocka_unit_test(text_is_told_from_other_formats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
