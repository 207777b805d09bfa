/* When a stretch of kernels is captured, replayed and captured again. */
#include <malloc.h>

#include "tests/cuda/runtime/example.h"

typedef struct Work {
    int64_t kernels, captures, replays, allocated;
} Work;

static Work work_so_far(void) {
    StandInCounters now = stand_in_counters();
    return (Work){now.launches, now.captures, now.graph_launches, now.allocated_bytes};
}

static Work work_since(Work start) {
    Work now = work_so_far();
    return (Work){now.kernels - start.kernels, now.captures - start.captures,
                  now.replays - start.replays, now.allocated - start.allocated};
}

static Work work_of(Session *s, const char *entry, const char *input) {
    Work start = work_so_far();
    if (session_call(s, entry, input)) fail_msg("%s", s->error.message);
    return work_since(start);
}

static bool is_direct(Work work) { return work.kernels && !work.captures && !work.replays; }

static bool is_capture(Work work, int stretches) {
    return !work.kernels && work.captures == stretches && work.replays == stretches;
}

static bool is_replay(Work work, int stretches) {
    return !work.kernels && !work.captures && work.replays == stretches && !work.allocated;
}

static void warm_up(Session *s, const char *entry, const char *input, int stretches) {
    assert_true(is_direct(work_of(s, entry, input)));
    assert_true(is_capture(work_of(s, entry, input), stretches));
    assert_true(is_replay(work_of(s, entry, input), stretches));
}

static void a_steady_step_is_one_launch(void **state) {
    Session *s = *state;
    warm_up(s, "step", "f32[4] 1", 1);
    assert_int_equal(s->library->set_learning_rate(s->state, 10, NULL), PGC_OK);
    assert_true(is_replay(work_of(s, "step", "f32[4] [0, 1, 2, 3]"), 1));
    assert_output(s, "f32[4] [4, 6, 8, 10]");
    assert_state_is(s, "w", "f32[4] [4, 15, 26, 37]");
    assert_state_is(s, "last", "f32[4] [0, 1, 2, 3]");
    assert_state_is(s, "steps", "i64[] 4");
}

static void a_check_that_fails_in_a_graph_changes_no_state(void **state) {
    Session *s = *state;
    warm_up(s, "step", "f32[4] 1", 1);
    Work start = work_so_far();
    assert_failure(s, session_call(s, "step", "f32[4] [1, 1, -7, 1]"), PGC_BAD_INPUT,
                   "expected no negative x, found -7");
    assert_true(is_replay(work_since(start), 1));
    assert_state_is(s, "w", "f32[4] [4, 5, 6, 7]");
    assert_state_is(s, "last", "f32[4] 1");
    assert_state_is(s, "steps", "i64[] 3");
    assert_true(is_replay(work_of(s, "step", "f32[4] 1"), 1));
    assert_state_is(s, "steps", "i64[] 4");
}

static void each_shape_has_its_graph(void **state) {
    Session *s = *state;
    warm_up(s, "evaluate", "f32[2,4] 1", 1);
    warm_up(s, "evaluate", "f32[1,4] 2", 1);
    assert_output(s, "f32[1,4] [3, 5, 7, 9]");
    assert_true(is_replay(work_of(s, "evaluate", "f32[2,4] 3"), 1));
    assert_output(s, "f32[2,4] [4, 7, 10, 13, 4, 7, 10, 13]");
    warm_up(s, "evaluate", "f32[300,4] 1", 1); /* the memory moves */
    work_of(s, "evaluate", "f32[1,4] 0");
    assert_output(s, "f32[1,4] 1");
}

static void each_address_on_the_device_has_its_graph(void **state) {
    Session *s = *state;
    const char *expected[] = {"f32[1,4] [2, 3, 4, 5]", "f32[1,4] [3, 5, 7, 9]"};
    float *places[] = {on_device(s, (float[]){1, 1, 1, 1}, 4),
                       on_device(s, (float[]){2, 2, 2, 2}, 4)};
    for (int i = 0; i < 6; i++) {
        Work start = work_so_far();
        pgc_tensor x = {PGC_F32, 2, {1, 4}, places[i % 2]};
        assert_int_equal(s->library->evaluate(s->context, &x, 1, s->outputs, 1, NULL), PGC_OK);
        Work work = work_since(start);
        assert_true(i < 2 ? is_direct(work) : i < 4 ? is_capture(work, 1) : is_replay(work, 1));
        assert_output(s, expected[i % 2]);
    }
}

