/* Collectives in compiled code, with a thread for each rank. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/codegen/session.h"

enum { RANKS = 3, SPOILT = 0xff };

/* ---- A group of threads. While a collective is under way, its data is spoilt. ---- */

typedef struct Ticket {
    pgc_collective collective;
    size_t bytes;
    unsigned char given[];
} Ticket;

typedef struct Rank Rank;

struct Rank {
    pgc_group group;
    Rank *all;
    pthread_barrier_t *barrier;
    const Ticket *finishing;
    int under_way, most_under_way;

    Session *session;
    const char *entry, *input;
    pgc_status status;
};

static pgc_status start(pgc_group *group, const pgc_collective *c, void **place, pgc_error *error) {
    (void)error;
    size_t bytes = (size_t)c->count * pgc_dtype_size(c->dtype);
    Ticket *ticket = *place = malloc(sizeof *ticket + bytes);
    if (!ticket) return PGC_NO_RESOURCES;
    *ticket = (Ticket){*c, bytes};
    memcpy(ticket->given, c->data, bytes);
    memset(c->data, SPOILT, bytes);
    Rank *rank = (Rank *)group;
    if (++rank->under_way > rank->most_under_way) rank->most_under_way = rank->under_way;
    return PGC_OK;
}

static void add_up(const Rank *all, const pgc_collective *c) {
    Tensor sums = {(DType)c->dtype, INTS(c->count), c->data}, terms = sums;
    for (int64_t i = 0; i < c->count; i++) {
        double sum = 0;
        for (int k = 0; k < RANKS; k++) {
            terms.data = (void *)all[k].finishing->given;
            sum += tensor_get_float(&terms, i);
        }
        tensor_set_float(&sums, i, sum);
    }
}

static pgc_status finish(pgc_group *group, void *handle, pgc_error *error) {
    (void)error;
    Rank *rank = (Rank *)group;
    const Ticket *ticket = rank->finishing = handle;
    const pgc_collective *c = &ticket->collective;
    bool is_untouched = true;
    for (size_t i = 0; i < ticket->bytes; i++) is_untouched &= ((uint8_t *)c->data)[i] == SPOILT;
    pthread_barrier_wait(rank->barrier);
    if (c->kind == PGC_SUM)
        add_up(rank->all, c);
    else
        memcpy(c->data, rank->all[c->root].finishing->given, ticket->bytes);
    pthread_barrier_wait(rank->barrier);
    rank->under_way--;
    free(handle);
    return is_untouched ? PGC_OK : PGC_GROUP_ERROR;
}

static void *act(void *data) {
    Rank *rank = data;
    Session *s = rank->session;
    rank->status = rank->entry ? session_call(s, rank->entry, rank->input)
                               : s->library->context_join(s->context, &rank->group, &s->error);
    return NULL;
}

/* Each rank calls its entry point or, without one, joins the group. */
static void act_together(Rank *ranks) {
    pthread_barrier_t barrier;
    pthread_t threads[RANKS];
    pthread_barrier_init(&barrier, NULL, RANKS);
    for (int i = 0; i < RANKS; i++) {
        ranks[i].barrier = &barrier;
        assert_int_equal(pthread_create(&threads[i], NULL, act, &ranks[i]), 0);
    }
    for (int i = 0; i < RANKS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < RANKS; i++) ranks[i].barrier = NULL;
    pthread_barrier_destroy(&barrier);
}

static void free_arena(void *data, size_t size) {
    (void)size;
    arena_destroy(data);
}

static void open_rank(Arena *arena, Rank *ranks, int number, const Compiled *compiled) {
    Arena *own = arena_create();
    arena_defer(arena, free_arena, own, 0);
    ranks[number] = (Rank){{sizeof(pgc_group), number, RANKS, .start = start, .finish = finish},
                           ranks,
                           .session = session_open(own, compiled)};
}

static const Compiled *compile_text(Arena *arena, const char *text, const char *passes) {
    return compile_or_fail(arena, program_from_text(arena, text), (Build){.passes = passes});
}

static Rank *open_ranks(Arena *arena, const char *text, const char *passes) {
    const Compiled *compiled = compile_text(arena, text, passes);
    Rank *ranks = NEW_ARRAY(arena, Rank, RANKS);
    for (int i = 0; i < RANKS; i++) open_rank(arena, ranks, i, compiled);
    return ranks;
}

static void assert_all_succeeded(const Rank *ranks) {
    for (int i = 0; i < RANKS; i++)
        if (ranks[i].status) fail_msg("rank %d: %s", i, ranks[i].session->error.message);
}

static Rank *joined(Rank *ranks) {
    act_together(ranks);
    assert_all_succeeded(ranks);
    return ranks;
}

