#include "passes/memory/dependences.h"

enum { DEEPEST_LAZY = 16 };

typedef struct Finder {
    Arena *arena;
    Dependences d;
    Task *last_failure;
    Task *last_barrier;
} Finder;

Task *task_of(const Dependences *d, const Value *value) {
    return value_op(value) ? d->by_op[op_id(value_op(value))] : NULL;
}

bool value_is_stored(const Value *value) {
    FOR_EACH_USE (use, value)
        if (op_is(use_op(use), "store")) return true;
    return false;
}

/* ---- What must come first ---- */

static void need(const Finder *f, Task *task, Task *earlier) {
    if (!earlier || earlier->is_lazy) return;
    VEC_PUSH(f->arena, &earlier->needed_by, task);
    task->needs++;
}

static bool can_be_lazy(const Finder *f, Task *task) {
    const Op *op = task->op;
    if (op_is(op, "param")) return true;
    if (!op_is_launched(op) || !op_is_used(op)) return false;
    for (int i = 0; i < op_operand_count(op); i++) {
        const Task *source = task_of(&f->d, op_operand(op, i));
        if (!source || !source->is_lazy) return false;
        if (source->depth >= task->depth) task->depth = source->depth + 1;
    }
    for (int i = 0; i < op_result_count(op); i++)
        if (!value_is_in_workspace(op_result(op, i)) || value_is_stored(op_result(op, i)))
            return false;
    return task->depth <= DEEPEST_LAZY;
}

/* Later ops rely on the sizes that it binds or checks, though it gives them no operand. */
static bool is_barrier(const Op *op) {
    return op_is(op, "expect") || (op_class(op) == CLASS_STRUCTURE && op_dims(op, "binds").count);
}

/* Ops that can fail keep their order, so that a bad input gets the same message. */
static void add_needs(Finder *f, Task *task, bool can_fail) {
    task->leads_to_failure = can_fail;
    task->is_lazy = !can_fail && can_be_lazy(f, task);
    if (task->is_lazy) return;
    for (int i = 0; i < op_operand_count(task->op); i++)
        need(f, task, task_of(&f->d, op_operand(task->op, i)));
    need(f, task, f->last_barrier);
    if (is_barrier(task->op)) f->last_barrier = task;
    if (!can_fail) return;
    need(f, task, f->last_failure);
    f->last_failure = task;
}

static void trace_failures(const Dependences *d) {
    for (int i = d->count - 1; i >= 0; i--)
        for (int j = 0; j < d->tasks[i].needed_by.count; j++)
            d->tasks[i].leads_to_failure |= d->tasks[i].needed_by.items[j]->leads_to_failure;
}

/* ---- What an update in place waits for ---- */

/* A lazy operand of the writer is run by the writer itself. */
static bool is_run_by(const Task *task, const Task *writer) {
    for (int i = 0; task->is_lazy && i < op_operand_count(writer->op); i++)
        if (value_op(op_operand(writer->op, i)) == task->op) return true;
    return false;
}

static void await(const Finder *f, Task *writer, Task *earlier) {
    if (!writer || !earlier || earlier == writer || is_run_by(earlier, writer)) return;
    VEC_PUSH(f->arena, &earlier->awaited_by, writer);
    writer->awaits++;
}

/* The kernel that could write the new value into the state, or NULL. */
static Task *writer_for(const Finder *f, const Op *store) {
    const Value *value = op_operand(store, 0);
    const Op *op = value_op(value);
    const Task *before = kernel_only_reshapes(op) ? task_of(&f->d, op_operand(op, 0)) : NULL;
    if (before && !before->is_lazy && !before->leads_to_failure) value = op_operand(op, 0);
    Task *task = task_of(&f->d, value);
    return task && op_is_launched(task->op) && !task->leads_to_failure ? task : NULL;
}

static const Op *outermost(const Op *op) {
    while (block_owner(op_parent(op))) op = block_owner(op_parent(op));
    return op;
}

static void await_readers(const Finder *f, Task *writer, const Op *param) {
    FOR_EACH_USE (use, op_result(param, 0))
        await(f, writer, f->d.by_op[op_id(outermost(use_op(use)))]);
}

static void add_awaits(const Finder *f, const Function *function) {
    Task **writers = NEW_ARRAY(f->arena, Task *, program_param_count(function_program(function)));
    FOR_EACH_OP (op, function_body(function)) {
        if (!op_is(op, "store")) continue;
        writers[param_index(op_param(op))] = writer_for(f, op);
        await(f, writers[param_index(op_param(op))], f->last_failure);
    }
    FOR_EACH_NESTED_OP (op, function) {
        if (!op_is(op, "param")) continue;
        const Param *param = op_param(op);
        await_readers(f, writers[param_index(param)], op);
        if (param_whole(param)) await_readers(f, writers[param_index(param_whole(param))], op);
        for (int i = 0; i < param_part_count(param); i++)
            await_readers(f, writers[param_index(param_part(param, i))], op);
    }
}

/* Using the result of a collective means waiting for it, so all that can start is started first. */
static void put_off_waits(const Finder *f) {
    for (Task *task = f->d.tasks; task < f->d.tasks + f->d.count; task++)
        for (int i = 0; op_class(task->op) == CLASS_COLLECTIVE && i < task->needed_by.count; i++)
            if (!task->needed_by.items[i]->leads_to_failure)
                await(f, task->needed_by.items[i], f->last_failure);
}

Dependences find_dependences(Arena *arena, Builder *b, const Function *function) {
    const Block *body = function_body(function);
    Finder f = {arena};
    for (const Op *op = block_first(body); op != block_last(body); op = op_next(op)) f.d.count++;
    f.d.tasks = NEW_ARRAY(arena, Task, f.d.count);
    f.d.by_op = NEW_ARRAY(arena, Task *, program_op_limit(function_program(function)));
    Task *task = f.d.tasks;
    for (Op *op = block_first(body); op != block_last(body); op = op_next(op), task++) {
        task->op = op;
        f.d.by_op[op_id(op)] = task;
        add_needs(&f, task, op_can_fail(b, op));
    }
    trace_failures(&f.d);
    add_awaits(&f, function);
    put_off_waits(&f);
    return f.d;
}
