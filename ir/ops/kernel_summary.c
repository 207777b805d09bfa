#include "ir/ops/kernel_summary.h"

#include "ir/core/cascade.h"
#include "ir/core/coalesced.h"
#include "ir/core/winograd.h"
#include "ir/ops/primitives.h"
#include "ir/support/map.h"

static const char *cascade_kind(Arena *arena, const Op *cascade) {
    Text text = text_create(arena);
    FOR_EACH_OP (stage, op_body(cascade))
        if (op_body(stage))
            text_printf(&text, "%s%s", text.length ? " > " : "", kernel_kind(arena, stage));
    return text.data;
}

const char *kernel_kind(Arena *arena, const Op *kernel) {
    if (!op_body(kernel)) return op_name(kernel);
    if (kernel_is_cascade(kernel)) return cascade_kind(arena, kernel);
    const Op *anchor = kernel_anchor(kernel);
    if (!anchor) return "map";
    Text text = text_create(arena);
    if (winograd_patch(anchor)) text_puts(&text, "winograd ");
    text_puts(&text, op_is_depthwise_conv(anchor) ? "depthwise conv" : op_name(anchor));
    Ints window = op_find_attr(anchor, "strides") ? op_window(anchor).size : (Ints){0};
    for (int i = 0; i < window.count; i++)
        text_printf(&text, "%s%d", i ? "x" : " ", (int)window.at[i]);
    return text.data;
}

const char *kernel_sources(Arena *arena, const Op *kernel) {
    if (!op_body(kernel)) return op_origin(kernel).op ? op_origin(kernel).op : op_name(kernel);
    Text text = text_create(arena);
    Map *seen = map_create(arena);
    FOR_EACH_OP (op, op_body(kernel)) {
        /* A constant is shared, so its origin may be an op that lies elsewhere. */
        if (op_class(op) == CLASS_SOURCE || op_is(op, "return")) continue;
        const char *name = op_origin(op).op ? op_origin(op).op : op_name(op);
        if (map_get(seen, name)) continue;
        map_put(seen, name, op);
        text_printf(&text, "%s%s", text.length ? ", " : "", name);
    }
    return text.data;
}

/* Of an operand that is only sliced, just the slices are read. */
static Dim bytes_read(const Op *kernel, int operand) {
    Dim whole = type_bytes(value_type(op_operand(kernel, operand))), parts = dim_of(0);
    if (!op_is(kernel, "fused")) return whole;
    FOR_EACH_USE (use, block_argument(op_body(kernel), operand)) {
        if (!op_is(use_op(use), "slice")) return whole;
        parts = dim_add(parts, type_bytes(value_type(op_result(use_op(use), 0))));
    }
    bool are_fixed = dim_is_constant(parts) && dim_is_constant(whole);
    return are_fixed ? dim_min(parts, whole) : whole;
}

Dim kernel_bytes(const Op *kernel) {
    Dim bytes = dim_of(0);
    for (int i = 0; i < op_result_count(kernel); i++)
        bytes = dim_add(bytes, type_bytes(value_type(op_result(kernel, i))));
    for (int i = 0; i < op_operand_count(kernel); i++) {
        Dim size = bytes_read(kernel, i);
        /* What is held is neither read nor written. */
        bytes = held_offset(kernel, i) == NOT_HELD ? dim_add(bytes, size) : dim_sub(bytes, size);
    }
    return bytes;
}
