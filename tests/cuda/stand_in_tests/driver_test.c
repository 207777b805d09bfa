/* The rules of the driver's API. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/cuda/stand_in_tests/harness.h"

#define FAILS(call, error) assert_int_equal(call, CUDA_ERROR_##error)
#define COUNTED(field, before) (stand_in_counters().field - (before).field)

static CUfunction load_step(int digit) {
    return load_kernel(arena_printf(arena,
                                    "ld.global.u32 %%r0, [%%data]; mad.lo.u32 %%r0, %%r0, 10, %d;"
                                    "st.global.u32 [%%data], %%r0;",
                                    digit));
}

static CUdeviceptr new_word(void) {
    CUdeviceptr word = 0;
    OK(cuMemAlloc_v2(&word, 4));
    OK(cuMemcpyHtoD_v2(word, &(uint32_t){0}, 4));
    return word;
}

static uint32_t read_word(CUdeviceptr word) {
    uint32_t value = 0;
    OK(cuMemcpyDtoH_v2(&value, word, 4));
    return value;
}

static CUstream new_stream(unsigned flags) {
    CUstream stream = NULL;
    OK(cuStreamCreate(&stream, flags));
    return stream;
}

static CUresult launch(CUfunction kernel, CUdeviceptr word, CUstream stream) {
    return cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){&word}, NULL);
}

TEST(fresh_memory_is_garbage_and_out_of_the_hosts_reach) {
    CUdeviceptr word = 0;
    OK(cuMemAlloc_v2(&word, 4));
    assert_int_equal(read_word(word), UINT32_MAX);
    FAILS(cuMemcpyHtoD_v2(word, "12345", 5), INVALID_VALUE);
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the system must refuse it as a pointer */
    assert_int_equal(write(ends[1], (void *)(uintptr_t)word, 4), -1);
    assert_false(close(ends[0]) || close(ends[1]));
    OK(cuMemFree_v2(word));
    FAILS(cuMemFree_v2(word), INVALID_VALUE);
}

TEST(work_waits_until_it_is_needed) {
    CUdeviceptr word = new_word();
    CUstream apart = new_stream(CU_STREAM_NON_BLOCKING);
    uint32_t seen = 0;
    OK(launch(load_step(1), word, apart));
    OK(cuMemcpyAsync((uintptr_t)&seen, word, 4, apart));
    OK(launch(load_step(2), word, new_stream(0)));
    assert_int_equal(read_word(word), 2);
    assert_int_equal(seen, 0);
    OK(cuStreamSynchronize(apart));
    assert_int_equal(seen, 21);
}

TEST(a_stream_waits_for_the_record_that_came_before) {
    CUdeviceptr word = new_word();
    CUstream apart = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = NULL;
    OK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    OK(launch(load_step(1), word, NULL));
    OK(launch(load_step(2), word, apart));
    OK(cuEventRecord(event, apart));
    OK(cuStreamWaitEvent(NULL, event, 0));
    OK(launch(load_step(3), word, apart));
    OK(cuEventRecord(event, apart));
    /* Nothing orders the first two, so the later goes first. */
    assert_int_equal(read_word(word), 21);
    OK(cuCtxSynchronize());
    assert_int_equal(read_word(word), 213);
}

TEST(an_event_has_a_time_once_it_is_waited_for) {
    CUevent event = NULL;
    float time = 1;
    OK(cuEventCreate(&event, 0));
    OK(cuEventRecord(event, NULL));
    OK(launch(load_step(1), new_word(), NULL));
    OK(cuEventRecord(event, NULL));
    FAILS(cuEventElapsedTime(&time, event, event), NOT_READY);
    OK(cuEventSynchronize(event));
    OK(cuEventElapsedTime(&time, event, event));
    assert_int_equal(stand_in_counters().pending_work, 0);
}

TEST(freeing_too_early_spoils_the_context) {
    CUdeviceptr word = new_word();
    OK(launch(load_step(1), word, NULL));
    OK(cuMemFree_v2(word));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
    FAILS(cuMemAlloc_v2(&word, 4), ILLEGAL_ADDRESS);
}

TEST(calls_need_a_context_and_live_handles) {
    CUstream stream = new_stream(0);
    CUcontext context = NULL;
    OK(cuCtxPopCurrent_v2(&context));
    FAILS(cuStreamSynchronize(stream), INVALID_CONTEXT);
    OK(cuCtxPushCurrent_v2(context));
    OK(cuStreamDestroy_v2(stream));
    FAILS(cuStreamSynchronize(stream), INVALID_HANDLE);
}

