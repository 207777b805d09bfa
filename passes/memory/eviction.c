/* The body is played through with a limited memory. When that is full, the value goes that is
 * cheapest to compute again, for each byte and for the time that it would stay away. Its cost
 * includes all that it needs and that will not be there by then. */
#include "passes/memory/eviction.h"

#include <math.h>

/* As many operations take about as long as moving a byte. */
#define FLOPS_PER_BYTE 8.0
enum { LONGEST_CHAIN = 64, SHORTEST_CHEAP_ABSENCE = 8, NEGLIGIBLE_PART = 64 };

typedef struct Kernel Kernel;

/* A value, and all the copies of it. */
typedef struct Item {
    Value *original;
    Value *present; /* NULL while it is dropped */
    Kernel *maker;
    int64_t bytes; /* 0 for one that always stays: it lies outside the workspace, or is small */
    VEC(int) uses; /* their times, in order */
    int next_use;  /* an index into those */
    int locks;
} Item;

struct Kernel {
    Op *op;
    Item **operands, *results;
    int64_t traffic; /* the bytes that it reads and writes */
    double cost;
    bool can_repeat, only_maps;
    int64_t visit;
};

typedef struct Player {
    PassContext *context;
    Arena *arena;
    Eviction rules;
    int64_t used;
    VEC(Item *) held;
    int now, repeats;
    int64_t visit; /* numbers the estimates */
} Player;

/* ---- Choosing what to drop ---- */

static int last_use(const Item *item) {
    return item->uses.count ? item->uses.items[item->uses.count - 1] : -1;
}

static int next_use(const Player *p, Item *item) {
    while (item->uses.items[item->next_use] < p->now) item->next_use++;
    return item->uses.items[item->next_use];
}

/* Of running `kernel` again at `time`. `room` is how many more kernels that may take. */
static double repeat_cost(const Player *p, Kernel *kernel, int time, int *room) {
    if (kernel->visit == p->visit) return 0;
    if (!kernel->can_repeat || --*room < 0) return INFINITY;
    kernel->visit = p->visit;
    double cost = kernel->cost;
    for (int i = 0; i < op_operand_count(kernel->op) && isfinite(cost); i++) {
        const Item *operand = kernel->operands[i];
        if (operand->bytes && (!operand->present || last_use(operand) < time))
            cost += repeat_cost(p, operand->maker, time, room);
    }
    return cost;
}

/* It reads and writes about the value's size once each. */
static bool is_cheap(const Player *p, const Item *item, int time) {
    return time - p->now >= SHORTEST_CHEAP_ABSENCE && item->maker->only_maps &&
           item->maker->traffic < 5 * item->bytes / 2;
}

static double price_of(Player *p, Item *item) {
    int time = item->locks ? p->now : next_use(p, item);
    if (time == p->now || (p->rules.only_cheap && !is_cheap(p, item, time))) return INFINITY;
    int room = p->rules.only_cheap ? 1 : LONGEST_CHAIN;
    p->visit++;
    return repeat_cost(p, item->maker, time, &room) / ((double)item->bytes * (time - p->now));
}

static void drop(Player *p, int place) {
    Item *item = p->held.items[place];
    item->present = NULL;
    p->used -= item->bytes;
    p->held.items[place] = p->held.items[--p->held.count];
}

static bool drop_cheapest(Player *p) {
    int cheapest = -1;
    double lowest = INFINITY;
    for (int i = 0; i < p->held.count; i++) {
        double price = price_of(p, p->held.items[i]);
        if (price < lowest) cheapest = i, lowest = price;
    }
    if (cheapest >= 0) drop(p, cheapest);
    return cheapest >= 0;
}

/* Dead values linger until their room is needed, since a repeated kernel may still read them. */
static void make_room(Player *p, int64_t bytes) {
    if (p->used + bytes <= p->rules.limit) return;
    for (int i = p->held.count - 1; i >= 0; i--)
        if (!p->held.items[i]->locks && last_use(p->held.items[i]) < p->now) drop(p, i);
    while (p->used + bytes > p->rules.limit && p->repeats < p->rules.most_repeats &&
           drop_cheapest(p)) {
    }
}

/* ---- Playing ---- */

static void hold(Player *p, Item *item, Value *value) {
    if (item->present) return;
    item->present = value;
    p->used += item->bytes;
    if (item->bytes) VEC_PUSH(p->arena, &p->held, item);
}

/* A tied result takes no room, if nothing else needs what it overwrites. */
static Item *overwritten_by(const Player *p, const Kernel *kernel, int result) {
    int tie = value_tie(op_result(kernel->op, result));
    Item *old = tie == NOT_TIED ? NULL : kernel->operands[tie];
    return old && old->locks == 1 && last_use(old) <= p->now ? old : NULL;
}

static void drop_item(Player *p, const Item *item) {
    for (int i = p->held.count - 1; i >= 0; i--) {
        if (p->held.items[i] != item) continue;
        drop(p, i);
        return;
    }
}

