/* A cmocka fixture: an arena, a Diag, and an empty folder that is removed afterwards. */
#ifndef PGC_TESTS_IR_FORMATS_SCRATCH_H
#define PGC_TESTS_IR_FORMATS_SCRATCH_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "ir/support/file.h"

typedef struct Scratch {
    Arena *arena;
    Diag diag;
    const char *folder;
} Scratch;

int scratch_setup(void **state);
int scratch_teardown(void **state);
#define SCRATCH_TEST(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

const char *scratch_path(Scratch *s, const char *name);
/* Returns the file's path. */
const char *scratch_write(Scratch *s, const char *name, const Bytes *pieces, int count);
Bytes bytes_of(const char *text);
/* Asserts that the Diag says `words`, and empties it. */
void assert_reported(Scratch *s, const char *words);

#endif
