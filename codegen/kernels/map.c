/* The map stage: plain loops over the result, with vectors along its last axis. It also carries
 * reductions, whose loops lie inside, and concat, which is one map for each operand. */
#include "codegen/kernels/kernel.h"

/* Enough for a task's overhead not to show. */
enum { TASK_ELEMENTS = 2048 };

typedef struct Nest {
    KernelBuilder *k;
    const Value *value;
    Dims corner; /* where the value's first element goes in the result */
    Dims line;   /* in a cascade: the position along the first axes, which have no loops here */
    Dims loops;  /* its shape, with the last axes merged into one */
    int lanes;
    int split; /* a task is `chunk` steps of this loop, and all of the loops inside it */
    int64_t chunk;
} Nest;

static bool reduces(const KernelBuilder *k) {
    return k->anchor && op_class(k->anchor) == CLASS_REDUCE;
}

static void emit_body(const Nest *nest, Dims position) {
    KernelBuilder *k = nest->k;
    Dims shape = value_shape(nest->value);
    int last = position.count - 1;
    Dims merged = dims_unflatten(position.at[last], dims_slice(shape, last, shape.count));
    Dims index = dims_join(dims_slice(position, 0, last), merged);
    if (reduces(k))
        emit_row(k, index);
    else if (k->anchor)
        kernel_store_part(k, nest->value, nest->corner, index);
    else
        kernel_finish(k, index, NULL);
}

static bool is_innermost(const Nest *nest, int level) { return level == nest->loops.count - 1; }

static Dim steps_of(const Nest *nest, int level) {
    return dim_ceil_div(nest->loops.at[level], dim_of(is_innermost(nest, level) ? nest->lanes : 1));
}

/* Steps [first, end) of the loop after those in `position`. */
static void emit_loops(const Nest *nest, Dims position, Dim first, Dim end) {
    KernelBuilder *k = nest->k;
    int level = position.count;
    if (is_innermost(nest, level)) {
        for (SpanLoop spans = {nest->loops.at[level], nest->lanes, first, end};
             next_span(k, &spans);)
            emit_body(nest, dims_join(position, DIMS(k->span.index)));
        return;
    }
    LOOP_RANGE (k->f, step, first, end, nest->loops.at[level])
        emit_loops(nest, dims_join(position, DIMS(step)), dim_of(0), steps_of(nest, level + 1));
}

static int count_gathers(InstList list) {
    int count = 0;
    for (const Inst *inst = list.first; inst; inst = inst->next)
        count +=
            (inst->kind == INST_GATHER || inst->kind == INST_SCATTER) + count_gathers(inst->body);
    return count;
}

/* Builds one whole vector's work on the side, to see how it would reach memory. */
static int gathers_in(Nest nest) {
    KernelBuilder trial = *nest.k;
    trial.f = loop_function_create(trial.f->arena, trial.f->dims, NULL);
    trial.known = (KnownElements){0};
    nest.k = &trial;
    Dims position = nest.loops;
    for (int i = 0; i < position.count; i++)
        position.at[i] = loop_name(trial.f, loop_int(trial.f, I64, 0), steps_of(&nest, i));
    Dim *last = &position.at[position.count - 1];
    Dim count = dim_min(nest.loops.at[position.count - 1], dim_of(nest.lanes));
    trial.span = span_create(trial.f, dim_times(*last, nest.lanes), count, nest.lanes);
    *last = trial.span.index;
    emit_body(&nest, position);
    return count_gathers(trial.f->body);
}

/* The axes that choose a cascade's line stay apart from the rest. */
static bool can_merge_loops(const Nest *nest) {
    return nest->loops.count >= 2 && nest->loops.count - 2 >= nest->line.count;
}

static void merge_last_loops(Nest *nest) {
    Dim inner = nest->loops.at[--nest->loops.count];
    nest->loops.at[nest->loops.count - 1] = dim_mul(nest->loops.at[nest->loops.count - 1], inner);
}

/* A last axis that does not fill its vectors is merged with the one before, if that costs no
 * more gathers. */