static Op *repeat(Player *p, const Kernel *kernel, Op *position) {
    Builder *b = pass_builder(p->context);
    builder_insert_before(b, position);
    Op *copy = cloner_copy(cloner_create(p->arena, b), kernel->op);
    p->repeats++;
    return copy;
}

/* `op` is the kernel's own or a copy. The operands are present, and locked until this is done. */
static void execute(Player *p, const Kernel *kernel, Op *op) {
    int64_t bytes = 0;
    for (int i = 0; i < op_operand_count(op); i++)
        op_set_operand(op, i, kernel->operands[i]->present);
    for (int i = 0; i < op_result_count(op); i++) {
        const Item *old = op == kernel->op ? overwritten_by(p, kernel, i) : NULL;
        if (old && old->bytes) drop_item(p, old);
        bytes += kernel->results[i].bytes;
    }
    make_room(p, bytes);
    for (int i = 0; i < op_result_count(op); i++) hold(p, &kernel->results[i], op_result(op, i));
    for (int i = 0; i < op_operand_count(op); i++) kernel->operands[i]->locks--;
}

static bool may_repeat(const Player *p, const Kernel *kernel) {
    return kernel->can_repeat && p->repeats < p->rules.most_repeats &&
           pass_may_rewrite(p->context, kernel->op, "repeat");
}

typedef struct Pending {
    const Kernel *kernel;
    int gathered; /* how many of its operands are locked */
} Pending;

/* Where a kernel may not be repeated, the original stays alive after all. */
static void play(Player *p, const Kernel *kernel) {
    VEC(Pending) stack = {0};
    VEC_PUSH(p->arena, &stack, (Pending){kernel});
    while (stack.count) {
        Pending *top = &stack.items[stack.count - 1];
        if (top->gathered == op_operand_count(top->kernel->op)) {
            Op *op = --stack.count ? repeat(p, top->kernel, kernel->op) : kernel->op;
            if (!op) return;
            execute(p, top->kernel, op);
            continue;
        }
        Item *item = top->kernel->operands[top->gathered];
        if (!item->present && may_repeat(p, item->maker)) {
            VEC_PUSH(p->arena, &stack, (Pending){item->maker});
            continue;
        }
        hold(p, item, item->original);
        item->locks++;
        top->gathered++;
    }
}

/* ---- Describing the body ---- */

static void describe(const Player *p, Item **items, Kernel *kernel, Op *op, int time) {
    *kernel = (Kernel){op, NEW_ARRAY(p->arena, Item *, op_operand_count(op)),
                       NEW_ARRAY(p->arena, Item, op_result_count(op))};
    kernel->can_repeat = op_is_launched(op) && !op_can_fail(pass_builder(p->context), op);
    kernel->only_maps = op_is(op, "fused") && !kernel_anchor(op);
    for (int i = 0; i < op_operand_count(op); i++) {
        Item *item = kernel->operands[i] = items[value_id(op_operand(op, i))];
        VEC_PUSH(p->arena, &item->uses, time);
        item->locks += op_is(op, "store"); /* it is read after the run */
        kernel->traffic += value_buffer_size(item->original);
    }
    for (int i = 0; i < op_result_count(op); i++) {
        Value *result = op_result(op, i);
        int64_t bytes = value_is_in_workspace(result) ? value_buffer_size(result) : 0;
        kernel->results[i] = (Item){result, NULL, kernel, bytes};
        items[value_id(result)] = &kernel->results[i];
        kernel->can_repeat &= bytes > 0;
        kernel->traffic += bytes;
    }
    kernel->cost = (double)kernel->traffic + (double)dim_typical(op_flops(op)) / FLOPS_PER_BYTE;
}

/* Such as the statistics of a batch norm: keeping them is better than computing them again. */
static void keep_small_operands(const Kernel *kernel) {
    for (int i = 0; kernel->can_repeat && i < op_operand_count(kernel->op); i++)
        if (kernel->operands[i]->bytes * NEGLIGIBLE_PART <= kernel->results[0].bytes)
            kernel->operands[i]->bytes = 0;
}

int evict_values(PassContext *context, Function *function, Eviction rules) {
    Player p = {context, arena_create(), rules};
    const Block *body = function_body(function);
    Item **items = NEW_ARRAY(p.arena, Item *, program_value_limit(function_program(function)));
    for (int i = 0; i < block_argument_count(body); i++) {
        Value *input = block_argument(body, i);
        items[value_id(input)] = arena_copy(p.arena, &(Item){input, input}, sizeof(Item));
    }
    VEC(Kernel *) kernels = {0};
    FOR_EACH_OP (op, body) {
        Kernel *kernel = NEW(p.arena, Kernel);
        describe(&p, items, kernel, op, kernels.count);
        keep_small_operands(kernel);
        VEC_PUSH(p.arena, &kernels, kernel);
    }
    for (; p.now < kernels.count; p.now++) play(&p, kernels.items[p.now]);
    function_drop_memory_plan(function);
    arena_destroy(p.arena);
    return p.repeats;
}
