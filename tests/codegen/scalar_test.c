/* The arithmetic of compiled code: at the edges of each element type, and its accuracy. */
#include <float.h>
#include <math.h>

#include "tests/codegen/compiled.h"

static const double real_edges[] = {NAN,     INFINITY, -INFINITY, 0,      -0.0,  1,
                                    -1,      0.5,      -0.5,      1.5,    2.5,   -3,
                                    0.49,    127.9,    -129,      255.5,  65504, 0x1p-14,
                                    8388609, 0x1p31,   -0x1p31,   0x1p63, 3e38,  -3e38};
static const int64_t integer_edges[] = {
    0,         1,         -1,        2,         -7,       127,       -128,      255,  2049,
    INT16_MAX, INT16_MIN, INT32_MAX, INT32_MIN, 16777217, INT64_MAX, INT64_MIN, 65520};

static int edge_count(DType dtype) {
    return dtype_is_float(dtype) ? COUNT_OF(real_edges) : COUNT_OF(integer_edges);
}

static Tensor new_vector(Arena *arena, DType dtype, int64_t count) {
    Tensor tensor = {dtype, INTS(count), NULL};
    assert_true(tensor_allocate(arena, &tensor));
    return tensor;
}

/* With `period` 1 and `edge_count`, two of these hold every pair. */
static Tensor edges(Arena *arena, DType dtype, int period) {
    int count = edge_count(dtype);
    Tensor tensor = new_vector(arena, dtype, (int64_t)count * count + 1);
    for (int i = 0; i < tensor_count(&tensor); i++) {
        if (dtype_is_float(dtype))
            tensor_set_float(&tensor, i, real_edges[i / period % count]);
        else
            tensor_set_int(&tensor, i, integer_edges[i / period % count]);
    }
    return tensor;
}

/* Compiled code may flush them to zero, even one that would round up to the least normal bf16. */
static void flush_denormals(Tensor *tensor) {
    for (int64_t i = 0; dtype_is_float(tensor->dtype) && i < tensor_count(tensor); i++) {
        double x = tensor_get_float(tensor, i);
        if (fabs(x) <= (tensor->dtype == F64 ? DBL_MIN : FLT_MIN))
            tensor_set_float(tensor, i, copysign(0, x));
    }
}

static double tolerance_of(const Op *op) {
    static const double tolerances[] = {[F32] = 3e-7, [F64] = 1e-15, [F16] = 1e-3, [BF16] = 8e-3};
    Scalar scalar = op_def(op)->scalar;
    if (scalar == SCALAR_MIN || scalar == SCALAR_MAX) return DBL_MIN; /* either zero will do */
    bool approximate = scalar == SCALAR_POW ||
                       (scalar >= SCALAR_EXP && scalar <= SCALAR_COS && scalar != SCALAR_SQRT);
    return approximate ? tolerances[value_dtype(op_result(op, 0))] : 0;
}

/* With no optimising passes, the ops reach the back end as they are written. */
static void compare(Arena *arena, const char *text, const Tensor *inputs, const char *cpu) {
    const Function *reference = program_entry(program_from_text(arena, text));
    Tensor *expected = interpret_or_fail(arena, reference, inputs);
    const Compiled *compiled = compile_or_fail(arena, program_from_text(arena, text), (Build){cpu});
    Tensor *found = run_or_fail(arena, compiled, inputs);
    const Op *end = block_last(function_body(reference));
    for (int i = 0; i < op_operand_count(end); i++) {
        const Op *op = value_op(op_operand(end, i));
        const char *what = arena_printf(arena, "output %d, %s of %s, on %s", i, op_name(op),
                                        dtype_name(inputs->dtype), cpu ? cpu : "this machine");
        flush_denormals(&expected[i]);
        flush_denormals(&found[i]);
        assert_tensor_near(what, &found[i], &expected[i], tolerance_of(op));
    }
}

typedef VEC(const char *) Lines;

/* Each line is an op on %x and %y, and gives an output. */
static const char *program_text(Arena *arena, const Tensor *x, const Lines *lines) {
    Text text = text_create(arena);
    const char *type = type_string(arena, tensor_type(x));
    text_printf(&text, "func @run(%%x: %s, %%y: %s) {\n", type, type);
    for (int i = 0; i < lines->count; i++) text_printf(&text, "%%r%d = %s\n", i, lines->items[i]);
    for (int i = 0; i < lines->count; i++) text_printf(&text, "%s %%r%d", i ? "," : "return", i);
    text_puts(&text, "\n}");
    return text.data;
}

