#include "tests/cuda/stand_in_tests/harness.h"

#include <stdio.h>
#include <stdlib.h>

Arena *arena;

int open_device(void **state) {
    (void)state;
    arena = arena_create();
    CUcontext context = NULL;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxPushCurrent_v2(context);
}

int close_device(void **state) {
    (void)state;
    arena_destroy(arena);
    return cuCtxPopCurrent_v2(NULL) || cuDevicePrimaryCtxRelease_v2(0);
}

const char *kernel_text(const char *name, const char *body) {
    return arena_printf(arena,
                        ".visible .entry %s(.param .u64 data) {\n"
                        ".reg .pred %%p<4>; .reg .b16 %%h<8>; .reg .b32 %%r<16>, %%t, %%s, %%own;"
                        ".reg .b64 %%d<8>, %%data, %%mine; .shared .align 16 .b8 tile[1024];\n"
                        "ld.param.u64 %%data, [data]; cvta.to.global.u64 %%data, %%data;"
                        "mov.u32 %%t, %%tid.x; mad.wide.u32 %%mine, %%t, 4, %%data;"
                        "mov.u32 %%s, tile; mad.lo.u32 %%own, %%t, 4, %%s;\n"
                        "%s\nret;\n}\n",
                        name, body);
}

const char *module_text(int target, const char *definitions) {
    return arena_printf(arena, ".version 8.1\n.target sm_%d\n.address_size 64\n%s", target,
                        definitions);
}

static void ask_ptxas(const char *text, bool is_legal) {
    if (!getenv("PTXAS")) return;
    /* NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the command is fixed */
    FILE *ptxas = popen(is_legal ? "\"$PTXAS\" -O0 -arch=sm_90 -o /dev/null - >&2"
                                 : "\"$PTXAS\" -O0 -arch=sm_90 -o /dev/null - >/dev/null 2>&1",
                        "w");
    bool is_asked = ptxas && fputs(text, ptxas) >= 0, accepts = ptxas && pclose(ptxas) == 0;
    assert_true(is_asked);
    if (accepts != is_legal) fail_msg("ptxas disagrees about\n%.2000s", text);
}

CUmodule load_module(const char *text) {
    ask_ptxas(text, true);
    CUmodule module = NULL;
    OK(cuModuleLoadData(&module, text));
    return module;
}

CUfunction find_kernel(CUmodule module, const char *name) {
    CUfunction kernel = NULL;
    OK(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

CUfunction load_kernel(const char *body) {
    return find_kernel(load_module(module_text(80, kernel_text("k", body))), "k");
}

void assert_refused(const char *text, const char *reason) {
    ask_ptxas(text, false);
    CUmodule module = NULL;
    CUresult result = cuModuleLoadData(&module, text);
    assert_int_equal(result, CUDA_ERROR_INVALID_PTX);
    assert_says(result, reason);
}

CUresult run_block(CUfunction kernel, unsigned threads, void *data, size_t bytes) {
    CUdeviceptr address = 0;
    OK(cuMemAlloc_v2(&address, bytes));
    OK(cuMemcpyHtoD_v2(address, data, bytes));
    OK(cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, NULL, (void *[]){&address}, NULL));
    return cuMemcpyDtoH_v2(data, address, bytes);
}

void assert_says(CUresult result, const char *reason) {
    const char *message = NULL;
    OK(cuGetErrorString(result, &message));
    if (!strstr(message, reason)) fail_msg("expected '%s', found '%s'", reason, message);
}
