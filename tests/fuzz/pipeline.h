/* What the fuzzers share. */
#ifndef PGC_TESTS_FUZZ_PIPELINE_H
#define PGC_TESTS_FUZZ_PIPELINE_H

#include "ir/ir.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Runs `passes` and what code generation needs, verifies the result, prints it, and lowers it to
 * loops. `variant` picks the target. A refusal on the way is no finding. */
void carry_through(Program *program, const char *passes, size_t variant);

#endif
