/* The lifetimes of the values in the workspace, and the check of a plan against them. */
#include <inttypes.h>

#include "ir/core/kernel.h"

int value_output_index(const Value *value) {
    int first = -1;
    FOR_EACH_USE (use, value)
        if (op_is(use_op(use), "return") && (first < 0 || use_index(use) < first))
            first = use_index(use);
    return first;
}

static Buffer *new_buffer(Arena *arena, Value *value, int position) {
    /* Never empty: a value that is empty at the typical sizes still needs its place in order. */
    int64_t bytes = dim_typical(type_bytes(value_type(value)));
    if (bytes < 1) bytes = 1;
    if (bytes > 8 * MAX_ELEMENTS) bytes = 8 * MAX_ELEMENTS;
    Buffer *buffer = NEW(arena, Buffer);
    *buffer = (Buffer){value, position, position,
                       (bytes + BUFFER_ALIGNMENT - 1) / BUFFER_ALIGNMENT * BUFFER_ALIGNMENT,
                       op_ints(value_op(value), "offsets").at[value_index(value)]};
    return buffer;
}

static void find_conflicts(Arena *arena, const Buffers *buffers) {
    Buffers alive = {0};
    for (int i = 0; i < buffers->count; i++) {
        Buffer *buffer = buffers->items[i];
        int kept = 0;
        for (int j = 0; j < alive.count; j++) {
            Buffer *other = alive.items[j];
            if (other->last < buffer->first) continue;
            VEC_PUSH(arena, &buffer->conflicts, other);
            VEC_PUSH(arena, &other->conflicts, buffer);
            alive.items[kept++] = other;
        }
        alive.count = kept;
        VEC_PUSH(arena, &alive, buffer);
    }
}

Buffers function_buffers(Arena *arena, const Function *function) {
    Buffer **by_value = NEW_ARRAY(arena, Buffer *, program_value_limit(function_program(function)));
    Buffers buffers = {0};
    int position = 0;
    FOR_EACH_OP (op, function_body(function)) {
        for (int i = 0; i < op_operand_count(op); i++) {
            Buffer *read = by_value[value_id(op_operand(op, i))];
            if (read) read->last = position;
        }
        for (int i = 0; op_is_launched(op) && i < op_result_count(op); i++) {
            Value *value = op_result(op, i);
            if (value_output_index(value) >= 0) continue;
            by_value[value_id(value)] = new_buffer(arena, value, position);
            VEC_PUSH(arena, &buffers, by_value[value_id(value)]);
        }
        position++;
    }
    find_conflicts(arena, &buffers);
    return buffers;
}

bool function_is_planned(const Function *function) {
    FOR_EACH_OP (op, function_body(function))
        if (op_is_launched(op) && !op_find_attr(op, "offsets")) return false;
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
    for (int i = 0; i < buffer->conflicts.count; i++) {
        const Buffer *other = buffer->conflicts.items[i];
        if (other->offset >= buffer->offset && other->offset < buffer->offset + buffer->size)
            return diag_error(diag, "memory plan: %s overlaps %s while both are alive",
                              describe(arena, buffer), describe(arena, other));
    }
    return true;
}

void verify_memory_plan(const Function *function, Diag *diag) {
    if (!function_is_planned(function)) return;
    FOR_EACH_OP (op, function_body(function)) {
        if (!op_is_launched(op) || op_ints(op, "offsets").count == op_result_count(op)) continue;
        diag_error(diag, "memory plan: %s: expected %d offsets, found %d", op_name(op),
                   op_result_count(op), op_ints(op, "offsets").count);
        return;
    }
    Arena *arena = arena_create();
    Buffers buffers = function_buffers(arena, function);
    for (int i = 0; i < buffers.count; i++)
        if (!verify_buffer(arena, buffers.items[i], diag)) break;
    arena_destroy(arena);
}
