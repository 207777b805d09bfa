/* Running programs that tests write as text. Each function fails the test if it cannot do its job.
 */
#ifndef PGC_TESTS_IR_HARNESS_H
#define PGC_TESTS_IR_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ir/ir.h"

/* A test whose `*state` is an arena. */
#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, open_arena, close_arena)
int open_arena(void **state);
int close_arena(void **state);

Program *program_from_text(Arena *arena, const char *text);
void run_passes(Program *program, const char *passes);
/* From text such as "f32[2] [1, 2]". Its data is unaligned. */
Tensor tensor_from_text(Arena *arena, const char *text);
/* Seeded whole numbers from -4 to 4, with which sums of products are exact. */
Tensor sample_tensor(Arena *arena, DType dtype, Ints shape, unsigned seed);

/* The outputs of a function of primitives. */
Tensor *interpret_or_fail(Arena *arena, const Function *function, const Tensor *inputs);
/* Floats may differ by `tolerance`, relative to the larger of 1 and the expected value. With 0,
 * zeros must have the same sign. NaN equals NaN. */
void assert_tensor_near(const char *what, const Tensor *found, const Tensor *expected,
                        double tolerance);
void assert_contains(const char *text, const char *part);

typedef struct OpCase {
    const char *op; /* its name, then any attributes in braces */
    const char *operands[6];
    const char *expected; /* a tensor; for `check_refusals`, part of the message */
} OpCase;

/* Decomposes and interprets one op. With `open`, the first operand's sizes above 1 are open. */
Tensor run_op(Arena *arena, const char *op, const Tensor *operands, int count, bool open);
void check_case(Arena *arena, const OpCase *c, bool open, double tolerance);
/* Runs each case with fixed and with open sizes. */
void check_cases(Arena *arena, const OpCase *cases, int count, double tolerance);
/* Each case must be refused, when it is built or when it is run. */
void check_refusals(Arena *arena, const OpCase *cases, int count);

#endif
