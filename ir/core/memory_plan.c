/* The lifetimes of the values in the workspace, and the check of a plan against them. */
#include <inttypes.h>
#include <stdlib.h>

#include "ir/core/coalesced.h"
#include "ir/core/in_place.h"

/* Either the uses or the outputs may be many, so this walks both until the shorter list ends. */
int value_output_index(const Value *value) {
    const Op *end = block_last(value_block(value));
    if (!op_is(end, "return")) return -1;
    int first = -1, output = 0;
    FOR_EACH_USE (use, value) {
        if (output == op_operand_count(end)) return -1;
        if (op_operand(end, output) == value) return output;
        output++;
        if (use_op(use) == end && (first < 0 || use_index(use) < first)) first = use_index(use);
    }
    return first;
}

int64_t value_buffer_size(const Value *value) {
    /* Never empty: a value that is empty at the typical sizes still needs its place in order. */
    int64_t bytes = dim_typical(type_bytes(value_type(value)));
    if (bytes < 1) bytes = 1;
    if (bytes > 8 * MAX_ELEMENTS) bytes = 8 * MAX_ELEMENTS;
    return (bytes + BUFFER_ALIGNMENT - 1) / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT;
}

static int64_t planned_offset(const Value *value) {
    return op_ints(value_op(value), "offsets").at[value_index(value)];
}

/* A Buffer's size is part of the plugin ABI, so what has been added lies behind it. */
typedef struct House {
    Buffer buffer;
    Lodgers lodgers;
} House;

Lodgers buffer_lodgers(const Buffer *buffer) { return ((const House *)buffer)->lodgers; }

typedef struct Lifetimes {
    Arena *arena;
    Buffer **by_value;
    Buffers buffers;
    int position;
} Lifetimes;

static void touch(const Lifetimes *l, const Value *value) {
    if (l->by_value[value_id(value)]) l->by_value[value_id(value)]->last = l->position;
}

/* The buffer of a held operand becomes part of `buffer`, and is left without a value. */
static void absorb(const Lifetimes *l, Buffer *buffer, Buffer *held, int64_t offset) {
    if (held->first < buffer->first) buffer->first = held->first;
    VEC_PUSH(l->arena, &((House *)buffer)->lodgers, (Lodger){held->value, offset});
    for (int i = 0; i < buffer_lodgers(held).count; i++) {
        Lodger lodger = buffer_lodgers(held).items[i];
        VEC_PUSH(l->arena, &((House *)buffer)->lodgers,
                 (Lodger){lodger.value, offset + lodger.offset});
    }
    held->value = NULL;
}

static void define(Lifetimes *l, Value *value) {
    int tie = value_tie(value);
    Buffer *buffer =
        tie == NOT_TIED ? NULL : l->by_value[value_id(op_operand(value_op(value), tie))];
    if (buffer) {
        VEC_PUSH(l->arena, &((House *)buffer)->lodgers, (Lodger){value, 0});
    } else {
        buffer = &NEW(l->arena, House)->buffer;
        *buffer = (Buffer){value, l->position, l->position, value_buffer_size(value),
                           planned_offset(value)};
        VEC_PUSH(l->arena, &l->buffers, buffer);
    }
    l->by_value[value_id(value)] = buffer;
    const Op *op = value_op(value);
    for (int i = 0; op_find_attr(op, "holds") && i < op_operand_count(op); i++)
        if (held_offset(op, i) != NOT_HELD)
            absorb(l, buffer, l->by_value[value_id(op_operand(op, i))], held_offset(op, i));
}

/* A block sees only its arguments, so what it defines is dead when it ends, each time round; its
 * op's operands and results live all through it. */
static void trace_block(Lifetimes *l, const Block *block) {
    FOR_EACH_OP (op, block) {
        l->position++;
        for (int i = 0; i < op_result_count(op); i++)
            if (value_is_in_workspace(op_result(op, i))) define(l, op_result(op, i));
        for (const Block *inner = op_is_control(op) ? op_body(op) : NULL; inner;
             inner = block_next(inner))
            trace_block(l, inner);
        for (int i = 0; i < op_operand_count(op); i++) touch(l, op_operand(op, i));
        for (int i = 0; i < op_result_count(op); i++) touch(l, op_result(op, i));
    }
}

Buffers function_buffers(Arena *arena, const Function *function) {
    Lifetimes l = {arena,
                   NEW_ARRAY(arena, Buffer *, program_value_limit(function_program(function)))};
    l.position = -1;
    trace_block(&l, function_body(function));
    /* A store is made only when the call has succeeded. */
    FOR_EACH_OP (op, function_body(function))
        if (op_is(op, "store")) touch(&l, op_operand(op, 0));
    Buffers kept = {0};
    for (int i = 0; i < l.buffers.count; i++)
        if (l.buffers.items[i]->value) VEC_PUSH(arena, &kept, l.buffers.items[i]);
    return kept;
}

