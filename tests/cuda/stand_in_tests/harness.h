/* Running hand-written PTX on the stand-in. If $PTXAS names ptxas, it judges each module too. */
#ifndef PGC_TESTS_CUDA_STAND_IN_TESTS_HARNESS_H
#define PGC_TESTS_CUDA_STAND_IN_TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "ir/support/arena.h"
#include "tests/cuda/stand_in/api.h"
#include "tests/cuda/stand_in/controls.h"

#define OK(call) assert_int_equal(call, CUDA_SUCCESS)
#define TEST(name) static void name(void **state __attribute__((unused)))
#define ON_DEVICE(test) cmocka_unit_test_setup_teardown(test, open_device, close_device)

/* Lasts from open_device to close_device, as does a fresh context. */
extern Arena *arena;
int open_device(void **state);
int close_device(void **state);

/* A kernel `k(.u64 data)` with this body. It starts with the thread's number in %t, the data's
 * address in %data and that of the thread's word in %mine. There are 1024 bytes of shared memory
 * at %s, with the thread's word at %own, and registers %p, %h, %r and %d of 1 to 64 bits. */
const char *kernel_text(const char *name, const char *body);
const char *module_text(int target, const char *definitions);

CUmodule load_module(const char *text);
CUfunction find_kernel(CUmodule module, const char *name);
CUfunction load_kernel(const char *body);

/* The stand-in must refuse it, saying this. So must ptxas. */
void assert_refused(const char *text, const char *reason);

/* Runs one block on a copy of the data, and copies it back. */
CUresult run_block(CUfunction kernel, unsigned threads, void *data, size_t bytes);

void assert_says(CUresult result, const char *reason);

#endif
