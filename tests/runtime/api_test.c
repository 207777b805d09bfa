#include <float.h>
#include <stdalign.h>
#include <string.h>

#include "runtime/cpu.h"
#include "runtime/region.h"
#include "tests/runtime/stand_in.h"

enum { ROWS = 1000, COLUMNS = 3 };

/* The linker sends the runtime's allocations here, to be counted or to fail. */
static int allocations, failing_allocation = -1;
void *__real_calloc(size_t count, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);
/* NOLINTBEGIN(misc-use-internal-linkage) */
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_aligned_alloc(size_t alignment, size_t size);
/* NOLINTEND(misc-use-internal-linkage) */

void *__wrap_calloc(size_t count, size_t size) {
    return allocations++ == failing_allocation ? NULL : __real_calloc(count, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return allocations++ == failing_allocation ? NULL : __real_aligned_alloc(alignment, size);
}

/* Each test has a fresh one, with a context of three threads. */
static struct {
    Description description;
    EntryPoint entry;
    pgc_model *model;
    pgc_context *context;
    float x[ROWS][COLUMNS];
    int64_t pick[ROWS];
    pgc_tensor inputs[2], y;
    pgc_error error;
} t;

static pgc_status create_context(pgc_context_options options) {
    pgc_context_free(t.context);
    options.struct_size = sizeof options;
    return pgc_context_create(t.model, &options, &t.context, &t.error);
}

static void set_rows(int64_t rows) { t.inputs[0].shape[0] = t.inputs[1].shape[0] = rows; }

static int set_up(void **state) {
    (void)state;
    memset(&t, 0, sizeof t);
    t.description = stand_in;
    t.entry = *stand_in.entries;
    t.description.entries = &t.entry;
    for (int i = 0; i < ROWS; i++) {
        t.pick[i] = i % COLUMNS;
        t.x[i][i % COLUMNS] = (float)i;
    }
    t.inputs[0] = (pgc_tensor){PGC_F32, 2, {ROWS, COLUMNS}, t.x};
    t.inputs[1] = (pgc_tensor){PGC_I64, 1, {ROWS}, t.pick};
    return load_with_header(&t.description, GOOD_HEADER, 0, &t.model, NULL) ||
           create_context((pgc_context_options){.threads = 3});
}

static int tear_down(void **state) {
    (void)state;
    pgc_context_free(t.context);
    pgc_free(t.model);
    return 0;
}

static pgc_status run(void) { return pgc_run(t.context, t.inputs, 2, &t.y, 1, &t.error); }

static void assert_runs(void) {
    assert_int_equal(run(), PGC_OK);
    assert_int_equal(t.y.rank, 1);
    assert_int_equal(t.y.shape[0], t.inputs[0].shape[0]);
    for (int i = 0; i < t.y.shape[0]; i++) assert_true(((float *)t.y.data)[i] == 6 * (float)i);
}

static void assert_fails(pgc_status status, const char *message) {
    assert_int_equal(run(), status);
    assert_says(&t.error, message);
}

static void runs_at_changing_sizes(void **state) {
    (void)state;
    static const int64_t rows[] = {1, 0, ROWS, 17, ROWS};
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
        set_rows(rows[i]);
        assert_runs();
        assert_true(t.y.borrowed);
    }
}

static int plans;

static void counting_plan(const int64_t *sizes, int64_t *plan) {
    plans++;
    pgc_plan_run(sizes, plan);
}

static void a_steady_run_neither_plans_nor_allocates(void **state) {
    (void)state;
    t.entry.code.plan = counting_plan;
    assert_runs();
    assert_true(plans > 0 && allocations > 0);
    plans = allocations = 0;
    assert_runs();
    assert_int_equal(plans, 0);
    assert_int_equal(allocations, 0);
}

static void survives_each_failed_allocation(void **state) {
    pgc_status status = PGC_NO_RESOURCES;
    int attempt = 0;
    for (; status == PGC_NO_RESOURCES; attempt++) {
        tear_down(state);
        t.context = NULL;
        allocations = 0;
        failing_allocation = attempt;
        status = load_with_header(&stand_in, GOOD_HEADER, 0, &t.model, &t.error);
        if (!status) status = create_context((pgc_context_options){.threads = 2, .profile = 1});
        if (!status) status = run();
        failing_allocation = -1;
    }
    assert_int_equal(status, PGC_OK);
    assert_int_equal(attempt, allocations + 1);
}

