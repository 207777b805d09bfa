/* Cascades, and loads that are permuted in registers, against the interpreter.
 *
 * usage: images_test [LAST_SEED] */
#include <stdlib.h>

#include "tests/codegen/compiled.h"
#include "tests/codegen/random_program.h"
#include "tests/ir/random.h"

enum { DEFAULT_SEEDS = 4, LAYERS = 5 };

static unsigned last_seed = DEFAULT_SEEDS;

static const char passes[] = "pack_weights, simplify, cse, dce, fusion_group, schedule, "
                             "cascade{always=true}, buffer_shared_inplace, buffer_sharing";

/* Returns how many cascades the compiled program has. */
static int compare(Arena *arena, const char *cpu, const char *text) {
    Program *reference = program_from_text(arena, text), *program = program_from_text(arena, text);
    const Tensor *x = random_inputs(arena, reference, 1, 0);
    const Compiled *compiled = compile_or_fail(arena, program, (Build){cpu, passes});
    const Tensor *expected = interpret_or_fail(arena, program_entry(reference), x);
    for (int threads = 1; threads <= 3; threads++) {
        pgc_error error;
        const Tensor *found = run_compiled(arena, compiled, x, threads, &error);
        if (!found) fail_msg("%s", error.message);
        assert_tensor_near(text, found, expected, 0);
    }
    int cascades = 0;
    FOR_EACH_NESTED_OP (op, program_entry(program)) cascades += kernel_is_cascade(op);
    return cascades;
}

/* A network on integers, whose results are exact. Layer i makes %xi. */
typedef struct Chain {
    Random random;
    Text inputs, body;
    int layers, channels;
} Chain;

/* `kind` is "conv" or a window op. With `keeps_size`, the result is as large as the operand. */
static void add_sliding_layer(Chain *c, const char *kind, bool keeps_size) {
    Random *r = &c->random;
    int from = c->layers, to = ++c->layers, size = 1 + 2 * random_in(r, 0, 2);
    int dilation = random_in(r, 1, 2), span = (size - 1) * dilation, low = random_in(r, 0, span);
    text_printf(&c->body, "%%x%d = %s %%x%d", to, kind, from);
    if (*kind == 'c') {
        int groups = one_in(r, 2) ? c->channels : 1, in = c->channels / groups;
        if (groups == 1 && !keeps_size) c->channels = random_in(r, 3, 21);
        text_printf(&c->inputs, ", %%w%d: i32[%d,%d,%d,3]", to, c->channels, in, size);
        text_printf(&c->body, ", %%w%d {groups = %d, ", to, groups);
    } else {
        text_printf(&c->body, " {size = [%d, 3], ", size);
    }
    text_printf(&c->body,
                "strides = [%d, 1], dilations = [%d, 1], pad_low = [%d, 1], pad_high = [%d, 1], "
                "channels_last = true}\n",
                keeps_size ? 1 : random_in(r, 1, 2), dilation, low, span - low);
}

static void add_layer(Chain *c) {
    int skipped = c->layers, form = random_in(&c->random, 0, 3);
    add_sliding_layer(c, form == 0 ? "window_sum" : "conv", form >= 2);
    if (form < 2) return;
    text_printf(&c->body, "%%x%d = %s %%x%d, %%x%d %s\n", c->layers + 1,
                form == 2 ? "xor" : "concat", c->layers, skipped, form == 2 ? "" : "{axis = 3}");
    c->layers++;
    if (form == 3) c->channels *= 2;
}

static void random_chains(void **state) {
    Cpus cpus = runnable_cpus();
    for (unsigned seed = 1; seed <= last_seed; seed++) {
        Chain c = {{seed}, text_create(*state), text_create(*state), 0, 5};
        text_printf(&c.inputs, "%%x0: i32[%s,%d,5]", seed % 3 ? "2,41" : "n,37",
                    random_in(&c.random, 9, 40));
        for (int i = 0; i < LAYERS; i++) add_layer(&c);
        const char *text = arena_printf(*state, "func @run(%s) {\n%sreturn %%x%d\n}", c.inputs.data,
                                        c.body.data, c.layers);
        assert_true(compare(*state, cpus.at[seed % (unsigned)cpus.count], text) > 0);
    }
}

static void a_cascade_of_open_height(void **state) {
    const char *text =
        "func @run(%x: i32[2,h,33,6], %u: i32[20,6,1,1], %v: i32[20,1,3,3], %g: i32[2,1,1,20]) {\n"
        "%a = conv %x, %u {channels_last = true}\n"
        "%b = conv %a, %v {groups = 20, strides = [2, 2], pad_low = [1, 1], pad_high = [1, 1],"
        " channels_last = true}\n"
        "%c = mul %b, %g\nreturn %c\n}";
    assert_int_equal(compare(*state, NULL, text), 1);
}

/* Each reads up to both ends of its buffers, where the guard pages are. */
static void permuted_loads(void **state) {
    const char *text =
        "func @run(%x: f32[3,2,29], %s: f32[3,115], %t: f32[3,58,3], %u: i64[3,58]) {\n"
        "%a = transpose %x {perm = [0, 2, 1]}\n%shuffled = reshape %a {shape = [3, 58]}\n"
        "%strided = slice %s {starts = [0, 0], steps = [1, 2], shape = [3, 58]}\n"
        "%b = slice %t {starts = [0, 0, 2], shape = [3, 58, 1]}\n%plane = reshape %b {shape = [3, "
        "58]}\n"
        "%c = slice %u {starts = [0, 57], steps = [1, -1], shape = [3, 58]}\n%reversed = cast %c "
        "{to = f32}\n"
        "%y = concat %shuffled, %strided, %plane, %reversed {axis = 1}\nreturn %y\n}";
    Cpus cpus = runnable_cpus();
    for (int i = 0; i < cpus.count; i++) compare(*state, cpus.at[i], text);
}

static void a_conv_behind_a_channel_shuffle(void **state) {
    compare(*state, NULL,
            "func @run(%x: i32[1,5,7,2,14], %w: i32[9,14,1,1]) {\n"
            "%a = transpose %x {perm = [0, 1, 2, 4, 3]}\n%b = reshape %a {shape = [1, 5, 7, 28]}\n"
            "%c = slice %b {starts = [0, 0, 0, 13], shape = [1, 5, 7, 14]}\n"
            "%y = conv %c, %w {channels_last = true}\nreturn %y\n}");
}

int main(int argc, char **argv) {
    if (argc > 1) last_seed = (unsigned)strtoul(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        ARENA_TEST(random_chains),
        ARENA_TEST(a_cascade_of_open_height),
        ARENA_TEST(permuted_loads),
        ARENA_TEST(a_conv_behind_a_channel_shuffle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
