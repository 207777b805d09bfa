/* What a server relies on when one library takes every size. Linked with open_sizes.pgir. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "runtime/model.h"

pgc_load_function model_load;
pgc_free_function model_free;
pgc_query_function model_query;
pgc_context_create_function model_context_create;
pgc_context_free_function model_context_free;
pgc_run_function model_run;

enum { MAX_BATCH = 3, MAX_HEIGHT = 64, MAX_WIDTH = 96, THREADS = 8, RUNS_A_THREAD = 100 };
enum { PIXELS = MAX_BATCH * 3 * MAX_HEIGHT * MAX_WIDTH };

typedef struct Fixture {
    pgc_model *model;
    pgc_context *context;
    float *pixels; /* read-only, between pages that cannot be read */
} Fixture;

static uint32_t random_below(uint64_t *state, uint32_t limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33) % limit;
}

/* Its data ends where the pixels do. */
static pgc_tensor image(const Fixture *f, int64_t batch, int64_t height, int64_t width) {
    float *data = f->pixels + PIXELS - batch * 3 * height * width;
    return (pgc_tensor){PGC_F32, 4, {batch, 3, height, width}, data};
}

static pgc_tensor random_image(const Fixture *f, uint64_t *state) {
    int64_t batch = random_below(state, MAX_BATCH + 1);
    int64_t pairs = 1 + random_below(state, MAX_HEIGHT / 2);
    return image(f, batch, 2 * pairs, 1 + random_below(state, MAX_WIDTH));
}

/* A hash of the result's bits, or 0 if the run fails. */
static uint64_t result_of(pgc_context *context, pgc_tensor x) {
    pgc_tensor y = {0};
    if (model_run(context, &x, 1, &y, 1, NULL) != PGC_OK) return 0;
    const uint32_t *words = y.data;
    int64_t count = y.shape[0] * y.shape[1] * y.shape[2] * y.shape[3];
    uint64_t hash = 14695981039346656037U;
    for (int64_t i = 0; i < count; i++) hash = (hash ^ words[i]) * 1099511628211U;
    return hash;
}

static pgc_context *new_context(const Fixture *f, int threads) {
    pgc_context_options options = {.struct_size = sizeof options, .threads = threads};
    pgc_context *context = NULL;
    assert_int_equal(model_context_create(f->model, &options, &context, NULL), PGC_OK);
    return context;
}

static int set_up(void **state) {
    Fixture *f = *state = calloc(1, sizeof(Fixture));
    size_t page = (size_t)sysconf(_SC_PAGESIZE), used = PIXELS * sizeof(float);
    size_t bytes = (used + page - 1) / page * page;
    char *pages = mmap(NULL, bytes + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!f || pages == MAP_FAILED || mprotect(pages + page, bytes, PROT_READ | PROT_WRITE))
        return 1;
    f->pixels = (float *)(pages + page + bytes - used);
    uint64_t seed = 1;
    for (int i = 0; i < PIXELS; i++) f->pixels[i] = (float)random_below(&seed, 2000) / 1000 - 1;
    if (mprotect(pages + page, bytes, PROT_READ) || model_load(NULL, &f->model, NULL)) return 1;
    f->context = new_context(f, 1);
    return 0;
}

static int tear_down(void **state) {
    Fixture *f = *state;
    model_context_free(f->context);
    model_free(f->model);
    free(f);
    return 0;
}

/* From the page tables: the counters in /proc/self/statm lag behind. */
static long resident_kilobytes(void) {
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    if (!file) return 0;
    char line[256];
    long size = 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "Rss:", 4) == 0) size = strtol(line + 4, NULL, 10);
    assert_int_equal(fclose(file), 0);
    return size;
}

