#include "tests/cuda/runtime/example.h"

#include <string.h>

static const char example_text[] =
    "param trainable @w: f32[4] = [1, 2, 3, 4]\n"
    "param state @steps: i64[] = 0\n"
    "param state @last: f32[4] = 0\n"
    "param state @learning_rate: f32[] = 0\n"
    "param frozen @unread: i8[3] = [7, 8, 9]\n"
    "param @ones: f32[4] = [1, 1, 1, 1]\n"
    "func @step(%x: f32[4]) {\n"
    "  %move = mul %x, @learning_rate\n"
    "  %w = add @w, %move\n"
    "  %steps = add @steps, 1\n"
    "  store %w {name = \"w\"}\n"
    "  store %steps {name = \"steps\"}\n"
    "  store %x {name = \"last\"}\n"
    "  %ok = lt -0.5, %x\n"
    "  %whole = cast %x {to = i32}\n"
    "  %checked = check %whole, %ok {message = \"expected no negative x\"}\n"
    "  %good = cast %checked {to = f32}\n"
    "  %y = add %good, @w\n"
    "  return %y\n"
    "}\n"
    "func @init() {\n"
    "  %rate = add @learning_rate, 1\n"
    "  store %rate {name = \"learning_rate\"}\n"
    "  return\n"
    "}\n"
    "func @evaluate(%x: f32[n,4]) {\n"
    "  %product = mul %x, @w\n"
    "  %y = add %product, @ones\n"
    "  return %y\n"
    "}\n"
    "func @scanned(%x: f32[n]) {\n"
    "  %wide = cast %x {to = f64}\n"
    "  %twice = mul %wide, 2\n"
    "  %sums = scan %twice {combine = \"add\", axis = 0}\n"
    "  %less = sub %sums, 1\n"
    "  %y = cast %less {to = f32}\n"
    "  return %y\n"
    "}\n"
    "func @looped(%x: f32[n]) {\n"
    "  %yes = constant {value = bool[] true}\n"
    "  %zero = constant {value = i64[] 0}\n"
    "  %go, %rounds, %y = while %yes, %zero, %x body(%c, %round, %value) {\n"
    "    %next = add %round, 1\n"
    "    %more = lt %next, 3\n"
    "    %twice = mul %value, 2\n"
    "    %odd = add %twice, 1\n"
    "    return %more, %next, %odd\n"
    "  }\n"
    "  return %y\n"
    "}\n"
    "func @sized(%size: i64[]) {\n"
    "  %next = add %size, 1\n"
    "  bind_size %size {binds = [k]}\n"
    "  %y = broadcast %next {shape = [k]}\n"
    "  return %y\n"
    "}\n";

const Compiled *compile_example(Arena *arena, Build build) {
    build.passes = "prim_decompose, fusion_group{fuse=false}, schedule, buffer_sharing, "
                   "runtime_context_cache";
    return compile_or_fail(arena, program_from_text(arena, example_text), build);
}

static struct {
    Arena *arena;
    const Compiled *compiled;
} example;

int open_example(void **state) {
    (void)state;
    example.arena = arena_create();
    example.compiled = compile_example(example.arena, (Build){0});
    return 0;
}

int close_example(void **state) {
    (void)state;
    arena_destroy(example.arena);
    return 0;
}

int open_session(void **state) {
    *state = session_open(arena_create(), example.compiled);
    session_configure(*state, (pgc_context_options){0});
    return 0;
}

int close_session(void **state) {
    arena_destroy(((Session *)*state)->arena);
    return stand_in_counters().mistakes != 0;
}

void assert_output(const Session *s, const char *expected) {
    Tensor found = session_output(s, 0), wanted = tensor_from_text(s->arena, expected);
    assert_tensor_near("the output", &found, &wanted, 0);
}

void enter_gpu(void) {
    CUcontext context = NULL;
    assert_int_equal(cuDevicePrimaryCtxRetain(&context, 0), 0);
    assert_int_equal(cuCtxPushCurrent_v2(context), 0);
}

void leave_gpu(void) {
    CUcontext context = NULL;
    assert_int_equal(cuCtxPopCurrent_v2(&context), 0);
    assert_int_equal(cuDevicePrimaryCtxRelease_v2(0), 0);
}

static void free_on_device(void *data, size_t size) {
    (void)size;
    enter_gpu();
    cuCtxSynchronize();
    cuMemFree_v2((uintptr_t)data);
    leave_gpu();
}

float *on_device(Session *s, const float *values, size_t count) {
    CUdeviceptr address = 0;
    enter_gpu();
    assert_int_equal(cuMemAlloc_v2(&address, count * sizeof *values), 0);
    leave_gpu();
    float *data = NULL;
    memcpy((void *)&data, &address, sizeof address);
    arena_defer(s->arena, free_on_device, data, 0);
    assert_int_equal(s->library->transfer(s->model, data, values, count * sizeof *values, NULL),
                     PGC_OK);
    return data;
}

void assert_on_device(Session *s, const void *data, const char *expected) {
    unsigned attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE, type = 0;
    enter_gpu();
    cuPointerGetAttributes(1, &attribute, (void *[]){&type}, (uintptr_t)data);
    leave_gpu();
    assert_int_equal(type, CU_MEMORYTYPE_DEVICE);
    Tensor wanted = tensor_from_text(s->arena, expected), found = wanted;
    assert_true(tensor_allocate(s->arena, &found));
    assert_int_equal(s->library->transfer(s->model, found.data, data, tensor_bytes(&found), NULL),
                     PGC_OK);
    assert_tensor_near("on the device", &found, &wanted, 0);
}
