/* Memory that is freed all at once. Whatever takes an Arena returns objects that live in it. */
#ifndef PGC_IR_SUPPORT_ARENA_H
#define PGC_IR_SUPPORT_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define MUST_USE __attribute__((warn_unused_result))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct Arena Arena;

Arena *arena_create(void);
void arena_destroy(Arena *arena);

/* Zeroed memory for bookkeeping, whose size is bounded by what is already in memory. */
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t size);

/* Uninitialised memory, aligned to 64 bytes, for a size that an input chose. NULL if too large. */
void *arena_try_alloc(Arena *arena, size_t size);

/* Calls `release(data, size)` when the arena is destroyed. */
void arena_defer(Arena *arena, void (*release)(void *, size_t), void *data, size_t size);

void *arena_copy(Arena *arena, const void *data, size_t size);
char *arena_strdup(Arena *arena, const char *text);
char *arena_strndup(Arena *arena, const char *text, size_t length);
char *arena_printf(Arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(Arena *arena, const char *format, va_list args) PRINTF_LIKE(2, 0);

#define NEW(arena, T) ((T *)arena_alloc(arena, sizeof(T)))
#define NEW_ARRAY(arena, T, count) ((T *)arena_alloc(arena, sizeof(T) * (size_t)(count)))

/* A growable array; all zeros is an empty one. Pushing may move the items. */
#define VEC(T)               \
    struct {                 \
        T *items;            \
        int count, capacity; \
    }

#define VEC_PUSH(arena, vec, ...)                                                            \
    ((vec)->items = (__typeof__((vec)->items))arena_grow(arena, (void *)(vec)->items,        \
                                                         (vec)->count, &(vec)->capacity,     \
                                                         sizeof(__typeof__(*(vec)->items))), \
     (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)

/* Makes room for one more item. */
__attribute__((returns_nonnull)) void *arena_grow(Arena *arena, void *items, int count,
                                                  int *capacity, size_t item_size);

#endif
