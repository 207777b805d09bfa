/* The map stage: each thread takes one vector of the flattened result, so a warp reads and writes
 * one stretch of memory. A concat is one such map for each operand. */
#include "codegen/gpu_kernels/stages.h"

typedef struct Part {
    const Value *value;
    Dims corner; /* where its first element goes in the result */
    int lanes;
    Dim elements, vectors;
    Dim first_task;
} Part;

static Part describe_part(const KernelBuilder *k, const Value *value, Dims corner, Dim first_task) {
    Dims shape = value_shape(value);
    Dim elements = dims_product(shape);
    int lanes = lanes_for(elements, k->columns);
    /* A vector must stay within what lies together in a concat's result. */
    if (k->anchor)
        lanes = whole_lanes(
            k, dims_product(dims_slice(shape, (int)op_int(k->anchor, "axis"), shape.count)));
    return (Part){value,     corner, lanes, elements, dim_ceil_div(elements, dim_of(lanes)),
                  first_task};
}

static void emit_task(KernelBuilder *k, const Part *part, Dim task) {
    WITH_ITEM(k, vector, task, part->vectors) {
        for (SpanLoop spans = {part->elements, part->lanes, vector, dim_plus(vector, 1)};
             next_span(k, &spans);) {
            Dims index = dims_unflatten(k->span.index, value_shape(part->value));
            if (k->anchor)
                kernel_store_part(k, part->value, part->corner, index);
            else
                kernel_finish(k, index, NULL);
        }
    }
}

static Dim emit_concat(KernelBuilder *k) {
    LoopFunction *f = k->f;
    Dims corner = dims_repeat(value_rank(op_result(k->anchor, 0)), dim_of(0));
    int axis = (int)op_int(k->anchor, "axis");
    VEC(Part) parts = {0};
    Dim tasks = dim_of(0);
    for (int i = 0; i < op_operand_count(k->anchor); i++) {
        Part part = describe_part(k, op_operand(k->anchor, i), corner, tasks);
        corner.at[axis] = dim_add(corner.at[axis], value_dim(part.value, axis));
        if (dim_is(part.elements, 0) || kernel_holds_part(k->fused, part.value)) continue;
        VEC_PUSH(f->arena, &parts, part);
        tasks = dim_add(tasks, tasks_for(k, part.vectors));
    }
    FOR_EACH_TASK(f, task, tasks) {
        for (int i = 0; i < parts.count; i++) {
            const Part *part = &parts.items[i];
            Dim own = dim_sub(task, part->first_task), count = tasks_for(k, part->vectors);
            WHEN (f, loop_inside(f, own, count))
                emit_task(k, part, loop_name(f, loop_index(f, own), count));
        }
    }
    return tasks;
}

Dim emit_gpu_map(KernelBuilder *k) {
    if (k->anchor) return emit_concat(k);
    Part whole = describe_part(k, kernel_result(k, 0), (Dims){0}, dim_of(0));
    Dim tasks = tasks_for(k, whole.vectors);
    FOR_EACH_TASK(k->f, task, tasks) emit_task(k, &whole, task);
    return tasks;
}