static void checks_types_and_shapes(void **state) {
    (void)state;
    t.inputs[1].dtype = PGC_I32;
    assert_fails(PGC_BAD_INPUT, "input 'pick': expected i64[n], found i32[1000]: the element type");
    t.inputs[1] = (pgc_tensor){PGC_I64, 2, {ROWS, 1}, t.pick};
    assert_fails(PGC_BAD_INPUT, "found i64[1000,1]: the rank differs");
    t.inputs[1].rank = 99;
    assert_fails(PGC_BAD_INPUT, "found rank 99");
    t.inputs[1] = (pgc_tensor){PGC_I64, 1, {7}, t.pick};
    assert_fails(PGC_BAD_INPUT, "found i64[7]: axis 0 must be n, which is already 1000");
    set_rows(-1);
    assert_fails(PGC_BAD_INPUT, "must not be negative");
    set_rows((int64_t)1 << 31);
    assert_fails(PGC_BAD_INPUT, "axis 0 must be below 2^31");
    set_rows(INT64_MAX);
    assert_fails(PGC_BAD_INPUT, "more than 2^40 elements");
    assert_int_equal(pgc_run(t.context, t.inputs, 1, &t.y, 1, &t.error), PGC_BAD_ARGUMENT);
    assert_says(&t.error, "expected 2 inputs, found 1");

    set_rows(4);
    static pgc_tensor_info fixed[2] = {{"x", PGC_F32, 2, {-1, 5}, "f32[n,5]"}};
    fixed[1] = stand_in.entries->info.inputs[1];
    t.entry.info.inputs = fixed;
    assert_fails(PGC_BAD_INPUT, "input 'x': expected f32[n,5], found f32[4,3]: axis 1 must be 5");
}

static void explains_an_unmet_requirement_every_time(void **state) {
    (void)state;
    assert_runs();
    t.inputs[0].shape[1] = 1;
    for (int i = 0; i < 2; i++)
        assert_fails(PGC_BAD_INPUT,
                     "pick 'y': there must be a choice: expected m >= 2, found 1 < 2;"
                     " input 'x' (f32[n,m]) is f32[1000,1], input 'pick'");
    t.inputs[0].shape[1] = COLUMNS;
    assert_runs();
}

static void odd_plan(const int64_t *sizes, int64_t *plan) {
    uint64_t n = (uint64_t)sizes[0];
    pgc_plan_run(sizes, plan);
    plan[0] = (int64_t)(n * n * n * n);
    plan[1] -= 5;
}

static void refuses_plans_that_wrap_or_go_negative(void **state) {
    (void)state;
    t.entry.code.plan = odd_plan;
    set_rows(1 << 16); /* the workspace's size wraps to exactly 0 */
    assert_fails(PGC_BAD_INPUT, "the inputs are too large");
    set_rows(3);
    assert_fails(PGC_BAD_INPUT, "output 'y': expected no negative size");
}

static void a_failed_check_ends_the_run(void **state) {
    (void)state;
    assert_int_equal(create_context((pgc_context_options){.threads = 3, .profile = 1}), PGC_OK);
    t.pick[ROWS - 1] = -8;
    assert_fails(PGC_BAD_INPUT, "pick 'y': the index must be below m, found -8");
    assert_int_equal(pgc_profile(t.context, 1)->flops, 0);
    t.pick[ROWS - 1] = (ROWS - 1) % COLUMNS;
    assert_runs();
}

static void checks_the_callers_buffers(void **state) {
    (void)state;
    float y[ROWS];
    t.y = (pgc_tensor){.data = y};
    assert_fails(PGC_BAD_ARGUMENT,
                 "output 'y': expected a capacity of at least 4000 bytes, found 0");
    t.y.capacity = sizeof y;
    assert_runs();
    assert_ptr_equal(t.y.data, y);
    t.y.data = t.x[1];
    assert_fails(PGC_BAD_ARGUMENT, "output 'y': the data overlaps an input");
    t.y = (pgc_tensor){0};
    assert_runs();
    t.inputs[0].data = t.y.data;
    assert_fails(PGC_BAD_ARGUMENT, "input 'x': the data is borrowed from this context");
    t.inputs[0].data = (char *)t.x + 1;
    assert_fails(PGC_BAD_ARGUMENT, "input 'x': the data is not aligned");
    t.inputs[0].data = NULL;
    assert_fails(PGC_BAD_ARGUMENT, "input 'x': expected data, found NULL");
}

