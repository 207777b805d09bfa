/* Programs that are too deep, too wide or too particular to come up at random. */
#include <float.h>

#include "tests/codegen/compiled.h"
#include "tests/codegen/random_program.h"

/* `body` makes %y from the inputs. Open sizes are 19. */
static void compare_on(Arena *arena, const char *cpu, const char *inputs, const char *body) {
    const char *text = arena_printf(arena, "func @run(%s) {\n%s\nreturn %%y\n}", inputs, body);
    const Program *reference = program_from_text(arena, text);
    const Tensor *x = random_inputs(arena, reference, 1, 0);
    const Compiled *compiled =
        compile_or_fail(arena, program_from_text(arena, text), (Build){cpu, "default"});
    const Tensor *expected = interpret_or_fail(arena, program_entry(reference), x);
    for (int threads = 1; threads <= 2; threads++) {
        pgc_error error;
        const Tensor *found = run_compiled(arena, compiled, x, threads, &error);
        if (!found) fail_msg("%s", error.message);
        assert_tensor_near(inputs, found, expected, DBL_MIN);
    }
}

static void compare(Arena *arena, const char *inputs, const char *body) {
    compare_on(arena, NULL, inputs, body);
}

/* `step` makes %v+ from %v-; every other value in it has # in its name. */
static void compare_chain(Arena *arena, const char *type, const char *step, int length) {
    Text text = text_create(arena);
    for (int i = 0; i < length; i++) {
        for (const char *c = step; *c; c++) {
            if (*c == '#' || (c > step && c[-1] == 'v' && (*c == '+' || *c == '-')))
                text_printf(&text, "%d", i + (*c == '+'));
            else
                text_append(&text, c, 1);
        }
        text_puts(&text, "\n");
    }
    text_printf(&text, "%%y = neg %%v%d", length);
    compare(arena, arena_printf(arena, "%%v0: %s", type), text.data);
}

static void a_long_chain_of_arithmetic(void **state) {
    compare_chain(*state, "i32[n]", "%a# = mul %v-, 3\n%v+ = add %a#, %v0", 1000);
}

static void a_chain_of_diamonds(void **state) {
    compare_chain(*state, "i32[7,7]", "%a# = transpose %v- {perm = [1, 0]}\n%v+ = sub %a#, %v-",
                  100);
}

static void a_chain_of_shuffles(void **state) {
    compare_chain(*state, "f32[6,35]",
                  "%a# = reshape %v- {shape = [10, 21]}\n%b# = transpose %a# {perm = [1, 0]}\n"
                  "%v+ = reshape %b# {shape = [6, 35]}",
                  100);
}

static void a_chain_of_shuffles_of_open_sizes(void **state) {
    compare_chain(*state, "f32[n,m,3]",
                  "%a# = transpose %v- {perm = [2, 1, 0]}\n%v+ = reshape %a# {shape = [n, m, 3]}",
                  40);
}

/* The lanes that a pad masks off have indices that lie outside every view below it. */
static void shuffles_under_pads(void **state) {
    compare_chain(*state, "i32[6,10]",
                  "%a# = transpose %v- {perm = [1, 0]}\n%b# = reshape %a# {shape = [4, 15]}\n"
                  "%c# = pad %b#, 1 {low = [0, 20], high = [1, 0]}\n"
                  "%d# = slice %c# {starts = [1, 19], shape = [4, 15]}\n"
                  "%v+ = reshape %d# {shape = [6, 10]}",
                  8);
}

/* All the lanes of a vector read one element, which in the padding does not exist. */
static void a_broadcast_under_a_pad(void **state) {
    Cpus cpus = runnable_cpus();
    for (int i = 0; i < cpus.count; i++)
        compare_on(*state, cpus.at[i], "%x: f32[3,1]",
                   "%a = broadcast %x {shape = [3, 16]}\n%b = reshape %a {shape = [48]}\n"
                   "%y = pad %b, 1 {low = [32], high = [32]}");
}

static void a_chain_of_shifts(void **state) {
    compare_chain(*state, "f32[3,300]",
                  "%a# = pad %v-, 1 {low = [0, 1], high = [0, 0]}\n"
                  "%v+ = slice %a# {starts = [0, 0], shape = [3, 300]}",
                  100);
}

static void a_chain_of_gathers(void **state) {
    compare_chain(*state, "i32[9]", "%v+ = gather %v-, %v0 {axis = 0}", 200);
    compare_chain(*state, "i32[9]", "%v+ = gather %v-, %v- {axis = 0}", 100);
}

static void a_concat_of_many_parts(void **state) {
    Text text = text_create(*state);
    text_puts(&text, "%y = concat %x");
    for (int i = 0; i < 200; i++) text_puts(&text, i % 2 ? ", %x" : ", %z");
    text_puts(&text, " {axis = 1}");
    compare(*state, "%x: f32[n,3], %z: f32[n,m]", text.data);
}