static void choose_loops(Nest *nest) {
    nest->loops = value_rank(nest->value) ? value_shape(nest->value) : DIMS(dim_of(1));
    while (can_merge_loops(nest) && dim_is(nest->loops.at[nest->loops.count - 1], 1))
        merge_last_loops(nest);
    while (can_merge_loops(nest) && !reduces(nest->k) &&
           !dim_is(dim_mod(nest->loops.at[nest->loops.count - 1], dim_of(nest->lanes)), 0)) {
        Nest merged = *nest;
        merge_last_loops(&merged);
        if (gathers_in(merged) > gathers_in(*nest)) break;
        *nest = merged;
    }
}

static int64_t typical(Dim size) {
    int64_t value = dim_typical(size);
    return value < 1 ? 1 : value < TASK_ELEMENTS ? value : TASK_ELEMENTS;
}

/* How many elements the reduction reads for each one of the result. */
static int64_t reduced_elements(const KernelBuilder *k) {
    Dim count = dim_of(1);
    Ints axes = reduces(k) ? op_ints(k->anchor, "axes") : (Ints){0};
    for (int i = 0; i < axes.count; i++)
        count = dim_mul(count, value_dim(op_operand(k->anchor, 0), (int)axes.at[i]));
    return typical(count);
}

static void choose_tasks(Nest *nest) {
    int64_t work = nest->lanes * reduced_elements(nest->k); /* in one step of the split loop */
    nest->split = nest->loops.count > 1 ? nest->loops.count - 1 : 0;
    while (nest->split > 0 && work * typical(steps_of(nest, nest->split)) < TASK_ELEMENTS)
        work *= typical(steps_of(nest, nest->split--));
    nest->chunk = (TASK_ELEMENTS + work - 1) / work;
}

/* Emits the map of `value` as the tasks from `first_task` on, and returns the next free number. */
static Dim emit_nest(KernelBuilder *k, const Value *value, Dims corner, Dims line, Dim first_task) {
    if (dim_is(dims_product(value_shape(value)), 0)) return first_task;
    Nest nest = {k, value, corner, line};
    nest.lanes = reduces(k) && row_layout(k->anchor).along
                     ? 1
                     : lanes_for(dims_product(value_shape(value)), k->columns);
    choose_loops(&nest);
    if (line.count) {
        emit_loops(&nest, line, dim_of(0), steps_of(&nest, line.count));
        return first_task;
    }
    choose_tasks(&nest);

    Dim steps = steps_of(&nest, nest.split);
    Dims grid = dims_join(dims_slice(nest.loops, 0, nest.split),
                          DIMS(dim_ceil_div(steps, dim_of(nest.chunk))));
    Dim tasks = dims_product(grid), begin = dim_max(dim_sub(k->begin, first_task), dim_of(0));
    LOOP_RANGE (k->f, task, begin, dim_min(dim_sub(k->end, first_task), tasks), tasks) {
        Dims position = loop_let_unflattened(k->f, task, grid);
        Dim first = dim_times(position.at[--position.count], nest.chunk);
        emit_loops(&nest, position, first, dim_min(dim_plus(first, nest.chunk), steps));
    }
    return dim_add(first_task, tasks);
}

static Dim emit_nests(KernelBuilder *k, Dims line) {
    const Value *whole = k->anchor ? op_result(k->anchor, 0) : kernel_result(k, 0);
    Dims corner = dims_repeat(value_rank(whole), dim_of(0));
    if (!op_is(k->anchor, "concat")) return emit_nest(k, whole, corner, line, dim_of(0));
    int axis = (int)op_int(k->anchor, "axis");
    Dim tasks = dim_of(0);
    for (int i = 0; i < op_operand_count(k->anchor); i++) {
        const Value *part = op_operand(k->anchor, i);
        if (!kernel_holds_part(k->fused, part)) tasks = emit_nest(k, part, corner, line, tasks);
        corner.at[axis] = dim_add(corner.at[axis], value_dim(part, axis));
    }
    return tasks;
}

Dim emit_map(KernelBuilder *k) { return emit_nests(k, (Dims){0}); }

void emit_map_line(KernelBuilder *k, Dims line) { emit_nests(k, line); }
