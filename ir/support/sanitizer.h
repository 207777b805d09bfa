/* Tells AddressSanitizer of bounds that it cannot see: those inside an arena or a mapped file. */
#ifndef PGC_IR_SUPPORT_SANITIZER_H
#define PGC_IR_SUPPORT_SANITIZER_H

#ifdef PGC_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#define FORBID_MEMORY ASAN_POISON_MEMORY_REGION
#define ALLOW_MEMORY ASAN_UNPOISON_MEMORY_REGION
enum { GUARD_BYTES = 16 };
#else
#define FORBID_MEMORY(data, size) ((void)(data), (void)(size))
#define ALLOW_MEMORY(data, size) ((void)(data), (void)(size))
enum { GUARD_BYTES = 0 };
#endif

#endif
