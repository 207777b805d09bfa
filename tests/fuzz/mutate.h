/* Changes that keep a file well-formed, and so get past its parser: libFuzzer's own seldom do. */
#ifndef PGC_TESTS_FUZZ_MUTATE_H
#define PGC_TESTS_FUZZ_MUTATE_H

#include "ir/support/file.h"
#include "ir/support/text.h"
#include "tests/ir/random.h"

/* Each appends a changed copy of `input` to `out`. */
typedef void Mutator(Random *r, Bytes input, Text *out);
Mutator mutate_text, mutate_protobuf;

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
/* For the latter. Now and then it takes libFuzzer's. */
size_t mutate_with(Mutator *mutator, uint8_t *data, size_t size, size_t most, unsigned seed);

#endif
