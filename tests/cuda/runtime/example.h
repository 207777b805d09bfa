/* One model with an entry point for each kind of work, and the caller's side of the driver. */
#ifndef PGC_TESTS_CUDA_RUNTIME_EXAMPLE_H
#define PGC_TESTS_CUDA_RUNTIME_EXAMPLE_H

#include "tests/codegen/session.h"
#include "tests/cuda/stand_in/api.h"
#include "tests/cuda/stand_in/controls.h"

/* Each op is a kernel, and w starts as [1, 2, 3, 4].
 *   step(x: f32[4])        adds learning_rate * x to w, counts in `steps`, and gives x + the old w.
 *                          It fails late if x has a negative element
 *   evaluate(x: f32[n,4])  x * w + 1
 *   scanned(x: f32[n])     the running sums of 2x, less 1, with a C kernel in the middle
 *   looped(x: f32[n])      2x + 1, three times over
 *   sized(k: i64[])        k times the number k + 1 */
const Compiled *compile_example(Arena *arena, Build build);

/* Group fixtures. The first compiles the example, and the tests' own setup opens a session. */
int open_example(void **state);
int close_example(void **state);
#define SESSION_TEST(test) cmocka_unit_test_setup_teardown(test, open_session, close_session)
int open_session(void **state);
int close_session(void **state);

void assert_output(const Session *s, const char *expected);

/* The caller's memory on the GPU, with these contents. It lives as long as the session. */
float *on_device(Session *s, const float *values, size_t count);
void assert_on_device(Session *s, const void *data, const char *expected);

/* The caller uses the driver between these two, which make the GPU's context current. */
void enter_gpu(void);
void leave_gpu(void);

#endif
