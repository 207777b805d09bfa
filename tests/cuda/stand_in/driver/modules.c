/* Modules, their functions, and launches. */
#include <stdio.h>
#include <string.h>

#include "tests/cuda/stand_in/driver/driver.h"
#include "tests/cuda/stand_in/ptx/module.h"

enum { DEFAULT_SHARED_BYTES = 48 << 10, MAX_BLOCK_Z = 64, MAX_GRID_YZ = 65535 };

/* Before CUDA 12.1, which raised it. */
enum { MAX_PARAMETER_BYTES = 4096 };

struct CUfunc_st {
    Object object;
    const Kernel *kernel;
    uint32_t max_dynamic_bytes;
};

struct CUmod_st {
    Object object;
    CUfunction *functions;
    int count;
};

static CUresult load(CUmodule *loaded, const char *text, char *log, size_t log_bytes) {
    REQUIRE(text, INVALID_VALUE, "there is no text");
    CUmodule module = create_object(MODULE, sizeof *module, NULL);
    Arena *arena = module->object.arena;
    const Module *code = read_module(arena, text, current_context()->device);
    const char *error = code->error;
    if (!error && code->target > capability())
        error = arena_printf(arena, "sm_%d cannot run code for sm_%d", capability(), code->target);
    if (error) {
        if (log) (void)snprintf(log, log_bytes, "%s", error);
        CUresult result = MISTAKE(CUDA_ERROR_INVALID_PTX, "%s", log ? "the PTX is refused" : error);
        destroy_object(&module->object);
        return result;
    }
    module->count = code->kernels.count;
    module->functions = NEW_ARRAY(arena, CUfunction, module->count);
    for (int i = 0; i < module->count; i++) {
        CUfunction function = create_object(FUNCTION, sizeof *function, &module->object);
        function->kernel = code->kernels.items[i];
        function->max_dynamic_bytes = DEFAULT_SHARED_BYTES - function->kernel->shared_bytes;
        module->functions[i] = function;
    }
    *loaded = module;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *text) {
    ENTER(WORKING_CONTEXT);
    return load(module, text, NULL, 0);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *text, unsigned count, unsigned *options,
                            void **values) {
    ENTER(WORKING_CONTEXT);
    char *log = NULL;
    size_t log_bytes = 0;
    for (unsigned i = 0; i < count; i++)
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            log = values[i];
        else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            log_bytes = (uintptr_t)values[i];
        else
            return MISTAKE(CUDA_ERROR_NOT_SUPPORTED, "unknown option %u", options[i]);
    return load(module, text, log, log_bytes);
}

CUresult cuModuleUnload(CUmodule module) {
    ENTER(CONTEXT);
    TRY(check_own_handle(module, MODULE));
    destroy_object(&module->object);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER(WORKING_CONTEXT);
    TRY(check_own_handle(module, MODULE));
    for (int i = 0; i < module->count; i++) {
        if (strcmp(module->functions[i]->kernel->name, name)) continue;
        *function = module->functions[i];
        return CUDA_SUCCESS;
    }
    return MISTAKE(CUDA_ERROR_NOT_FOUND, "the module has no kernel '%s'", name);
}

CUresult cuFuncSetAttribute(CUfunction function, unsigned attribute, int value) {
    ENTER(WORKING_CONTEXT);
    TRY(check_own_handle(function, FUNCTION));
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, NOT_SUPPORTED,
            "unknown attribute %u", attribute);
    uint32_t most = max_shared_bytes() - function->kernel->shared_bytes;
    REQUIRE((uint32_t)value <= most, INVALID_VALUE,
            "kernel %s can have %u bytes of dynamic shared memory, not %d", function->kernel->name,
            most, value);
    function->max_dynamic_bytes = (uint32_t)value;
    return CUDA_SUCCESS;
}

static CUresult check_limits(const Launch *launch, CUfunction function) {
    const Kernel *kernel = launch->kernel;
    const uint32_t *grid = launch->grid, *block = launch->block;
    REQUIRE(grid[0] - 1 < INT32_MAX && grid[1] - 1 < MAX_GRID_YZ && grid[2] - 1 < MAX_GRID_YZ,
            INVALID_VALUE, "kernel %s cannot have a grid of %ux%ux%u", kernel->name, grid[0],
            grid[1], grid[2]);
    uint32_t threads = block[0] * block[1] * block[2];
    REQUIRE(block[0] - 1 < MAX_THREADS && block[1] - 1 < MAX_THREADS &&
                block[2] - 1 < MAX_BLOCK_Z && threads <= MAX_THREADS &&
                (!kernel->max_threads || threads <= kernel->max_threads) &&
                (!kernel->required_threads || threads == kernel->required_threads),
            INVALID_VALUE, "kernel %s cannot have blocks of %ux%ux%u", kernel->name, block[0],
            block[1], block[2]);
    REQUIRE(launch->dynamic_bytes <= function->max_dynamic_bytes, INVALID_VALUE,
            "kernel %s is allowed %u bytes of dynamic shared memory, not %u", kernel->name,
            function->max_dynamic_bytes, launch->dynamic_bytes);
    REQUIRE(kernel->parameter_bytes <= MAX_PARAMETER_BYTES, INVALID_VALUE,
            "kernel %s has %u bytes of parameters", kernel->name, kernel->parameter_bytes);
    return CUDA_SUCCESS;
}

CUresult describe_launch(Arena *arena, const CUDA_KERNEL_NODE_PARAMS *given, Work *work) {
    TRY(check_own_handle(given->func, FUNCTION));
    const Kernel *kernel = given->func->kernel;
    REQUIRE(!given->extra, NOT_SUPPORTED, "parameters in one buffer are not supported");
    REQUIRE(given->kernelParams || !kernel->parameters.count, INVALID_VALUE,
            "kernel %s needs parameters", kernel->name);
    *work = (Work){LAUNCH, given->func,
                   .launch = {kernel,
                              {given->gridDimX, given->gridDimY, given->gridDimZ},
                              {given->blockDimX, given->blockDimY, given->blockDimZ},
                              given->sharedMemBytes,
                              current_context()->device,
                              arena_alloc(arena, kernel->parameter_bytes)},
                   .bytes = kernel->parameter_bytes};
    for (int i = 0; i < kernel->parameters.count; i++) {
        Parameter parameter = kernel->parameters.items[i];
        memcpy(work->launch.parameters + parameter.offset, given->kernelParams[i], parameter.bytes);
    }
    return check_limits(&work->launch, given->func);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
    ENTER(WORKING_CONTEXT);
    TRY(resolve_stream(&stream));
    CUDA_KERNEL_NODE_PARAMS given = {function, grid_x,  grid_y,       grid_z,     block_x,
                                     block_y,  block_z, shared_bytes, parameters, extra};
    Arena *arena = arena_create();
    Work work;
    CUresult result = describe_launch(arena, &given, &work);
    if (!result) result = submit(stream, &work);
    arena_destroy(arena);
    counters.launches += !result;
    return result;
}