static int last_time(Buffers buffers) {
    int last = 0;
    for (int i = 0; i < buffers.count; i++)
        if (buffers.items[i]->last > last) last = buffers.items[i]->last;
    return last;
}

int64_t buffers_peak(Arena *arena, Buffers buffers) {
    int last = last_time(buffers);
    int64_t *changes = NEW_ARRAY(arena, int64_t, last + 2), live = 0, peak = 0;
    for (int i = 0; i < buffers.count; i++) {
        changes[buffers.items[i]->first] += buffers.items[i]->size;
        changes[buffers.items[i]->last + 1] -= buffers.items[i]->size;
    }
    for (int time = 0; time <= last; time++) {
        live += changes[time];
        if (live > peak) peak = live;
    }
    return peak;
}

/* The topmost buffer at each time, as a binary tree: node n has the children 2n and 2n + 1. */
typedef struct Roof {
    Buffer *top;   /* all through the node's times; NULL for the ground */
    bool is_split; /* it varies, so see the children */
} Roof;

/* Lays `buffer` over the part of its life in [first, last], which are the times of `node`. Whatever
 * is looked at is merged into one node, which pays for the look. */
static void cover(Arena *arena, Roof *roofs, int node, int first, int last, Buffer *buffer) {
    if (buffer->last < first || buffer->first > last) return;
    Roof *roof = &roofs[node];
    bool is_covered = buffer->first <= first && last <= buffer->last;
    if (roof->is_split || !is_covered) {
        int left = 2 * node, middle = first + (last - first) / 2;
        if (!roof->is_split) roofs[left] = roofs[left + 1] = *roof;
        cover(arena, roofs, left, first, middle, buffer);
        cover(arena, roofs, left + 1, middle + 1, last, buffer);
    } else if (roof->top) {
        int count = buffer->beneath.count;
        if (!count || buffer->beneath.items[count - 1] != roof->top)
            VEC_PUSH(arena, &buffer->beneath, roof->top);
    }
    *roof = (Roof){buffer, !is_covered};
}

static int lowest_first(const void *left, const void *right) {
    const Buffer *a = *(Buffer *const *)left, *b = *(Buffer *const *)right;
    return a->offset != b->offset ? (a->offset > b->offset) - (a->offset < b->offset)
                                  : a->first - b->first;
}

void stack_buffers(Arena *arena, Buffers buffers) {
    if (!buffers.count) return;
    qsort((void *)buffers.items, (size_t)buffers.count, sizeof(Buffer *), lowest_first);
    int last = last_time(buffers);
    Roof *roofs = NEW_ARRAY(arena, Roof, 4 * (last + 1));
    for (int i = 0; i < buffers.count; i++) cover(arena, roofs, 1, 0, last, buffers.items[i]);
}

bool function_is_planned(const Function *function) {
    FOR_EACH_NESTED_OP (op, function)
        if (op_is_planned(op) && !op_find_attr(op, "offsets")) return false;
    return true;
}

static const char *describe(Arena *arena, const Buffer *buffer) {
    const char *name = value_name(buffer->value);
    return arena_printf(arena, "%s at offset %" PRId64,
                        name ? arena_printf(arena, "%%%s", name)
                             : type_string(arena, value_type(buffer->value)),
                        buffer->offset);
}

static bool verify_buffer(Arena *arena, const Buffer *buffer, Diag *diag) {
    if (buffer->offset < 0 || buffer->offset > INT64_MAX / 2 || buffer->offset % BUFFER_ALIGNMENT)
        return diag_error(diag, "memory plan: %s: expected a multiple of %d",
                          describe(arena, buffer), BUFFER_ALIGNMENT);
    for (int i = 0; i < buffer_lodgers(buffer).count; i++) {
        Lodger lodger = buffer_lodgers(buffer).items[i];
        if (planned_offset(lodger.value) != buffer->offset + lodger.offset)
            return diag_error(
                diag,
                "memory plan: %s: a result that it holds or that is tied to it lies elsewhere",
                describe(arena, buffer));
    }
    for (int i = 0; i < buffer->beneath.count; i++) {
        const Buffer *other = buffer->beneath.items[i];
        if (buffer->offset < other->offset + other->size)
            return diag_error(diag, "memory plan: %s overlaps %s while both are alive",
                              describe(arena, other), describe(arena, buffer));
    }
    return true;
}

void verify_memory_plan(const Function *function, Diag *diag) {
    if (!function_is_planned(function)) return;
    FOR_EACH_NESTED_OP (op, function) {
        if (!op_is_planned(op) || op_ints(op, "offsets").count == op_result_count(op)) continue;
        diag_error(diag, "memory plan: %s: expected %d offsets, found %d", op_name(op),
                   op_result_count(op), op_ints(op, "offsets").count);
        return;
    }
    Arena *arena = arena_create();
    Buffers buffers = function_buffers(arena, function);
    stack_buffers(arena, buffers);
    for (int i = 0; i < buffers.count; i++)
        if (!verify_buffer(arena, buffers.items[i], diag)) break;
    arena_destroy(arena);
}
