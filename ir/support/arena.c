#include "ir/support/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "ir/support/memory.h"
#include "ir/support/sanitizer.h"

enum {
    CHUNK_BYTES = 64 << 10,
    HUGE_PAGE = 2 << 20,
    LARGE_ARENA = 16 << 20,
    SMALL_ALIGNMENT = 16,
    DATA_ALIGNMENT = 64
};

typedef struct Cleanup {
    struct Cleanup *next;
    void (*release)(void *, size_t);
    void *data;
    size_t size;
} Cleanup;

struct Arena {
    Cleanup *cleanups; /* newest first; chunks are released this way too */
    char *free;
    size_t left, small_chunks; /* both in bytes */
};

void (*when_out_of_memory)(void) = abort;

/* Sizes that an input controls go through arena_try_alloc, so this is the machine failing. */
static void *must_allocate(size_t size) {
    void *memory = calloc(1, size);
    if (memory) return memory;
    when_out_of_memory();
    __builtin_unreachable();
}

static void release_heap(void *data, size_t size) {
    (void)size;
    free(data);
}

Arena *arena_create(void) { return must_allocate(sizeof(Arena)); }

void arena_destroy(Arena *arena) {
    if (!arena) return;
    while (arena->cleanups) {
        Cleanup *cleanup = arena->cleanups;
        arena->cleanups = cleanup->next;
        cleanup->release(cleanup->data, cleanup->size);
        free(cleanup);
    }
    free(arena);
}

void arena_defer(Arena *arena, void (*release)(void *, size_t), void *data, size_t size) {
    Cleanup *cleanup = must_allocate(sizeof(Cleanup));
    *cleanup = (Cleanup){arena->cleanups, release, data, size};
    arena->cleanups = cleanup;
}

static void *new_chunk(Arena *arena, size_t size) {
    void *chunk = must_allocate(size);
    arena_defer(arena, release_heap, chunk, size);
    return chunk;
}

/* A large program is walked many times over, and in small pages that is mostly TLB misses. */
static void refill(Arena *arena) {
    void *page = NULL;
    if (arena->small_chunks >= LARGE_ARENA && posix_memalign(&page, HUGE_PAGE, HUGE_PAGE) == 0) {
        arena_defer(arena, release_heap, page, HUGE_PAGE);
        madvise(page, HUGE_PAGE, MADV_HUGEPAGE);
        arena->free = memset(page, 0, HUGE_PAGE);
        arena->left = HUGE_PAGE;
        return;
    }
    arena->free = new_chunk(arena, CHUNK_BYTES);
    arena->left = CHUNK_BYTES;
    arena->small_chunks += CHUNK_BYTES;
}

void *arena_alloc(Arena *arena, size_t size) {
    if (size > CHUNK_BYTES / 4) return new_chunk(arena, size);
    size_t room =
        ((size ? size : 1) + GUARD_BYTES + SMALL_ALIGNMENT - 1) / SMALL_ALIGNMENT * SMALL_ALIGNMENT;
    if (room > arena->left) refill(arena);
    char *memory = arena->free;
    arena->free += room;
    arena->left -= room;
    FORBID_MEMORY(memory + size, room - size);
    return memory;
}

/* Large weights get huge pages, or preparing them would be mostly page faults. */
void *arena_try_alloc(Arena *arena, size_t size) {
    void *memory = NULL;
    size_t alignment = size >= HUGE_PAGE ? HUGE_PAGE : DATA_ALIGNMENT;
    if (posix_memalign(&memory, alignment, size ? size : 1) != 0) return NULL;
    if (size >= HUGE_PAGE) madvise(memory, size / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    arena_defer(arena, release_heap, memory, size);
    return memory;
}

void *arena_copy(Arena *arena, const void *data, size_t size) {
    void *copy = arena_alloc(arena, size);
    if (size) memcpy(copy, data, size);
    return copy;
}

char *arena_strndup(Arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1);
    if (length) memcpy(copy, text, strnlen(text, length));
    return copy;
}

char *arena_strdup(Arena *arena, const char *text) {
    return text ? arena_strndup(arena, text, strlen(text)) : NULL;
}

char *arena_vprintf(Arena *arena, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = length > 0 ? (size_t)length + 1 : 1;
    char *text = arena_alloc(arena, size);
    (void)vsnprintf(text, size, format, args);
    return text;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}

void *arena_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size) {
    if (count < *capacity) return items;
    *capacity = *capacity ? 2 * *capacity : 4;
    void *larger = arena_alloc(arena, item_size * (size_t)*capacity);
    if (count) memcpy(larger, items, item_size * (size_t)count);
    return larger;
}
