/* Machines that cannot run the model, and drivers that fail. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ir/support/folder.h"
#include "tests/cuda/runtime/example.h"

typedef struct Life {
    const Library *library;
    const char *checkpoint;
    pgc_model *model;
    pgc_state *state;
    pgc_context *context, *profiled;
    pgc_error error;
} Life;

#define TRY(call)                          \
    do {                                   \
        pgc_status tried = (call);         \
        if (tried != PGC_OK) return tried; \
    } while (0)

static pgc_status call(Life *l, pgc_context *context, const char *entry, pgc_tensor x) {
    return l->library->call(context, entry, &x, 1, &(pgc_tensor){0}, 1, &l->error);
}

static pgc_status start(Life *l) {
    const Library *library = l->library;
    TRY(library->load(NULL, &l->model, &l->error));
    TRY(library->state_create(l->model, &l->state, &l->error));
    TRY(library->context_create(l->model, NULL, &l->context, &l->error));
    pgc_context_options options = {sizeof options, .profile = true};
    TRY(library->context_create(l->model, &options, &l->profiled, &l->error));
    return library->context_bind(l->context, l->state, &l->error);
}

/* It reaches every function of the driver that the runtime has. */
static pgc_status live(Life *l) {
    TRY(start(l));
    pgc_tensor x = {PGC_F32, 1, {4}, (float[]){1, 2, 3, 4}};
    for (int i = 0; i < 2; i++) TRY(call(l, l->context, "step", x));
    TRY(call(l, l->context, "looped", x));
    TRY(call(l, l->profiled, "scanned", x));
    for (int64_t size = 1; size <= 100; size *= 100)
        TRY(call(l, l->context, "sized", (pgc_tensor){PGC_I64, .data = &size}));
    TRY(l->library->wait(l->context, &l->error));
    TRY(l->library->set_learning_rate(l->state, 2, &l->error));
    TRY(l->library->state_save(l->state, l->checkpoint, &l->error));
    return l->library->state_load(l->state, l->checkpoint, &l->error);
}

static void end(const Life *l) {
    l->library->context_free(l->profiled);
    l->library->context_free(l->context);
    l->library->state_free(l->state);
    l->library->free(l->model);
}

/* When the very call that would have freed something fails, it is lost. */
static bool was_freeing(const char *function, const pgc_error *error) {
    return strstr(function, "Destroy") ||
           (!strstr(function, "Synchronize") && strstr(error->message, "cannot free"));
}

static void check_failure(Life *l, pgc_status status, StandInCounters before) {
    const char *function = stand_in_failed_call();
    char name[64];
    (void)snprintf(name, sizeof name, "%.*s failed", (int)strcspn(function, "_"), function);
    assert_contains(l->error.message, name);
    assert_contains(l->error.message, "CUDA_ERROR_UNKNOWN");
    assert_int_equal(status, strcmp(function, "cuInit") ? PGC_DEVICE_ERROR : PGC_NO_DEVICE);
    CUcontext current = NULL;
    if (strstr(function, "PopCurrent")) cuCtxPopCurrent_v2(&current);

    if (l->profiled) {
        pgc_tensor x = {PGC_F32, 1, {1}, (float[]){1}}, y = {0};
        assert_int_equal(l->library->call(l->context, "looped", &x, 1, &y, 1, NULL), PGC_OK);
        assert_true(*(float *)y.data == 15);
    }
    end(l);
    assert_int_equal(cuCtxGetCurrent(&current), CUDA_SUCCESS);
    assert_null(current);
    StandInCounters after = stand_in_counters();
    assert_int_equal(after.mistakes, before.mistakes);
    if (was_freeing(function, &l->error)) return;
    assert_int_equal(after.allocations, before.allocations);
    assert_int_equal(after.objects, before.objects);
}

/* The compiled model keeps the context alive, which would otherwise take leaks with it. */
static void each_call_of_the_driver_may_fail(void **state) {
    Arena *arena = *state;
    const Compiled *compiled = compile_example(arena, (Build){.external_weights = true});
    const char *folder = folder_create_scratch(arena, NULL, &(Diag){0});
    Life fresh = {&compiled->library, arena_printf(arena, "%s/state", folder)}, whole = fresh;
    StandInCounters before = stand_in_counters();
    if (live(&whole)) fail_msg("%s", whole.error.message);
    int64_t count = stand_in_counters().calls - before.calls;
    end(&whole);
    assert_int_equal(stand_in_counters().allocations, before.allocations);
    assert_int_equal(stand_in_counters().objects, before.objects);

    for (int64_t nth = 1; nth <= count; nth++) {
        Life life = fresh;
        before = stand_in_counters();
        stand_in_fail_call(nth, CUDA_ERROR_UNKNOWN);
        pgc_status status = live(&life);
        if (status == PGC_OK) fail_msg("nothing came of a failed %s", stand_in_failed_call());
        check_failure(&life, status, before);
    }
}

static void running_out_of_memory_has_its_own_status(void **state) {
    Session *s = *state;
    stand_in_fail_call(2, CUDA_ERROR_OUT_OF_MEMORY); /* after making the context current */
    assert_failure(s, session_call(s, "evaluate", "f32[8,4] 1"), PGC_NO_RESOURCES,
                   "cannot allocate 128 bytes on the GPU for the workspace");
}

static void refuses_a_machine_that_cannot_run_it(void **state) {
    static const struct {
        const char *variable, *value, *message;
    } cases[] = {
        {"STAND_IN_DEVICES", "0", "CUDA_ERROR_NO_DEVICE"},
        {"STAND_IN_CAPABILITY", "75", "compiled for sm_80, but GPU 0 is sm_75"},
        {"STAND_IN_DRIVER_VERSION", "11080", "CUDA 12 or later, found one for 11.8"},
    };
    Session *s = *state;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        pgc_model *model = NULL;
        setenv(cases[i].variable, cases[i].value, true);
        pgc_status status = s->library->load(NULL, &model, &s->error);
        unsetenv(cases[i].variable);
        assert_failure(s, status, PGC_NO_DEVICE, cases[i].message);
        assert_null(model);
    }
}

/* The caller's own context, and its input, are on the first GPU. */
static void runs_on_the_chosen_device(void **state) {
    Session *s = *state;
    Life l = {s->library};
    pgc_load_options options = {sizeof options, .device = 1};
    assert_failure(s, l.library->load(&options, &l.model, &s->error), PGC_NO_DEVICE,
                   "option 'device': expected 0 to 0, found 1");
    setenv("STAND_IN_DEVICES", "2", true);
    pgc_tensor x = {PGC_F32, 1, {1}, on_device(s, (float[]){1}, 1)}, y = {0};
    CUcontext before = NULL, after = NULL;
    enter_gpu();
    cuCtxGetCurrent(&before);
    if (l.library->load(&options, &l.model, &l.error) ||
        l.library->context_create(l.model, NULL, &l.context, &l.error) ||
        l.library->call(l.context, "looped", &x, 1, &y, 1, &l.error))
        fail_msg("%s", l.error.message);
    else
        assert_true(*(float *)y.data == 15);
    end(&l);
    cuCtxGetCurrent(&after);
    assert_ptr_equal(after, before);
    leave_gpu();
    unsetenv("STAND_IN_DEVICES");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(each_call_of_the_driver_may_fail),
        SESSION_TEST(running_out_of_memory_has_its_own_status),
        SESSION_TEST(runs_on_the_chosen_device),
        SESSION_TEST(refuses_a_machine_that_cannot_run_it),
    };
    return cmocka_run_group_tests(tests, open_example, close_example);
}
