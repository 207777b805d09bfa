/* The decomposition of conv_transpose against its direct definition, over many geometries. */
#include "tests/ir/harness.h"

typedef struct Axis {
    int in, size, stride, dilation, low, high;
} Axis;

typedef struct Geometry {
    int groups, ins, outs; /* channels in a group */
    int axes;
    const Axis *axis;
} Geometry;

static int output_size(Axis a) {
    return (a.in - 1) * a.stride + a.dilation * (a.size - 1) + 1 - a.low - a.high;
}

/* Where an input pixel and a filter cell land in an output image; -1 if they are cropped. */
static int64_t landing(const Geometry *g, int64_t pixel, int64_t cell) {
    int64_t place = 0, scale = 1;
    for (int i = g->axes - 1; i >= 0; i--) {
        Axis a = g->axis[i];
        int64_t at = pixel % a.in * a.stride + cell % a.size * a.dilation - a.low;
        if (at < 0 || at >= output_size(a)) return -1;
        place += at * scale;
        scale *= output_size(a);
        pixel /= a.in;
        cell /= a.size;
    }
    return place;
}

static int64_t image_size(const Tensor *t) {
    return tensor_count(t) / (t->shape.at[0] * t->shape.at[1]);
}

static void scatter(const Geometry *g, const Tensor *operands, Tensor *y) {
    const Tensor *x = &operands[0], *filter = &operands[1], *bias = &operands[2];
    int64_t pixels = image_size(x), cells = image_size(filter), places = image_size(y);
    for (int64_t i = 0; i < tensor_count(y); i++)
        tensor_set_int(y, i, tensor_get_int(bias, i / places % y->shape.at[1]));
    for (int64_t i = 0; i < tensor_count(x); i++) {
        int64_t channel = i / pixels % x->shape.at[1], batch = i / pixels / x->shape.at[1];
        for (int64_t j = 0; j < g->outs * cells; j++) {
            int64_t place = landing(g, i % pixels, j % cells);
            if (place < 0) continue;
            place += (batch * y->shape.at[1] + channel / g->ins * g->outs + j / cells) * places;
            int64_t product =
                tensor_get_int(x, i) * tensor_get_int(filter, channel * g->outs * cells + j);
            tensor_set_int(y, place, tensor_get_int(y, place) + product);
        }
    }
}

static const char *describe(Arena *arena, const Geometry *g) {
    static const char *const names[] = {"strides", "dilations", "pad_low", "pad_high"};
    Text text = text_create(arena);
    text_printf(&text, "conv_transpose {groups = %d", g->groups);
    for (int list = 0; list < COUNT_OF(names); list++) {
        text_printf(&text, ", %s = [", names[list]);
        for (int i = 0; i < g->axes; i++) {
            Axis a = g->axis[i];
            text_printf(&text, "%s%d", i ? ", " : "",
                        (int[]){a.stride, a.dilation, a.low, a.high}[list]);
        }
        text_puts(&text, "]");
    }
    text_puts(&text, "}");
    return text.data;
}

static void check_geometry(const Geometry *g) {
    int ins = g->groups * g->ins, outs = g->groups * g->outs;
    Ints x = INTS(2, ins), filter = INTS(ins, g->outs), y = INTS(2, outs);
    for (int i = 0; i < g->axes; i++) {
        x.at[x.count++] = g->axis[i].in;
        filter.at[filter.count++] = g->axis[i].size;
        y.at[y.count++] = output_size(g->axis[i]);
    }
    Arena *arena = arena_create();
    Tensor operands[] = {sample_tensor(arena, F32, x, 1), sample_tensor(arena, F32, filter, 2),
                         sample_tensor(arena, F32, INTS(outs), 3)};
    Tensor expected = sample_tensor(arena, F32, y, 0);
    scatter(g, operands, &expected);
    for (int open = 0; open < 2; open++) {
        Tensor found = run_op(arena, describe(arena, g), operands, 3, open);
        assert_tensor_near(describe(arena, g), &found, &expected, 0);
    }
    arena_destroy(arena);
}

/* Takes a choice among `count` out of a number that holds several. */
static int pick(unsigned *choices, unsigned count) {
    unsigned choice = *choices % count;
    *choices /= count;
    return (int)choice;
}

enum { AXIS_CHOICES = 2 * 4 * 4 * 3 * 4 * 5 };

static Axis axis_number(unsigned n) {
    Axis a;
    a.in = 1 + 2 * pick(&n, 2);
    a.size = 1 + pick(&n, 4);
    a.stride = 1 + pick(&n, 4);
    a.dilation = 1 + pick(&n, 3);
    a.low = (int[]){0, 1, 2, 5}[pick(&n, 4)];
    a.high = (int[]){-3, -1, 0, 1, 4}[pick(&n, 5)];
    return a;
}

static void every_small_geometry_of_one_axis(void **state) {
    (void)state;
    for (unsigned n = 0; n < AXIS_CHOICES; n++)
        if (output_size(axis_number(n)) > 0)
            check_geometry(&(Geometry){2, 2, 3, 1, (Axis[]){axis_number(n)}});
}

static void pairs_of_axes(void **state) {
    (void)state;
    for (unsigned n = 0; n < AXIS_CHOICES; n += 7) {
        Axis rows = axis_number(n), columns = axis_number((n * 389 + 11) % AXIS_CHOICES);
        if (output_size(rows) > 0 && output_size(columns) > 0)
            check_geometry(&(Geometry){1 + (int)(n % 2), 2, 2, 2, (Axis[]){rows, columns}});
    }
}

static void many_axes(void **state) {
    (void)state;
    Axis even = {2, 4, 2, 1, 1, 1}, triple = {2, 3, 3, 1, 0, -1}, odd = {2, 3, 2, 1, 1, 0};
    Axis pair = {1, 2, 2, 1, 0, 0};
    check_geometry(&(Geometry){2, 2, 3, 2, (Axis[]){even, triple}});
    check_geometry(&(Geometry){2, 1, 2, 3, (Axis[]){triple, pair, even}});
    check_geometry(&(Geometry){1, 2, 2, 3, (Axis[]){odd, even, triple}});
    check_geometry(&(Geometry){1, 1, 2, 5, (Axis[]){pair, pair, even, pair, pair}});
}

static void alike_phases_take_one_conv_with_the_bias_after_it(void **state) {
    Program *program = program_from_text(
        *state,
        "func @run(%x: f32[1,3,h,w], %f: f32[3,5,4,2], %b: f32[5]) {\n"
        "%y = conv_transpose %x, %f, %b {strides = [2, 2], pad_low = [1, 0]}\nreturn %y\n}");
    run_passes(program, "prim_decompose");
    int convs = 0;
    FOR_EACH_OP (op, function_body(program_entry(program))) {
        if (!op_is(op, "conv")) continue;
        convs++;
        assert_string_equal(type_string(*state, value_type(op_operand(op, 1))), "f32[20,3,2,1]");
        assert_string_equal(op_name(use_op(value_first_use(op_result(op, 0)))), "add");
    }
    assert_int_equal(convs, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_small_geometry_of_one_axis),
        cmocka_unit_test(pairs_of_axes),
        cmocka_unit_test(many_axes),
        ARENA_TEST(alike_phases_take_one_conv_with_the_bias_after_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