static void call_all(Rank *ranks, const char *entry, const char *const inputs[RANKS]) {
    for (int i = 0; i < RANKS; i++) ranks[i].entry = entry, ranks[i].input = inputs[i];
    act_together(ranks);
}

#define CALL_ALL(ranks, entry, ...) call_all(ranks, entry, (const char *const[]){__VA_ARGS__})

static void assert_output_is(const Rank *rank, int index, const char *expected) {
    Tensor found = session_output(rank->session, index);
    Tensor wanted = tensor_from_text(rank->session->arena, expected);
    assert_tensor_near("output", &found, &wanted, 1e-12);
}

/* ---- The tests ---- */

static const char collectives[] = "param state @total: f32[2] = 0\n"
                                  "func @step(%x: f32[2]) {\n"
                                  "  %ok = lt -0.5, %x\n"
                                  "  %whole = cast %x {to = i32}\n"
                                  "  %good = check %whole, %ok {message = \"negative\"}\n"
                                  "  %sum = all_reduce %x\n"
                                  "  %last = broadcast_from %good {root = 2}\n"
                                  "  %rank = rank\n"
                                  "  %total = add @total, %sum\n"
                                  "  store %total {name = \"total\"}\n"
                                  "  return %sum, %last, %rank\n"
                                  "}\n"
                                  "func @any(%x: f32[n]) {\n"
                                  "  %sum = all_reduce %x\n"
                                  "  return %sum\n"
                                  "}\n";

static void step_well(Rank *ranks) {
    CALL_ALL(ranks, "step", "f32[2] [1, 2]", "f32[2] [10, 20]", "f32[2] [100, 200]");
    assert_all_succeeded(ranks);
}

static void collectives_span_the_group(void **state) {
    static const char *const pipelines[] = {NULL, "default"};
    for (int k = 0; k < COUNT_OF(pipelines); k++) {
        Rank *ranks = open_ranks(*state, collectives, pipelines[k]);
        session_set_tensor(ranks[0].session, "total", (float[]){1000, 2000});
        step_well(joined(ranks));
        for (int i = 0; i < RANKS; i++) {
            assert_output_is(&ranks[i], 0, "f32[2] [111, 222]");
            assert_output_is(&ranks[i], 1, "i32[2] [100, 200]");
            assert_output_is(&ranks[i], 2, arena_printf(*state, "i64[] %d", i));
            assert_state_is(ranks[i].session, "total", "f32[2] [1111, 2222]");
        }
    }
}

static void a_lone_context_is_a_group_of_one(void **state) {
    Rank *rank = open_ranks(*state, collectives, "default");
    assert_int_equal(session_call(rank->session, "any", "f32[1] [5]"), PGC_OK);
    assert_output_is(rank, 0, "f32[1] [5]");
    assert_failure(rank->session, session_call(rank->session, "step", "f32[2] [1, 2]"),
                   PGC_BAD_ARGUMENT, "expected a root below 1");
}

static void a_call_fails_on_all_ranks_or_on_none(void **state) {
    Rank *ranks = joined(open_ranks(*state, collectives, "default"));
    static const char *const faults[][2] = {{"f32[2] [1, -1]", "negative"},
                                            {"f32[1] [1]", "expected f32[2]"}};
    for (int k = 0; k < COUNT_OF(faults); k++) {
        CALL_ALL(ranks, "step", "f32[2] [1, 2]", faults[k][0], "f32[2] [1, 2]");
        assert_failure(ranks[1].session, ranks[1].status, PGC_BAD_INPUT, faults[k][1]);
        for (int i = 0; i < RANKS; i += 2)
            assert_failure(ranks[i].session, ranks[i].status, PGC_RANK_FAILED, "on rank 1");
    }
    step_well(ranks);
    for (int i = 0; i < RANKS; i++) assert_state_is(ranks[i].session, "total", "f32[2] [111, 222]");
}

static void assert_all_differ(const Rank *ranks, const char *message) {
    for (int i = 0; i < RANKS; i++)
        assert_failure(ranks[i].session, ranks[i].status, PGC_RANKS_DIFFER, message);
}

static void ranks_that_differ_are_told(void **state) {
    Rank *ranks = joined(open_ranks(*state, collectives, "default"));
    CALL_ALL(ranks, "any", "f32[1] [1]", "f32[1] [1]", "f32[2] [1, 2]");
    assert_all_differ(ranks, "different sizes");
    ranks[2].entry = "step";
    act_together(ranks);
    assert_all_differ(ranks, "different entry points");
    step_well(ranks);

    ranks = open_ranks(*state, collectives, "default");
    open_rank(*state, ranks, 1, compile_text(*state, collectives, NULL));
    act_together(ranks);
    assert_all_differ(ranks, "different programs");
}

