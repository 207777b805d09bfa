/* The runtime's declarations of the driver, against NVIDIA's header and its stub of the library. */
#include "runtime/cuda/driver.h"

#include <cuda.h>
#include <cudaTypedefs.h>
#include <dlfcn.h>

#include "tests/ir/harness.h"

#define TEXT(name) #name
#define SAME_FIELD(ours, theirs) \
    assert_int_equal(offsetof(DriverLaunch, ours), offsetof(CUDA_KERNEL_NODE_PARAMS, theirs))

static void has_the_constants(void **state) {
    (void)state;
    assert_int_equal(DRIVER_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
    assert_int_equal(DRIVER_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    assert_int_equal(DRIVER_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    assert_int_equal(DRIVER_MAX_DYNAMIC_SHARED_BYTES,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    assert_int_equal(DRIVER_POINTER_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
    assert_int_equal(DRIVER_POINTER_DEVICE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    assert_int_equal(DRIVER_DEVICE_MEMORY, CU_MEMORYTYPE_DEVICE);
    assert_int_equal(DRIVER_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
    assert_int_equal(DRIVER_UNTIMED, CU_EVENT_DISABLE_TIMING);
    assert_int_equal(DRIVER_ERROR_LOG, CU_JIT_ERROR_LOG_BUFFER);
    assert_int_equal(DRIVER_ERROR_LOG_BYTES, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
}

static void has_the_layout_of_a_kernel_node(void **state) {
    (void)state;
    assert_int_equal(sizeof(DriverLaunch), sizeof(CUDA_KERNEL_NODE_PARAMS));
    SAME_FIELD(function, func);
    SAME_FIELD(grid, gridDimX);
    SAME_FIELD(block, blockDimX);
    SAME_FIELD(shared_bytes, sharedMemBytes);
    SAME_FIELD(parameters, kernelParams);
}

#define DriverLaunch CUDA_KERNEL_NODE_PARAMS

static void has_the_signatures(void **state) {
    (void)state;
#define CHECK_TYPE(name, version, ...) \
    assert_true(__builtin_types_compatible_p(__typeof__(name), DriverResult(__VA_ARGS__)));
    DRIVER_FUNCTIONS(CHECK_TYPE)
}

/* The newer symbol, which the header may choose, is missing from drivers before CUDA 12.8. */
#undef cuEventElapsedTime
_Static_assert(__builtin_types_compatible_p(PFN_cuEventElapsedTime_v2000,
                                            __typeof__((Driver){0}.cuEventElapsedTime)),
               "the older symbol has the same signature");

static void names_the_symbols_that_the_header_does(void **state) {
    (void)state;
    void *stub = dlopen(DRIVER_STUB, RTLD_NOW);
    assert_non_null(stub);
#define CHECK_SYMBOL(name, version, ...)             \
    assert_string_equal(#name #version, TEXT(name)); \
    assert_non_null(dlsym(stub, #name #version));
    DRIVER_FUNCTIONS(CHECK_SYMBOL)
    dlclose(stub);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(has_the_constants),
        cmocka_unit_test(has_the_layout_of_a_kernel_node),
        cmocka_unit_test(has_the_signatures),
        cmocka_unit_test(names_the_symbols_that_the_header_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
