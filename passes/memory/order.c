/* List scheduling that stays close to the order it is given. A kernel that frees as much as it
 * takes runs as soon as it can, work on params alone runs just before it is needed, and an update
 * of state waits until it can be made in place. */
#include "passes/memory/order.h"

#include "passes/memory/dependences.h"
#include "passes/memory/ties.h"

typedef enum Urgency { FREES_MEMORY, IN_TURN, TOO_EARLY } Urgency;

typedef struct Scheduler {
    Arena *arena;
    Dependences d;
    /* By position. */
    int64_t *gain; /* the bytes that it would free now, less those that it takes */
    bool *is_done;
    /* By value id. */
    int64_t *bytes;
    int *uses_left;
    /* A binary heap of urgency * count + position. A task enters again when it gets more urgent. */
    VEC(int64_t) ready;
    Op *end;
} Scheduler;

/* ---- The tasks that are ready ---- */

static int position_of(const Scheduler *s, const Task *task) { return (int)(task - s->d.tasks); }

static void offer(Scheduler *s, const Task *task) {
    if (task->needs || task->is_lazy) return;
    int position = position_of(s, task);
    Urgency urgency = task->awaits ? TOO_EARLY : s->gain[position] >= 0 ? FREES_MEMORY : IN_TURN;
    int64_t key = (int64_t)urgency * s->d.count + position;
    int at = s->ready.count;
    VEC_PUSH(s->arena, &s->ready, key);
    for (; at && s->ready.items[(at - 1) / 2] > key; at = (at - 1) / 2)
        s->ready.items[at] = s->ready.items[(at - 1) / 2];
    s->ready.items[at] = key;
}

static Task *take_most_urgent(Scheduler *s) {
    int64_t *keys = s->ready.items, first = keys[0], last = keys[--s->ready.count];
    int at = 0;
    for (int child = 1; child < s->ready.count; at = child, child = 2 * at + 1) {
        if (child + 1 < s->ready.count && keys[child + 1] < keys[child]) child++;
        if (last <= keys[child]) break;
        keys[at] = keys[child];
    }
    keys[at] = last;
    return &s->d.tasks[first % s->d.count];
}

/* ---- Counting bytes ---- */

/* The one user that `value` has left would free it. */
static void credit_last_user(Scheduler *s, const Value *value) {
    FOR_EACH_USE (use, value) {
        const Task *user = s->d.by_op[op_id(use_op(use))];
        if (!user || s->is_done[position_of(s, user)]) continue;
        s->gain[position_of(s, user)] += s->bytes[value_id(value)];
        offer(s, user);
    }
}

/* What is stored is taken to go into the state, and what is lazy to be freed by its first user. */
static void count_result(Scheduler *s, const Task *task, const Value *result) {
    if (task->is_lazy || !value_is_in_workspace(result) || value_is_stored(result)) return;
    int id = value_id(result);
    FOR_EACH_USE (use, result) s->uses_left[id]++;
    s->bytes[id] = s->uses_left[id] ? value_buffer_size(result) : 0;
    s->gain[position_of(s, task)] -= s->bytes[id];
    if (s->uses_left[id] == 1) credit_last_user(s, result);
}

/* ---- Scheduling ---- */

static void run(Scheduler *s, Task *task) {
    if (s->is_done[position_of(s, task)]) return;
    s->is_done[position_of(s, task)] = true;
    for (int i = 0; i < op_operand_count(task->op); i++) {
        const Value *operand = op_operand(task->op, i);
        if (task_of(&s->d, operand)) run(s, task_of(&s->d, operand));
        if (--s->uses_left[value_id(operand)] == 1) credit_last_user(s, operand);
    }
    op_move_before(task->op, s->end);
    for (int i = 0; i < task->needed_by.count; i++)
        if (--task->needed_by.items[i]->needs == 0) offer(s, task->needed_by.items[i]);
    for (int i = 0; i < task->awaited_by.count; i++)
        if (--task->awaited_by.items[i]->awaits == 0) offer(s, task->awaited_by.items[i]);
}

static void reorder(Arena *arena, const Function *function, Dependences d) {
    int values = program_value_limit(function_program(function));
    Scheduler s = {arena,
                   d,
                   NEW_ARRAY(arena, int64_t, d.count),
                   NEW_ARRAY(arena, bool, d.count),
                   NEW_ARRAY(arena, int64_t, values),
                   NEW_ARRAY(arena, int, values),
                   .end = block_last(function_body(function))};
    for (const Task *task = d.tasks; task < d.tasks + d.count; task++) {
        for (int i = 0; i < op_result_count(task->op); i++)
            count_result(&s, task, op_result(task->op, i));
        offer(&s, task);
    }
    while (s.ready.count) run(&s, take_most_urgent(&s));
    for (int i = 0; i < d.count; i++) run(&s, &d.tasks[i]);
}

static int64_t peak_when_tied(PassContext *context, Function *function) {
    tie_values(context, function, true);
    Arena *arena = arena_create();
    int64_t peak = buffers_peak(arena, function_buffers(arena, function));
    arena_destroy(arena);
    function_drop_memory_plan(function);
    return peak;
}

/* Where a `param` op stands makes no difference. */
static bool has_moved(const Dependences *d, const Function *function) {
    const Task *previous = d->tasks;
    FOR_EACH_OP (op, function_body(function)) {
        const Task *task = op_is(op, "param") ? NULL : d->by_op[op_id(op)];
        if (task && task < previous) return true;
        if (task) previous = task;
    }
    return false;
}

static bool stores_state(const Function *function) {
    FOR_EACH_OP (op, function_body(function))
        if (op_is(op, "store")) return true;
    return false;
}

typedef VEC(Op *) Order;

static Order present_order(Arena *arena, const Function *function) {
    Order order = {0};
    FOR_EACH_OP (op, function_body(function)) VEC_PUSH(arena, &order, op);
    return order;
}

static void arrange(Order order) {
    for (int i = 0; i < order.count; i++)
        op_move_before(order.items[i], order.items[order.count - 1]);
}

/* At the same peak, an update still gains from finding its gradient in the cache. */
static bool helps(PassContext *context, Function *function, Order old, Order new) {
    arrange(old);
    int64_t before = peak_when_tied(context, function);
    arrange(new);
    int64_t after = peak_when_tied(context, function);
    return after < before || (after == before && stores_state(function));
}

void order_for_memory(PassContext *context, Function *function) {
    function_drop_memory_plan(function);
    Arena *arena = arena_create();
    Order old = present_order(arena, function);
    Dependences d = find_dependences(arena, pass_builder(context), function);
    reorder(arena, function, d);
    if (!has_moved(&d, function) ||
        !helps(context, function, old, present_order(arena, function)) ||
        !pass_may_rewrite(context, NULL, "reorder"))
        arrange(old);
    arena_destroy(arena);
}

bool expect_kernels(PassContext *context, const Function *function) {
    FOR_EACH_NESTED_OP (op, function) {
        if (op_is_launched(op) || op_class(op) == CLASS_STRUCTURE || op_is(op, "param")) continue;
        pass_missed(context, op, "it is in no kernel; run fusion_group first");
        return false;
    }
    return true;
}