/* The slack is less than a leak of the smallest allocation in each run. */
static void memory_is_flat_over_random_sizes(void **state) {
    const Fixture *f = *state;
    uint64_t seed = 2;
    assert_true(result_of(f->context, image(f, MAX_BATCH, MAX_HEIGHT, MAX_WIDTH)));
    resident_kilobytes(); /* its own code and buffers become resident */
    long before = resident_kilobytes();
    for (int i = 0; i < 10000; i++) assert_true(result_of(f->context, random_image(f, &seed)));
    long after = resident_kilobytes();
    print_message("resident: %ld KB, then %ld KB\n", before, after);
    assert_true(before > 0 && after > 0 && after - before <= 128);
}

typedef struct Client {
    const Fixture *fixture;
    pgc_context *context;
    uint64_t seed, results[RUNS_A_THREAD];
} Client;

static void *send_requests(void *argument) {
    Client *client = argument;
    for (int i = 0; i < RUNS_A_THREAD; i++)
        client->results[i] =
            result_of(client->context, random_image(client->fixture, &client->seed));
    return NULL;
}

/* Half of the contexts have a worker of their own. */
static void threads_give_the_serial_results(void **state) {
    const Fixture *f = *state;
    Client clients[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        clients[i] = (Client){f, new_context(f, 1 + i % 2), (uint64_t)i};
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, send_requests, &clients[i]), 0);
    for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
    for (int i = 0; i < THREADS; i++) {
        model_context_free(clients[i].context);
        Client serial = {f, f->context, (uint64_t)i};
        send_requests(&serial);
        for (int k = 0; k < RUNS_A_THREAD; k++) assert_true(serial.results[k]);
        assert_memory_equal(clients[i].results, serial.results, sizeof serial.results);
    }
}

static void a_run_leaves_no_trace_in_the_next(void **state) {
    const Fixture *f = *state;
    uint64_t seed = 3;
    for (int i = 0; i < 100; i++) {
        pgc_context *fresh = new_context(f, 1);
        pgc_tensor a = random_image(f, &seed);
        uint64_t first = result_of(fresh, a);
        assert_true(first && result_of(fresh, random_image(f, &seed)));
        assert_int_equal(result_of(fresh, a), first);
        model_context_free(fresh);
    }
}

static void inputs_may_be_read_only(void **state) {
    const Fixture *f = *state;
    pgc_tensor x = image(f, 2, 10, 17), copy = x;
    float pixels[2 * 3 * 10 * 17];
    copy.data = memcpy(pixels, x.data, sizeof pixels);
    uint64_t expected = result_of(f->context, copy);
    assert_true(expected);
    assert_int_equal(result_of(f->context, x), expected);
    pixels[0] += 1;
    assert_int_not_equal(result_of(f->context, copy), expected);
}

static void assert_mentions(const pgc_error *error, const char *part) {
    if (!strstr(error->message, part)) fail_msg("expected '%s' in: %s", part, error->message);
}

static void a_refused_size_is_explained(void **state) {
    const Fixture *f = *state;
    pgc_tensor odd = image(f, 1, 7, 5), even = image(f, 1, 8, 5), y = {0};
    uint64_t expected = result_of(f->context, even);
    pgc_error error, from_query;
    size_t workspace = 0;
    assert_int_equal(model_run(f->context, &odd, 1, &y, 1, &error), PGC_BAD_INPUT);
    print_message("%s\n", error.message);
    assert_mentions(&error, "input 'image' (f32[batch,3,height,width]) is f32[1,3,7,5]");
    assert_mentions(&error, "axis 2: expected 2*((height + 1)/2) == height, found 8 != 7");
    assert_int_equal(model_query(f->model, &odd, 1, &y, 1, &workspace, &from_query), PGC_BAD_INPUT);
    assert_string_equal(from_query.message, error.message);
    assert_int_equal(result_of(f->context, even), expected);
}

/* An argument is a pattern for the tests to run. */
int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_is_flat_over_random_sizes),
        cmocka_unit_test(threads_give_the_serial_results),
        cmocka_unit_test(a_run_leaves_no_trace_in_the_next),
        cmocka_unit_test(inputs_may_be_read_only),
        cmocka_unit_test(a_refused_size_is_explained),
    };
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
