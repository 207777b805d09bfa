/* The JSON header of a safetensors file, read one tensor at a time. */
#ifndef PGC_RUNTIME_WEIGHTS_HEADER_H
#define PGC_RUNTIME_WEIGHTS_HEADER_H

#include <stdbool.h>

#include "runtime/model.h"

typedef struct HeaderEntry {
    const char *name, *dtype; /* the dtype as the format spells it, as in "F32" */
    int32_t rank;
    int64_t shape[PGC_MAX_RANK];
    int64_t begin, end; /* in the data that follows the header */
} HeaderEntry;

/* Called with each key of the metadata, and its text. */
typedef void MetadataVisitor(void *argument, const char *key, const char *text);

typedef struct HeaderReader {
    char *start, *at, *end;
    const char *expected;   /* NULL, or what should have been at `at` */
    MetadataVisitor *visit; /* may be NULL */
    void *argument;
} HeaderReader;

/* `text` has a terminator after its `size` bytes. Its strings are decoded in place. */
HeaderReader pgc_header_open(char *text, size_t size);

/* False at the end, and at an error, which sets `reader->expected`. Call it no more after that. */
bool pgc_header_next(HeaderReader *reader, HeaderEntry *entry);

#endif