static bool takes(const OpDef *def, DType dtype) {
    Arena *arena = arena_create();
    Program *program = program_create(arena);
    Builder *b = builder_create(program, NEW(arena, Diag));
    builder_append_to(b, function_body(program_add_function(program, "run")));
    Value *x = ir_scalar(b, dtype, 1);
    bool ok = ir_create(b, def->name, VALUES(x, def->operands == 2 ? x : NULL), NO_ATTRS, NULL);
    arena_destroy(arena);
    return ok;
}

static void compare_at_edges(Arena *arena, DType dtype, const Lines *lines, const char *cpu) {
    Tensor inputs[] = {edges(arena, dtype, 1), edges(arena, dtype, edge_count(dtype))};
    compare(arena, program_text(arena, inputs, lines), inputs, cpu);
}

static void every_op_at_every_pair_of_edges(void **state) {
    Arena *arena = *state;
    Cpus cpus = runnable_cpus();
    for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        Lines lines = {0};
        for (int i = 0; opdef_at(i); i++) {
            const OpDef *def = opdef_at(i);
            if (def->op_class == CLASS_ELEMENTWISE && takes(def, dtype))
                VEC_PUSH(
                    arena, &lines,
                    arena_printf(arena, "%s %%x%s", def->name, def->operands > 1 ? ", %y" : ""));
        }
        assert_true(lines.count >= 8);
        for (DType to = 0; to < DTYPE_COUNT; to++)
            VEC_PUSH(arena, &lines, arena_printf(arena, "cast %%x {to = %s}", dtype_name(to)));
        for (int i = 0; i < cpus.count; i++) compare_at_edges(arena, dtype, &lines, cpus.at[i]);
    }
}

/* These ops take shorter ways when an operand is a constant. */
static void ops_with_a_constant_operand(void **state) {
    static const char *const names[] = {"min", "max", "div", "rem"};
    static const char *const numbers[] = {"0", "3", "-1", "nan", "-0"};
    static const DType dtypes[] = {F32, I8, I64, U8};
    Arena *arena = *state;
    for (const DType *dtype = dtypes; dtype < dtypes + COUNT_OF(dtypes); dtype++) {
        Lines lines = {0};
        int count = *dtype == F32 ? COUNT_OF(numbers) : *dtype == U8 ? 2 : 3;
        for (int i = 0; i < COUNT_OF(names) * count; i++) {
            const char *name = names[i / count], *number = numbers[i % count];
            VEC_PUSH(arena, &lines, arena_printf(arena, "%s %%x, %s", name, number));
            VEC_PUSH(arena, &lines, arena_printf(arena, "%s %s, %%x", name, number));
        }
        compare_at_edges(arena, *dtype, &lines, NULL);
    }
}

static void compare_on_one_input(Arena *arena, Tensor x, const char *first, const char *second) {
    Lines lines = {(const char *[]){first, second}, 2};
    compare(arena, program_text(arena, &x, &lines), (Tensor[]){x, x}, NULL);
}

static void every_16_bit_float(void **state) {
    for (DType dtype = F16; dtype <= BF16; dtype++) {
        Tensor x = new_vector(*state, dtype, 1 << 16);
        for (int i = 0; i < 1 << 16; i++) ((uint16_t *)x.data)[i] = (uint16_t)i;
        compare_on_one_input(*state, x, "cast %x {to = f32}", "mul %x, 0.3");
    }
}

/* Every f32 that lies halfway between two f16 or bf16 values, with its neighbours. */
static void rounding_to_16_bits(void **state) {
    Tensor x = new_vector(*state, F32, 3 << 20);
    for (uint32_t i = 0; i < 3 << 20; i++) ((uint32_t *)x.data)[i] = (i / 3 << 12) + i % 3 - 1;
    compare_on_one_input(*state, x, "cast %x {to = f16}", "cast %x {to = bf16}");
}

static double ulps_off(float found, double exact) {
    float rounded = (float)exact;
    if (isnan(exact)) return isnan(found) ? 0 : INFINITY;
    if (found == rounded || (fabs(exact) < 1.001 * FLT_MIN && found == 0)) return 0;
    return isfinite(found) ? fabs(found - exact) / ldexp(1, ilogb(exact) - 23) : INFINITY;
}