/* Of the sum over the ranks of x * (sum of x) + 2 * x * (x of rank 1). */
static void gradients_are_those_of_the_ranks_sum(void **state) {
    const char *text = "param state @unused: f64[] = 0\n"
                       "func @step(%x: f64[1]) {\n"
                       "  %sum = all_reduce %x\n"
                       "  %second = broadcast_from %x {root = 1}\n"
                       "  %twice = mul %second, 2\n"
                       "  %both = add %sum, %twice\n"
                       "  %y = mul %x, %both\n"
                       "  store @unused {name = \"unused\"}\n"
                       "  return %y\n"
                       "}\n";
    Rank *ranks = joined(open_ranks(*state, text, "autodiff{inputs=x},default"));
    CALL_ALL(ranks, "step", "f64[1] [1]", "f64[1] [10]", "f64[1] [100]");
    assert_all_succeeded(ranks);
    assert_output_is(&ranks[0], 1, "f64[1] [242]");
    assert_output_is(&ranks[1], 1, "f64[1] [464]");
    assert_output_is(&ranks[2], 1, "f64[1] [242]");
}

/* The mean of the squares would lose the variance altogether. */
static void statistics_are_stable_for_unequal_batches(void **state) {
    const char *text = "param state @one: f32[1] = 1\n"
                       "func @step(%x: f32[n,1]) {\n"
                       "  %y, %m, %v = batch_norm_train %x, @one, @one {epsilon = 0, axis = 1}\n"
                       "  return %m, %v\n"
                       "}\n";
    Rank *ranks = joined(open_ranks(*state, text, "default{sync_batch_norm}"));
    CALL_ALL(ranks, "step", "f32[3,1] [100000, 100002, 100004]", "f32[0,1] []",
             "f32[1,1] [100010]");
    assert_all_succeeded(ranks);
    for (int i = 0; i < RANKS; i++) {
        assert_output_is(&ranks[i], 0, "f32[1] [100004]");
        assert_output_is(&ranks[i], 1, "f32[1] [14]");
    }
}

static const char layers[] = "param trainable @a: f64[2,2] = [[1, 0.5], [-1, 0.25]]\n"
                             "param trainable @b: f64[2,2] = [[0.5, 1], [1, -0.5]]\n"
                             "param trainable @c: f64[2,2] = [[1, -1], [0.25, 1]]\n"
                             "param trainable @d: f64[2,2] = [[1, 1], [-0.5, 1]]\n"
                             "func @run(%x: f64[n,2]) {\n"
                             "  %1 = matmul %x, @a\n"
                             "  %2 = matmul %1, @b\n"
                             "  %3 = tanh %2\n"
                             "  %4 = matmul %3, @c\n"
                             "  %5 = matmul %4, @d\n"
                             "  %y = mul %5, %5\n"
                             "  return %y\n"
                             "}\n";

static void expect_steps_of_one_process(Arena *arena, const char *options, int overlapping) {
    const char *step = "loss{kind=output},autodiff{marks},momentum{lr=0.1}";
    Session *alone = open_ranks(arena, layers, arena_printf(arena, "%s,default", step))->session;
    const char *passes = arena_printf(arena, "%s,data_parallel,default{%s}", step, options);
    Rank *ranks = joined(open_ranks(arena, layers, passes));
    for (int k = 0; k < 3; k++) {
        assert_int_equal(session_call(alone, "step", "f64[4,2] [1, 2, 3, -1, 0, 1, -2, 1]"),
                         PGC_OK);
        CALL_ALL(ranks, "step", "f64[1,2] [1, 2]", "f64[2,2] [3, -1, 0, 1]", "f64[1,2] [-2, 1]");
        assert_all_succeeded(ranks);
    }
    for (char name[] = "a"; *name <= 'd'; name[0]++) {
        Tensor found = session_tensor(ranks[2].session, name),
               expected = session_tensor(alone, name);
        assert_tensor_near(name, &found, &expected, 1e-12);
    }
    assert_true(ranks->most_under_way >= overlapping);
}

static void sums_overlap_with_the_backward_pass(void **state) {
    expect_steps_of_one_process(*state, "fuse_all_reduce_ops=false", 4);
    expect_steps_of_one_process(*state, "fuse_all_reduce_op.bytes=64", 2);
    expect_steps_of_one_process(*state, "fuse_all_reduce_op.bytes=72,fuse_all_optimizer_ops", 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(collectives_span_the_group),
        ARENA_TEST(a_lone_context_is_a_group_of_one),
        ARENA_TEST(a_call_fails_on_all_ranks_or_on_none),
        ARENA_TEST(ranks_that_differ_are_told),
        ARENA_TEST(gradients_are_those_of_the_ranks_sum),
        ARENA_TEST(statistics_are_stable_for_unequal_batches),
        ARENA_TEST(sums_overlap_with_the_backward_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
