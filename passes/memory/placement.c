/* The largest is placed first, each in the lowest gap that the values alive with it leave. Those
 * that then stick out above the peak of live bytes get an earlier turn in the next attempt. */
#include "passes/memory/placement.h"

#include <stdlib.h>

#include "passes/memory/occupancy.h"

enum {
    /* A value that is alive with this many goes above them all, which keeps the work linear. */
    CROWD = 1024,
    MOST_ATTEMPTS = 32,
    MOST_PLACEMENTS = 1 << 15, /* after which there is no further attempt */
    TOLERATED_PERCENT = 2,
};

typedef struct Turn {
    Buffer *buffer;
    double priority;
    int64_t best_offset;
} Turn;

static int compare(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int largest_first(const void *left, const void *right) {
    const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
    if (a->size != b->size) return compare(b->size, a->size);
    return a->first != b->first ? compare(a->first, b->first)
                                : compare(value_index(a->value), value_index(b->value));
}

static int most_urgent_first(const void *left, const void *right) {
    const Turn *a = left, *b = right;
    if (a->priority != b->priority) return a->priority > b->priority ? -1 : 1;
    return largest_first((const void *)&a->buffer, (const void *)&b->buffer);
}

static int lowest_first(const void *left, const void *right) {
    return compare((*(Buffer *const *)left)->offset, (*(Buffer *const *)right)->offset);
}

static void sort(Buffer **buffers, int count, int (*order)(const void *, const void *)) {
    if (count) qsort((void *)buffers, (size_t)count, sizeof(Buffer *), order);
}

void sort_largest_first(Buffers buffers) { sort(buffers.items, buffers.count, largest_first); }

static int64_t lowest_gap(const Occupancy *placed, const Buffer *buffer) {
    Buffer *others[CROWD];
    int count = occupancy_list(placed, buffer, others, CROWD);
    if (count == CROWD) return occupancy_top(placed, buffer);
    sort(others, count, lowest_first);
    int64_t offset = 0;
    for (int i = 0; i < count; i++) {
        const Buffer *other = others[i];
        if (other->offset >= offset + buffer->size) break;
        if (other->offset + other->size > offset) offset = other->offset + other->size;
    }
    return offset;
}

static int64_t attempt(Buffers buffers, Turn *turns, int64_t peak) {
    Arena *arena = arena_create();
    Occupancy *placed = occupancy_create(arena, buffers);
    qsort(turns, (size_t)buffers.count, sizeof(Turn), most_urgent_first);
    int64_t end = 0;
    for (int i = 0; i < buffers.count; i++) {
        Buffer *buffer = turns[i].buffer;
        buffer->offset = lowest_gap(placed, buffer);
        occupancy_add(placed, buffer);
        if (buffer->offset + buffer->size > end) end = buffer->offset + buffer->size;
        if (buffer->offset + buffer->size > peak) turns[i].priority *= 2;
    }
    arena_destroy(arena);
    return end;
}

int64_t place_buffers(Buffers buffers) {
    if (!buffers.count) return 0;
    Arena *arena = arena_create();
    Turn *turns = NEW_ARRAY(arena, Turn, buffers.count);
    for (int i = 0; i < buffers.count; i++)
        turns[i] = (Turn){buffers.items[i], (double)buffers.items[i]->size};
    int64_t peak = buffers_peak(arena, buffers), best = INT64_MAX;
    int64_t good_enough = peak + peak / 100 * TOLERATED_PERCENT;
    for (int n = 0; n < MOST_ATTEMPTS && n * buffers.count < MOST_PLACEMENTS && best > good_enough;
         n++) {
        int64_t end = attempt(buffers, turns, good_enough);
        if (end >= best) continue;
        best = end;
        for (int i = 0; i < buffers.count; i++) turns[i].best_offset = turns[i].buffer->offset;
    }
    for (int i = 0; i < buffers.count; i++) turns[i].buffer->offset = turns[i].best_offset;
    arena_destroy(arena);
    return best;
}

static void record_offset(const Value *value, int64_t offset) {
    Op *op = value_op(value);
    Ints offsets = op_ints(op, "offsets");
    offsets.at[value_index(value)] = offset;
    op_annotate(op, attr_ints("offsets", offsets));
}

void record_offsets(const Function *function, Buffers buffers) {
    FOR_EACH_NESTED_OP (op, function)
        if (op_is_planned(op))
            op_annotate(op, attr_ints("offsets", ints_repeat(op_result_count(op), IN_OUTPUT)));
    for (int i = 0; i < buffers.count; i++) {
        const Buffer *buffer = buffers.items[i];
        record_offset(buffer->value, buffer->offset);
        for (int j = 0; j < buffer_lodgers(buffer).count; j++) {
            Lodger lodger = buffer_lodgers(buffer).items[j];
            record_offset(lodger.value, buffer->offset + lodger.offset);
        }
    }
}