static void functions_are_within_a_few_ulps(void **state) {
    static const struct {
        const char *name;
        double (*exact)(double);
        double ulps;
    } functions[] = {{"exp", exp, 2}, {"log", log, 3}, {"tanh", tanh, 3}, {"erf", erf, 3}};
    enum { STRIDE = 2039 };
    Arena *arena = *state;
    Tensor x = new_vector(arena, F32, UINT32_MAX / STRIDE);
    for (uint32_t i = 0; i < UINT32_MAX / STRIDE; i++) ((uint32_t *)x.data)[i] = i * STRIDE;
    flush_denormals(&x);
    Lines lines = {0};
    for (int i = 0; i < COUNT_OF(functions); i++)
        VEC_PUSH(arena, &lines, arena_printf(arena, "%s %%x", functions[i].name));
    Cpus cpus = runnable_cpus();
    for (const char **cpu = cpus.at; cpu < cpus.at + cpus.count; cpu++) {
        Program *program = program_from_text(arena, program_text(arena, &x, &lines));
        const Compiled *compiled = compile_or_fail(arena, program, (Build){*cpu});
        const Tensor *found = run_or_fail(arena, compiled, (Tensor[]){x, x});
        for (int f = 0; f < COUNT_OF(functions); f++) {
            const float *in = x.data, *out = found[f].data;
            for (int64_t i = 0; i < x.shape.at[0]; i++) {
                double off = ulps_off(out[i], functions[f].exact(in[i]));
                if (off > functions[f].ulps)
                    fail_msg("%s(%a) on %s is %g ulps off", functions[f].name, in[i], *cpu, off);
            }
        }
    }
}

static const Compiled *compile_text(Arena *arena, const char *text) {
    return compile_or_fail(arena, program_from_text(arena, text), (Build){.passes = "default"});
}

/* Added one by one in f32, these would be several percent off. */
static void long_sums_stay_accurate(void **state) {
    enum { ROWS = 2000003, COUNT = 2 * ROWS };
    const Compiled *compiled = compile_text(*state, "func @run(%x: f32[n,2]) {\n"
                                                    "%all = reduce_sum %x {axes = [0, 1]}\n"
                                                    "%columns = reduce_sum %x {axes = [0]}\n"
                                                    "return %all, %columns }");
    Tensor x = new_vector(*state, F32, COUNT);
    for (int i = 0; i < COUNT; i++) ((float *)x.data)[i] = 0.1F;
    x.shape = INTS(ROWS, 2);
    const Tensor *sums = run_or_fail(*state, compiled, &x);
    assert_true(fabs(tensor_get_float(&sums[0], 0) / (0.2 * (int)ROWS) - 1) < 2e-5);
    assert_true(fabs(tensor_get_float(&sums[1], 1) / (0.1 * (int)ROWS) - 1) < 2e-5);
}

static void a_check_reports_the_first_bad_element(void **state) {
    const Compiled *compiled = compile_text(
        *state, "func @run(%x: i32[n]) {\n"
                "%ok = lt 0, %x\n"
                "%y = check %x, %ok {message = \"expected more\"} from(\"op\", \"v\")\n"
                "%z = pad %y, 0 {low = [3], high = [2]}\n"
                "return %z }");
    for (int bad = 0; bad <= 37; bad++) {
        Tensor x = new_vector(*state, I32, 37);
        for (int i = 0; i < 37; i++) tensor_set_int(&x, i, i < bad ? 1 : -i);
        pgc_error error;
        bool accepted = run_compiled(*state, compiled, &x, 1, &error);
        assert_int_equal(accepted, bad == 37);
        if (!accepted)
            assert_string_equal(error.message,
                                arena_printf(*state, "op 'v': expected more, found %d", -bad));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(every_op_at_every_pair_of_edges),
        ARENA_TEST(ops_with_a_constant_operand),
        ARENA_TEST(every_16_bit_float),
        ARENA_TEST(rounding_to_16_bits),
        ARENA_TEST(functions_are_within_a_few_ulps),
        ARENA_TEST(long_sums_stay_accurate),
        ARENA_TEST(a_check_reports_the_first_bad_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