static void works_in_the_callers_workspace(void **state) {
    (void)state;
    alignas(64) float workspace[ROWS] = {0};
    pgc_context_options options = {.workspace = workspace};
    assert_int_equal(pgc_query(t.model, t.inputs, 2, &t.y, 1, &options.workspace_bytes, NULL),
                     PGC_OK);
    assert_int_equal(options.workspace_bytes, sizeof workspace);
    assert_int_equal(t.y.shape[0], ROWS);
    assert_int_equal(create_context(options), PGC_OK);
    assert_runs();
    assert_true(workspace[7] == 42);

    options.workspace_bytes--;
    assert_int_equal(create_context(options), PGC_OK);
    assert_fails(PGC_BAD_ARGUMENT, "expected at least 4000 bytes for these inputs, found 3999");
    options.workspace = workspace + 1;
    assert_int_equal(create_context(options), PGC_BAD_ARGUMENT);
    assert_says(&t.error, "aligned to 64 bytes");
}

static bool keeps_denormals(void) {
    volatile float small = FLT_MIN;
    return small / 4 != 0;
}

/* Stands for a pool whose threads are in the default floating-point mode. */
static void backwards(void *pool, int64_t count, void (*body)(void *, int64_t), void *argument) {
    FloatMode inside = pgc_float_mode_enter();
    pgc_float_mode_restore(*(FloatMode *)pool);
    while (count--) body(argument, count);
    assert_true(keeps_denormals());
    pgc_float_mode_restore(inside);
    function_called();
}

static void flushes_denormals_only_inside_a_run(void **state) {
    (void)state;
    FloatMode usual = pgc_float_mode_enter();
    pgc_float_mode_restore(usual);
    t.x[0][0] = FLT_MIN / 16;
    assert_runs();
    assert_true(keeps_denormals());

    pgc_context_options options = {.threads = 2, .parallel_for = backwards, .pool = &usual};
    assert_int_equal(create_context(options), PGC_OK);
    expect_function_calls(backwards, 2);
    assert_runs();
    set_rows(3); /* too little work to hand over */
    assert_runs();
}

static void profiles_the_last_run(void **state) {
    (void)state;
    assert_null(pgc_profile(t.context, 0));
    assert_int_equal(create_context((pgc_context_options){.profile = 1}), PGC_OK);
    assert_runs();
    assert_runs();
    const pgc_profile_entry *entry = pgc_profile(t.context, 1);
    assert_string_equal(entry->description, "bias");
    assert_int_equal(entry->flops, ROWS * 10000);
    assert_int_equal(entry->bytes, 8);
    assert_null(pgc_profile(t.context, 2));
}

static void options_may_be_older_or_newer(void **state) {
    (void)state;
    struct {
        pgc_context_options known;
        int64_t newer;
    } options = {{.struct_size = sizeof options}};
    pgc_context *context = NULL;
    assert_int_equal(pgc_context_create(t.model, &options.known, &context, NULL), PGC_OK);
    pgc_context_free(context);
    options.newer = 1;
    assert_int_equal(pgc_context_create(t.model, &options.known, &context, NULL), PGC_BAD_ARGUMENT);
    options.known = (pgc_context_options){.struct_size = sizeof(size_t), .threads = -1};
    assert_int_equal(pgc_context_create(t.model, &options.known, &context, NULL), PGC_OK);
    pgc_context_free(context);
    options.known.struct_size = 0;
    assert_int_equal(pgc_context_create(t.model, &options.known, &context, NULL), PGC_BAD_ARGUMENT);
    assert_int_equal(create_context((pgc_context_options){.threads = -1}), PGC_BAD_ARGUMENT);
    assert_says(&t.error, "option 'threads'");
}

static void large_regions_start_on_a_huge_page(void **state) {
    (void)state;
    Region region = {0};
    assert_int_equal(pgc_region_reserve(&region, 3 << 20, "a test", NULL), PGC_OK);
    assert_int_equal((uintptr_t)region.data % (2 << 20), 0);
    memset(region.data, 1, 3 << 20);
    assert_int_equal(pgc_region_reserve(&region, (size_t)1 << 60, "a test", NULL),
                     PGC_NO_RESOURCES);
    pgc_region_release(&region);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(runs_at_changing_sizes),
        TEST(a_steady_run_neither_plans_nor_allocates),
        TEST(survives_each_failed_allocation),
        TEST(checks_types_and_shapes),
        TEST(explains_an_unmet_requirement_every_time),
        TEST(refuses_plans_that_wrap_or_go_negative),
        TEST(a_failed_check_ends_the_run),
        TEST(checks_the_callers_buffers),
        TEST(works_in_the_callers_workspace),
        TEST(flushes_denormals_only_inside_a_run),
        TEST(profiles_the_last_run),
        TEST(options_may_be_older_or_newer),
        TEST(large_regions_start_on_a_huge_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
