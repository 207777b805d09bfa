/* What Paddle's fleet and its collective transpiler add to a program, beyond the collectives. */
#include <string.h>

#include "ir/formats/paddle/parallel.h"
#include "ir/ops/collectives.h"

static bool is_collective(const SourceOp *op) {
    static const char *const types[] = {"c_allreduce_sum", "all_reduce", "c_broadcast",
                                        "broadcast"};
    return source_op_among(op, types, COUNT_OF(types));
}

bool exchanges_gradients(const Source *source) {
    bool is_backward = false;
    for (int i = 0; i < source->ops.count; i++) {
        is_backward |= source->ops.items[i].pairing != NULL;
        if (is_backward && is_collective(&source->ops.items[i])) return true;
    }
    return false;
}

static bool works_in_place(const SourceOp *op) {
    Variables read = slot_named(op->inputs, "X", -1), written = slot_named(op->outputs, "Out", -1);
    return read.count && same_variables(read, written);
}

/* ---- Fused buffers ---- */

/* Whether the op does to a buffer just what it would do to each of its parts. */
static bool acts_by_parts(const SourceOp *op, const Variable *buffer) {
    static const char *const waits[] = {"c_sync_calc_stream", "c_sync_comm_stream", "c_wait_comm",
                                        "c_wait_compute", "depend"};
    return works_in_place(op) && !buffer->is_weight &&
           (is_collective(op) || source_op_among(op, waits, COUNT_OF(waits)));
}

static bool can_unfuse(const Source *source, int position, const Variable *buffer) {
    for (int i = 0; i < source->ops.count; i++) {
        const SourceOp *op = &source->ops.items[i];
        bool uses = variables_hold(source_reads(source->arena, op), buffer) ||
                    variables_hold(source_writes(source->arena, op), buffer);
        if (uses && i != position && (i < position || !acts_by_parts(op, buffer))) return false;
    }
    return true;
}

static void put_parts(Arena *arena, Slots slots, const Variable *buffer, Variables parts) {
    for (int i = 0; i < slots.count; i++) {
        Variables before = slots.items[i].variables, after = {0};
        if (!variables_hold(before, buffer)) continue;
        for (int k = 0; k < before.count; k++) {
            if (before.items[k] != buffer) VEC_PUSH(arena, &after, before.items[k]);
            for (int p = 0; before.items[k] == buffer && p < parts.count; p++)
                VEC_PUSH(arena, &after, parts.items[p]);
        }
        slots.items[i].variables = after;
    }
}

static void unfuse(Source *source, int position) {
    SourceOp *op = &source->ops.items[position];
    Variables buffers = slot_named(op->outputs, "FusedOutput", -1);
    Variables parts = slot_named(op->outputs, "Output", -1);
    if (buffers.count != 1 || !can_unfuse(source, position, buffers.items[0])) return;
    for (int i = position + 1; i < source->ops.count; i++) {
        put_parts(source->arena, source->ops.items[i].inputs, buffers.items[0], parts);
        put_parts(source->arena, source->ops.items[i].outputs, buffers.items[0], parts);
    }
    /* It only makes room, for later ops to fill. Without results it is never imported. */
    if (!source_integer(op, "copy_data", 0) && !source_integer(op, "set_constant", 0))
        op->inputs = op->outputs = (Slots){0};
}

void unfuse_buffers(Source *source) {
    for (int i = 0; i < source->ops.count; i++)
        if (strcmp(source->ops.items[i].type, "coalesce_tensor") == 0) unfuse(source, i);
}

/* ---- The number of ranks ---- */

static bool divides_seed(const Source *source, int position) {
    const SourceOp *op = &source->ops.items[position];
    if (position == 0 || strcmp(op->type, "scale") != 0 || !works_in_place(op)) return false;
    const SourceOp *seed = op - 1;
    return source_integer(seed, "op_role", 0) == (ROLE_BACKWARD | ROLE_LOSS) &&
           same_variables(slot_named(seed->outputs, "Out", -1), slot_named(op->inputs, "X", -1)) &&
           exchanges_gradients(source);
}

/* The file has the number that it was rewritten for, which would scale every gradient wrongly in
 * a group of another size. So the ranks count themselves. */
bool import_division_by_ranks(Import *im, int position) {
    if (!divides_seed(im->source, position)) return false;
    Builder *b = im->b;
    const Variable *variable = slot_named(im->source->ops.items[position].inputs, "X", -1).items[0];
    im->origin = (Origin){"scale", variable->name};
    builder_set_origin(b, im->origin);
    Value *seed = import_read(im, variable);
    Value *ranks = ir_all_reduce(b, ir_scalar(b, F32, 1));
    import_write(im, variable, ir_div(b, seed, ir_cast(b, ranks, value_dtype(seed))));
    problems_drain(&im->problems, true);
    return true;
}