TEST(launches_have_limits) {
    const char *text = ".extern .shared .align 16 .b8 rest[];\n"
                       ".entry k() .maxntid 64 { .shared .u32 first; st.shared.u32 [first], 1;\n"
                       "st.shared.u32 [rest+65532], 1; }";
    CUfunction k = find_kernel(load_module(module_text(80, text)), "k");
    unsigned limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    FAILS(cuLaunchKernel(k, 0, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
    FAILS(cuLaunchKernel(k, 1, 1, 1, 65, 1, 1, 0, NULL, NULL, NULL), INVALID_VALUE);
    FAILS(cuLaunchKernel(k, 1, 1, 1, 1, 1, 1, 65536, NULL, NULL, NULL), INVALID_VALUE);
    FAILS(cuFuncSetAttribute(k, limit, 228 << 10), INVALID_VALUE);
    OK(cuFuncSetAttribute(k, limit, 65536));
    OK(cuLaunchKernel(k, 1, 1, 1, 1, 1, 1, 65536, NULL, NULL, NULL));
    OK(cuCtxSynchronize());
    OK(cuLaunchKernel(k, 1, 1, 1, 1, 1, 1, 65532, NULL, NULL, NULL));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

TEST(an_old_gpu_refuses_new_code) {
    CUmodule module = NULL;
    assert_false(setenv("STAND_IN_CAPABILITY", "75", true));
    OK(cuInit(0));
    assert_false(unsetenv("STAND_IN_CAPABILITY"));
    assert_says(cuModuleLoadData(&module, module_text(80, "")), "sm_75 cannot run code for sm_80");
}

static void launch_graph_twice(CUgraph graph) {
    CUgraphExec executable = NULL;
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    OK(cuGraphDestroy(graph));
    OK(cuGraphLaunch(executable, NULL));
    OK(cuGraphLaunch(executable, NULL));
    OK(cuGraphExecDestroy(executable));
}

TEST(a_graph_keeps_its_arguments_and_only_its_own_order) {
    CUdeviceptr word = new_word(), argument = word;
    CUgraph graph = NULL;
    CUgraphNode nodes[3];
    OK(cuGraphCreate(&graph, 0));
    for (int i = 0; i < 3; i++) {
        CUDA_KERNEL_NODE_PARAMS step = {load_step(i + 1),     1, 1, 1, 1, 1, 1, 0,
                                        (void *[]){&argument}};
        OK(cuGraphAddKernelNode_v2(&nodes[i], graph, nodes, i > 0, &step));
    }
    argument = 0;
    StandInCounters before = stand_in_counters();
    launch_graph_twice(graph);
    assert_int_equal(read_word(word), 132132);
    assert_int_equal(COUNTED(captures, before), 1);
    assert_int_equal(COUNTED(graph_launches, before), 2);
    assert_int_equal(COUNTED(launches, before), 0);
    assert_int_equal(COUNTED(kernels, before), 6);
    assert_int_equal(COUNTED(objects, before), -1);
}

TEST(a_capture_records_and_does_not_run) {
    CUdeviceptr word = new_word();
    CUstream stream = new_stream(0);
    CUfunction first = load_step(1), second = load_step(2);
    CUgraph graph = NULL;
    OK(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(launch(first, word, stream));
    OK(launch(second, word, stream));
    OK(cuStreamEndCapture(stream, &graph));
    launch_graph_twice(graph);
    assert_int_equal(read_word(word), 1212);

    OK(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    FAILS(cuMemFree_v2(word), STREAM_CAPTURE_UNSUPPORTED);
    FAILS(cuStreamSynchronize(stream), STREAM_CAPTURE_UNSUPPORTED);
    FAILS(launch(first, word, NULL), STREAM_CAPTURE_IMPLICIT);
    FAILS(launch(first, word, stream), STREAM_CAPTURE_INVALIDATED);
    FAILS(cuStreamEndCapture(stream, &graph), STREAM_CAPTURE_INVALIDATED);
}

TEST(a_chosen_call_fails) {
    StandInCounters before = stand_in_counters();
    CUdeviceptr word = 0;
    stand_in_fail_call(2, CUDA_ERROR_OUT_OF_MEMORY);
    OK(cuCtxSynchronize());
    FAILS(cuMemAlloc_v2(&word, 4), OUT_OF_MEMORY);
    OK(cuMemAlloc_v2(&word, 4));
    assert_string_equal(stand_in_failed_call(), "cuMemAlloc_v2");
    assert_int_equal(COUNTED(allocations, before), 1);
    assert_int_equal(COUNTED(mistakes, before), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_DEVICE(fresh_memory_is_garbage_and_out_of_the_hosts_reach),
        ON_DEVICE(work_waits_until_it_is_needed),
        ON_DEVICE(a_stream_waits_for_the_record_that_came_before),
        ON_DEVICE(an_event_has_a_time_once_it_is_waited_for),
        ON_DEVICE(freeing_too_early_spoils_the_context),
        ON_DEVICE(calls_need_a_context_and_live_handles),
        ON_DEVICE(launches_have_limits),
        ON_DEVICE(an_old_gpu_refuses_new_code),
        ON_DEVICE(a_graph_keeps_its_arguments_and_only_its_own_order),
        ON_DEVICE(a_capture_records_and_does_not_run),
        ON_DEVICE(a_chosen_call_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
