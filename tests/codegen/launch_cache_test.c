/* What `runtime_context_cache` keeps must follow the shapes, the buffers and the state. */
#include <malloc.h>

#include "tests/codegen/session.h"

#define LOWERING "prim_decompose, fusion_group{fuse=false}, schedule, buffer_sharing"

/* It has a C kernel, state, a loop, and a kernel whose size depends on the data. */
static const char program_text[] =
    "param state @w: f64[] = 2\n"
    "func @run(%x: f64[n]) {\n"
    "  %scaled = mul %x, @w\n"
    "  %sums = scan %scaled {combine = \"add\", axis = 0}\n"
    "  %yes = constant {value = bool[] true}\n"
    "  %zero = constant {value = i64[] 0}\n"
    "  %go, %i, %all, %log = while %yes, %zero, %sums, %x {binds = [k]}\n"
    "      body(%c, %round, %y: f64[n], %seen: f64[k]) {\n"
    "    %next = add %round, 1\n"
    "    %more = lt %next, 2\n"
    "    %less = sub %y, 1\n"
    "    %longer = concat %less, %seen {axis = 0}\n"
    "    return %more, %next, %less, %longer\n"
    "  }\n"
    "  %total = reduce_sum %log {axes = [0]}\n"
    "  %result = add %all, %total\n"
    "  return %result\n"
    "}\n";

static Session *open_cached(Arena *arena) {
    Build build = {.passes = LOWERING ", runtime_context_cache"};
    return session_open(arena,
                        compile_or_fail(arena, program_from_text(arena, program_text), build));
}

/* For `count` ones, with `w` as the state. */
static void check_output(const double *found, int count, double w) {
    double total = count + (w * count * (count + 1)) - (3.0 * count);
    for (int i = 0; i < count; i++) assert_true(found[i] == (w * (i + 1)) - 2 + total);
}

static void check_call(Session *s, int count, double w) {
    assert_int_equal(session_call(s, "run", arena_printf(s->arena, "f64[%d] 1", count)), PGC_OK);
    check_output(s->outputs[0].data, count, w);
    s->outputs[0] = (pgc_tensor){0};
}

static void follows_shapes_and_buffers(void **state) {
    Session *s = open_cached(*state);
    static const int counts[] = {3, 3, 100000, 3, 0, 5, 5};
    for (int i = 0; i < COUNT_OF(counts); i++) check_call(s, counts[i], 2);
}

static void follows_the_state(void **state) {
    Session *s = open_cached(*state);
    for (int w = 3; w < 8; w++) {
        pgc_state *old = s->state;
        if (w % 2) s->library->state_free(old);
        assert_int_equal(s->library->state_create(s->model, &s->state, NULL), PGC_OK);
        if (w % 2 == 0) s->library->state_free(old);
        session_set_tensor(s, "w", &(double){w});
        assert_int_equal(s->library->context_bind(s->context, s->state, NULL), PGC_OK);
        check_call(s, 4, w);
    }
}

static size_t allocated_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void takes_no_more_memory_for_more_shapes(void **state) {
    enum { LONGEST = 1000 };
    static double ones[LONGEST];
    for (int i = 0; i < LONGEST; i++) ones[i] = 1;
    Session *s = open_cached(*state);
    size_t at_first = 0;
    for (int count = LONGEST; count > 0; count--) {
        pgc_tensor x = {PGC_F64, 1, {count}, .data = ones}, y = {0};
        assert_int_equal(s->library->call(s->context, "run", &x, 1, &y, 1, NULL), PGC_OK);
        check_output(y.data, count, 2);
        if (count == LONGEST) at_first = allocated_bytes();
    }
    assert_int_equal(allocated_bytes(), at_first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(follows_shapes_and_buffers),
        ARENA_TEST(follows_the_state),
        ARENA_TEST(takes_no_more_memory_for_more_shapes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
