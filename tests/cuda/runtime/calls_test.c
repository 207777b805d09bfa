/* Where a call's tensors lie, which stream it uses, and when it returns. */
#include <stdlib.h>

#include "ir/support/folder.h"
#include "tests/cuda/runtime/example.h"

static const float ones[] = {1, 1, 1, 1, 1};

static pgc_tensor row(float *data) { return (pgc_tensor){PGC_F32, 2, {1, 4}, data, 16}; }
static pgc_tensor four(float *data) { return (pgc_tensor){PGC_F32, 1, {4}, data, 16}; }

static pgc_status call_with(Session *s, const char *entry, pgc_tensor x, pgc_tensor y) {
    s->outputs[0] = y;
    return s->library->call(s->context, entry, &x, 1, s->outputs, 1, &s->error);
}

static int64_t copies_to_evaluate(Session *s, float *x, float *y) {
    int64_t before = stand_in_counters().copies;
    assert_int_equal(call_with(s, "evaluate", row(x), row(y)), PGC_OK);
    return stand_in_counters().copies - before - 1; /* one is of the failure record */
}

static void only_aligned_memory_of_the_device_is_used_in_place(void **state) {
    Session *s = *state;
    float *x = on_device(s, ones, 5), *y = on_device(s, ones, 5), host[4] = {2, 2, 2, 2};
    assert_int_equal(copies_to_evaluate(s, x, y), 0);
    assert_on_device(s, y, "f32[5] [2, 3, 4, 5, 1]");
    assert_int_equal(copies_to_evaluate(s, host, y), 1);
    assert_on_device(s, y, "f32[5] [3, 5, 7, 9, 1]");
    assert_int_equal(copies_to_evaluate(s, x + 1, y + 1), 2);
    assert_on_device(s, y, "f32[5] [3, 2, 3, 4, 5]");
    assert_int_equal(copies_to_evaluate(s, x, host), 1);
    assert_output(s, "f32[1,4] [2, 3, 4, 5]");
}

static void outputs_are_borrowed_on_either_side(void **state) {
    Session *s = *state;
    assert_int_equal(session_call(s, "sized", "i64[] 2"), PGC_OK);
    assert_output(s, "i64[2] 3");
    assert_int_equal(session_call(s, "looped", "f32[2] 1"), PGC_OK);
    assert_failure(s, call_with(s, "looped", s->outputs[0], (pgc_tensor){0}), PGC_BAD_ARGUMENT,
                   "borrowed from this context");

    session_configure(s, (pgc_context_options){.device_outputs = true});
    assert_int_equal(session_call(s, "sized", "i64[] 3"), PGC_OK);
    assert_on_device(s, s->outputs[0].data, "i64[3] 4");
    assert_int_equal(session_call(s, "looped", "f32[2] 1"), PGC_OK);
    assert_on_device(s, s->outputs[0].data, "f32[2] 15");
    s->outputs[0] = four(on_device(s, ones, 4));
    assert_int_equal(session_call(s, "sized", "i64[] 2"), PGC_OK);
    assert_on_device(s, s->outputs[0].data, "i64[2] 3");
}

static void takes_a_workspace_on_the_device(void **state) {
    Session *s = *state;
    _Alignas(64) float host[16] = {0};
    pgc_context_options options = {sizeof options, .workspace = host,
                                   .workspace_bytes = sizeof host};
    pgc_context *context = NULL;
    assert_failure(s, s->library->context_create(s->model, &options, &context, &s->error),
                   PGC_BAD_ARGUMENT, "option 'workspace': expected memory of GPU 0");
    options.workspace = on_device(s, host, 16);
    session_configure(s, options);
    assert_int_equal(session_call(s, "evaluate", "f32[1,4] 2"), PGC_OK);
    assert_on_device(s, options.workspace, "f32[4] [2, 4, 6, 8]");
}

static void close_stream(void *stream, size_t size) {
    (void)size;
    enter_gpu();
    cuStreamDestroy_v2(stream);
    leave_gpu();
}