static void each_state_has_its_graph(void **state) {
    Session *s = *state;
    warm_up(s, "step", "f32[4] 1", 1);
    pgc_state *first = s->state;
    assert_int_equal(s->library->state_create(s->model, &s->state, NULL), PGC_OK);
    assert_int_equal(s->library->context_bind(s->context, s->state, NULL), PGC_OK);
    warm_up(s, "step", "f32[4] 2", 1);
    assert_state_is(s, "w", "f32[4] [7, 8, 9, 10]");
    s->library->state_free(s->state);
    assert_int_equal(s->library->context_bind(s->context, s->state = first, NULL), PGC_OK);
    assert_true(is_replay(work_of(s, "step", "f32[4] 1"), 1));
    assert_state_is(s, "w", "f32[4] [5, 6, 7, 8]");
}

static void a_c_kernel_lies_between_two_graphs(void **state) {
    Session *s = *state;
    warm_up(s, "scanned", "f32[3] 1", 2);
    assert_true(is_replay(work_of(s, "scanned", "f32[3] [0.5, 1.5, 2.5]"), 2));
    assert_output(s, "f32[3] [0, 3, 8]");
}

static void the_rounds_of_a_loop_share_a_graph(void **state) {
    Session *s = *state;
    Work first = work_of(s, "looped", "f32[2] 0");
    assert_true(first.captures == 1 && first.replays == 2);
    assert_int_equal(work_of(s, "looped", "f32[2] 0").captures, 1); /* what precedes the loop */
    Work steady = work_of(s, "looped", "f32[2] [1, 2]");
    assert_true(!steady.captures && !steady.allocated && steady.replays == 4);
    assert_output(s, "f32[2] [15, 23]");
}

static void graphs_can_be_turned_off(void **state) {
    Session *s = *state;
    session_configure(s, (pgc_context_options){.no_graphs = true});
    for (int i = 0; i < 3; i++) assert_true(is_direct(work_of(s, "step", "f32[4] 1")));
    assert_state_is(s, "w", "f32[4] [4, 5, 6, 7]");
}

static size_t allocated_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void evaluate_twice(Session *s, int64_t rows, float *data) {
    pgc_tensor x = {PGC_F32, 2, {rows, 4}, data};
    for (int i = 0; i < 2; i++)
        assert_int_equal(s->library->evaluate(s->context, &x, 1, s->outputs, 1, NULL), PGC_OK);
}

static void only_so_many_graphs_are_kept(void **state) {
    enum { SHAPES = 140, KEPT = 128 };
    static float zeros[SHAPES * 4];
    Session *s = *state;
    Work start = work_so_far();
    int64_t objects = stand_in_counters().objects;
    for (int rows = SHAPES; rows > 0; rows--) evaluate_twice(s, rows, zeros);
    assert_int_equal(work_since(start).captures, SHAPES);
    assert_int_equal(stand_in_counters().objects - objects, KEPT);

    start = work_so_far();
    size_t bytes = allocated_bytes();
    evaluate_twice(s, KEPT, zeros);
    assert_true(is_replay(work_since(start), 2));
    assert_in_range(allocated_bytes(), 0, bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_steady_step_is_one_launch),
        SESSION_TEST(a_check_that_fails_in_a_graph_changes_no_state),
        SESSION_TEST(each_shape_has_its_graph),
        SESSION_TEST(each_address_on_the_device_has_its_graph),
        SESSION_TEST(each_state_has_its_graph),
        SESSION_TEST(a_c_kernel_lies_between_two_graphs),
        SESSION_TEST(the_rounds_of_a_loop_share_a_graph),
        SESSION_TEST(graphs_can_be_turned_off),
        SESSION_TEST(only_so_many_graphs_are_kept),
    };
    return cmocka_run_group_tests(tests, open_example, close_example);
}