static void the_highest_rank(void **state) {
    const char *x = "%x: f32[2,2,2,1,2,3,2,1,2,2,3,3]";
    compare(*state, x, "%y = transpose %x {perm = [11, 3, 9, 0, 7, 6, 5, 4, 8, 2, 1, 10]}");
    compare(*state, x, "%y = reduce_sum %x {axes = [0, 2, 4, 6, 8, 11]}");
    compare(*state, x, "%y = matmul %x, %x");
    compare(*state, x, "%y = window_max %x {size = [1, 1, 2, 2, 1, 1, 1, 2, 1, 2]}");
    compare(*state, x, "%w = constant {value = f32[2,2,1,1,1,2,1,1,1,1,1,2] 1}\n%y = conv %x, %w");
    compare(*state, "%x: f32[n,1,1,1,m,1,1,1,1,1,1,2]", "%y = concat %x, %x {axis = 11}");
}

static void wide_windows(void **state) {
    compare(*state, "%x: f32[1,9,40,40], %w: f32[9,1,31,31]",
            "%y = conv %x, %w {groups = 9, pad_low = [15, 15], pad_high = [15, 15]}");
    compare(*state, "%x: f32[1,9,n]",
            "%y = window_sum %x {size = [3], strides = [1000000], dilations = [500000],"
            " pad_low = [1000001], pad_high = [9000000]}");
}

static void reductions_in_several_runs(void **state) {
    compare(*state, "%x: i32[300001,3]", "%y = reduce_sum %x {axes = [0]}");
    compare(*state, "%x: i64[2,1025,3]", "%y = reduce_sum %x {axes = [0, 1]}");
    compare(*state, "%x: f32[3,70001]", "%y = reduce_sum %x {axes = [1]}");
}

/* On a GPU: teams within a warp, of a warp and of a block, and reductions that are split. */
static void rows_of_every_length(void **state) {
    const char *centre = "%a = reduce_max %x {axes = [1]}\n%b = sub %x, %a\n"
                         "%c = reduce_sum %b {axes = [1]}\n%y = add %b, %c";
    static const char *const types[] = {"f32[37,12]",    "f32[9,768]",   "f64[3,5001]", "i8[5,n]",
                                        "f32[3,300,20]", "i64[2,70,37]", "f16[2,40,m]"};
    for (int i = 0; i < COUNT_OF(types); i++)
        compare(*state, arena_printf(*state, "%%x: %s", types[i]), centre);
    compare(*state, "%x: f32[2048,40]", "%y = reduce_sum %x {axes = [0]}");
    compare(*state, "%x: i32[65537]", "%a = sub %x, 9\n%y = reduce_max %a {axes = [0]}");
}

static void large_transposes(void **state) {
    compare(*state, "%x: f32[2,33,5,9], %z: f32[33]",
            "%a = transpose %x {perm = [0, 2, 3, 1]}\n%y = add %a, %z");
    compare(*state, "%x: bool[2,7,5,40]", "%y = transpose %x {perm = [0, 3, 1, 2]}");
    compare(*state, "%x: bf16[35,35]", "%a = transpose %x {perm = [1, 0]}\n%y = sub %a, %x");
    compare(*state, "%x: f64[1,n,m]", "%y = transpose %x {perm = [0, 2, 1]}");
}

static void gradients_of_lookups(void **state) {
    compare(*state, "%x: f32[5,9,8], %i: i64[5,9]",
            "%j = mul %i, 13\n%y = gather_grad %x, %j {axis = 0, size = [45]}");
    compare(*state, "%x: f64[2,n,3], %i: i64[n]", "%y = gather_grad %x, %i {axis = 1, size = [n]}");
}

/* Equal kernels are shared; these differ in nothing but a constant. */
static void kernels_that_are_almost_equal(void **state) {
    compare(*state, "%x: f64[2]",
            "%p = constant {value = f64[2] [1, 2]}\n%q = constant {value = f64[2] [1, 3]}\n"
            "%a = add %x, %p\n%b = add %x, %q\n"
            "%c = add %x, 0.1\n%d = add %x, 0.10000000000001\n"
            "%e = reshape %a {shape = [2, 1]}\n%f = reshape %c {shape = [2, 1]}\n"
            "%g = sub %e, %b\n%h = sub %f, %d\n%y = concat %g, %h {axis = 0}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_long_chain_of_arithmetic),
        ARENA_TEST(a_chain_of_diamonds),
        ARENA_TEST(a_chain_of_shuffles),
        ARENA_TEST(a_chain_of_shuffles_of_open_sizes),
        ARENA_TEST(shuffles_under_pads),
        ARENA_TEST(a_broadcast_under_a_pad),
        ARENA_TEST(a_chain_of_shifts),
        ARENA_TEST(a_chain_of_gathers),
        ARENA_TEST(a_concat_of_many_parts),
        ARENA_TEST(the_highest_rank),
        ARENA_TEST(wide_windows),
        ARENA_TEST(reductions_in_several_runs),
        ARENA_TEST(rows_of_every_length),
        ARENA_TEST(large_transposes),
        ARENA_TEST(gradients_of_lookups),
        ARENA_TEST(kernels_that_are_almost_equal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