static CUstream open_stream(const Session *s) {
    CUstream stream = NULL;
    enter_gpu();
    assert_int_equal(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
    leave_gpu();
    arena_defer(s->arena, close_stream, stream, 0);
    return stream;
}

/* The caller fills the input and takes the output on its stream, and only then waits. */
static void works_in_the_order_of_the_callers_stream(void **state) {
    Session *s = *state;
    CUstream stream = open_stream(s);
    session_configure(s, (pgc_context_options){.stream = stream, .asynchronous = true});
    float *source = on_device(s, (float[]){1, 2, 3, 4}, 4), *x = on_device(s, ones, 4);
    float *y = on_device(s, ones, 4);
    assert_int_equal(call_with(s, "evaluate", row(x), row(y)), PGC_OK); /* allocates */
    int64_t waits = stand_in_counters().synchronisations;
    enter_gpu();
    for (int i = 0; i < 2; i++) {
        cuMemcpyAsync((uintptr_t)x, (uintptr_t)source, 16, stream);
        assert_int_equal(call_with(s, "evaluate", row(x), row(y)), PGC_OK);
        cuMemcpyAsync((uintptr_t)source, (uintptr_t)y, 16, stream);
    }
    leave_gpu();
    assert_int_equal(stand_in_counters().synchronisations, waits);
    assert_int_equal(s->library->wait(s->context, NULL), PGC_OK);
    assert_on_device(s, source, "f32[4] [3, 11, 31, 69]");

    float host[4] = {0};
    assert_int_equal(call_with(s, "evaluate", row(x), row(host)), PGC_OK);
    assert_output(s, "f32[1,4] [3, 11, 31, 69]");
}

static void a_failed_check_stops_the_asynchronous_calls_after_it(void **state) {
    Session *s = *state;
    session_configure(s, (pgc_context_options){.stream = open_stream(s), .asynchronous = true});
    float *good = on_device(s, ones, 4), *bad = on_device(s, (float[]){1, -3, 1, 1}, 4);
    float *y = on_device(s, ones, 4), *inputs[] = {good, good, bad, good};
    for (int i = 0; i < COUNT_OF(inputs); i++)
        assert_int_equal(call_with(s, "step", four(inputs[i]), four(y)), PGC_OK);
    assert_state_is(s, "steps", "i64[] 2");
    assert_failure(s, s->library->wait(s->context, &s->error), PGC_BAD_INPUT, "x, found -3");
    assert_int_equal(s->library->wait(s->context, NULL), PGC_OK);

    assert_int_equal(call_with(s, "step", four(good), four(y)), PGC_OK);
    assert_int_equal(call_with(s, "step", four(bad), four(y)), PGC_OK);
    assert_failure(s, session_call(s, "step", "f32[4] 1"), PGC_BAD_INPUT, "x, found -3");
    assert_state_is(s, "w", "f32[4] [4, 5, 6, 7]");
}

static void a_new_rate_does_not_overtake_a_queued_step(void **state) {
    Session *s = *state;
    session_configure(s, (pgc_context_options){.stream = open_stream(s), .asynchronous = true});
    float *x = on_device(s, ones, 4), *y = on_device(s, ones, 4);
    for (int rate = 1; rate <= 100; rate *= 10) {
        assert_int_equal(s->library->set_learning_rate(s->state, rate, NULL), PGC_OK);
        assert_int_equal(call_with(s, "step", four(x), four(y)), PGC_OK);
    }
    assert_state_is(s, "w", "f32[4] [112, 113, 114, 115]");
}

static void profiles_each_launch(void **state) {
    Session *s = *state;
    session_configure(s, (pgc_context_options){.profile = true});
    for (int i = 0; i < 3; i++) assert_int_equal(session_call(s, "scanned", "f32[3] 1"), PGC_OK);
    assert_output(s, "f32[3] [1, 3, 5]");
    for (size_t i = 0; i < 5; i++) {
        const pgc_profile_entry *launch = s->library->profile(s->context, i);
        assert_true(launch->seconds > 0);
        assert_int_equal(launch->bytes, i % 4 ? 48 : 36);
    }
    assert_null(s->library->profile(s->context, 5));
}

static Session *open_on_the_cpu(Arena *arena) {
    const char *gpu = arena_strdup(arena, tested_gpu());
    unsetenv("TEST_GPU");
    const Compiled *compiled = compile_example(arena, (Build){0});
    setenv("TEST_GPU", gpu, true);
    assert_null(compiled->library.info()->gpu_arch);
    return session_open(arena, compiled);
}

static Bytes step_and_save(Session *s, const char *path) {
    assert_int_equal(session_call(s, "step", "f32[4] [1, 2, 3, 4]"), PGC_OK);
    assert_int_equal(s->library->state_save(s->state, path, NULL), PGC_OK);
    Bytes file;
    assert_true(file_map(s->arena, path, &file, &(Diag){0}));
    return file;
}

static void checkpoints_move_between_the_cpu_and_the_gpu(void **state) {
    Session *gpu = *state, *cpu = open_on_the_cpu(gpu->arena);
    assert_string_equal(gpu->library->info()->gpu_arch, tested_gpu());
    const char *folder = folder_create_scratch(gpu->arena, NULL, &(Diag){0});
    const char *path = arena_printf(gpu->arena, "%s/state.safetensors", folder);
    Bytes ours = step_and_save(gpu, path), theirs = step_and_save(cpu, path);
    assert_int_equal(ours.size, theirs.size);
    assert_memory_equal(ours.data, theirs.data, ours.size);

    step_and_save(cpu, path);
    assert_int_equal(gpu->library->state_load(gpu->state, path, NULL), PGC_OK);
    step_and_save(gpu, path);
    assert_int_equal(cpu->library->state_load(cpu->state, path, NULL), PGC_OK);
    assert_state_is(cpu, "w", "f32[4] [4, 8, 12, 16]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(only_aligned_memory_of_the_device_is_used_in_place),
        SESSION_TEST(outputs_are_borrowed_on_either_side),
        SESSION_TEST(takes_a_workspace_on_the_device),
        SESSION_TEST(works_in_the_order_of_the_callers_stream),
        SESSION_TEST(a_failed_check_stops_the_asynchronous_calls_after_it),
        SESSION_TEST(a_new_rate_does_not_overtake_a_queued_step),
        SESSION_TEST(profiles_each_launch),
        SESSION_TEST(checkpoints_move_between_the_cpu_and_the_gpu),
    };
    return cmocka_run_group_tests(tests, open_example, close_example);
}
