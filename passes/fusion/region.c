#include "passes/fusion/region.h"

#include <string.h>

#include "passes/fusion/origins.h"

/* From a region's first op to its last, which keeps the work linear. */
enum { LONGEST_SPAN = 512 };

typedef struct Fusing {
    PassContext *context;
    Arena *arena;
    Pattern pattern;
    Map *by_origin; /* the block's ops that compute, as Ops in order */
} Fusing;

/* Ops that become one where the last of them stands. */
typedef struct Region {
    Map *is_member; /* by op id */
    int count;
    Op *any;
    bool is_backward;
    Ops members, displaced; /* in order; the second lie among the first, and need their results */
} Region;

static void mark(Map *set, Op *op) { *map_slot(set, &(int){op_id(op)}, sizeof(int)) = op; }

static bool is_in(const Map *set, const Op *op) {
    return op && map_find(set, &(int){op_id(op)}, sizeof(int));
}

static bool computes(const Op *op) {
    return op_class(op) != CLASS_SOURCE && op_class(op) != CLASS_STRUCTURE;
}

/* ---- Finding the gradients ---- */

static Ops *ops_from(const Fusing *f, Origin origin) {
    const char *key = origin_string(f->arena, origin);
    void **slot = map_slot(f->by_origin, key, strlen(key));
    if (!*slot) *slot = NEW(f->arena, Ops);
    return *slot;
}

static void add_member(Region *r, Op *op) {
    mark(r->is_member, op);
    r->any = op;
    r->count++;
}

static void add_members(Region *r, const Ops *ops, const Region *taken) {
    for (int i = 0; i < ops->count && r->count <= LONGEST_SPAN; i++) {
        Op *op = ops->items[i];
        if (op_parent(op) && !is_in(r->is_member, op) && !is_in(taken->is_member, op))
            add_member(r, op);
    }
}

static Region gradients_of(const Fusing *f, const Match *m, const Region *forward) {
    Region r = {map_create(f->arena), .is_backward = true};
    for (int i = 0; i < m->ops.count; i++) {
        const Op *op = m->ops.items[i];
        add_members(&r, ops_from(f, origin_of_gradient(f->arena, op_origin(op))), forward);
        /* Without a rule, the backward pass has a copy of the op's decomposition. */
        if (op_class(op) == CLASS_COMPOSITE && !op_def(op)->grad)
            add_members(&r, ops_from(f, op_origin(op)), forward);
    }
    return r;
}

/* ---- Whether it can be done ---- */

static const char *other_reader(const Fusing *f, const Match *m, const Region *forward,
                                const Region *backward) {
    for (int i = 1; i < m->ops.count; i++) {
        FOR_EACH_USE (use, op_result(m->ops.items[i], 0)) {
            const Op *user = use_op(use);
            if (is_in(forward->is_member, user) || is_in(backward->is_member, user)) continue;
            return arena_printf(f->arena, "the result of %s is also %s%s", op_name(m->ops.items[i]),
                                op_is(user, "return") ? "an output" : "read by ",
                                op_is(user, "return") ? "" : op_name(user));
        }
    }
    return NULL;
}

static bool reads_any(const Op *op, const Map *set) {
    for (int i = 0; i < op_operand_count(op); i++)
        if (is_in(set, value_op(op_operand(op, i)))) return true;
    return false;
}

static Op *first_member(const Region *r) {
    Op *first = r->any, *op = first;
    for (int i = 0; op && i < LONGEST_SPAN; i++, op = op_previous(op))
        if (is_in(r->is_member, op)) first = op;
    return first;
}

/* Ops that no pattern names: the sum where two gradients meet, which has an origin of its own, and
 * the rest of the first source op, such as the update of a batch norm's running statistics. */
static bool also_belongs(const Region *r, const Op *op) {
    if (is_in(r->is_member, op) || !computes(op)) return false;
    if (!r->is_backward) return r->members.count && same_origin(op, r->members.items[0]);
    return op_is(op, "add") && is_in(r->is_member, value_op(op_operand(op, 0))) &&
           is_in(r->is_member, value_op(op_operand(op, 1)));
}

/* Fills in the lists. Returns what stands in the way, or NULL. */
static const char *line_up(const Fusing *f, Region *r) {
    Map *is_displaced = map_create(f->arena);
    r->members.count = r->displaced.count = 0;
    Op *op = first_member(r);
    for (int i = 0; r->members.count < r->count; i++, op = op_next(op)) {
        if (!op || i == LONGEST_SPAN) return "its ops lie too far apart";
        if (also_belongs(r, op) && !reads_any(op, is_displaced)) add_member(r, op);
        if (is_in(r->is_member, op)) {
            if (reads_any(op, is_displaced)) return "another op must run in the middle of it";
            VEC_PUSH(f->arena, &r->members, op);
        } else if (reads_any(op, r->is_member) || reads_any(op, is_displaced)) {
            if (op_bound_sizes(op).count) return "a size is found in the middle of it";
            mark(is_displaced, op);
            VEC_PUSH(f->arena, &r->displaced, op);
        }
    }
    return NULL;
}

/* ---- Doing it ---- */

static bool is_read_outside(const Region *r, const Value *value) {
    FOR_EACH_USE (use, value)
        if (!is_in(r->is_member, use_op(use))) return true;
    return false;
}

/* The results of its members that others need. */
static Values results_of(const Fusing *f, const Region *r) {
    VEC(Value *) results = {0};
    for (int i = 0; i < r->members.count; i++)
        for (int k = 0; k < op_result_count(r->members.items[i]); k++)
            if (is_read_outside(r, op_result(r->members.items[i], k)))
                VEC_PUSH(f->arena, &results, op_result(r->members.items[i], k));
    return (Values){results.items, results.count};
}

static Block *copy_members(const Fusing *f, const Region *r, Values results, Origin origin) {
    Builder *b = pass_builder(f->context);
    Block *body = block_create(block_function(op_parent(r->any)));
    Cloner *cloner = cloner_create(f->arena, b);
    builder_append_to(b, body);
    for (int i = 0; i < r->members.count; i++) {
        Op *copy = cloner_copy(cloner, r->members.items[i]);
        if (copy) op_set_origin(copy, origin);
    }
    Value **copies = NEW_ARRAY(f->arena, Value *, results.count);
    for (int i = 0; i < results.count; i++) copies[i] = cloner_value(cloner, results.at[i]);
    ir_return(b, (Values){copies, results.count});
    return body;
}

static void wrap(const Fusing *f, const Region *r, Origin origin) {
    Values results = results_of(f, r);
    if (!r->members.count || !results.count) return;
    Builder *b = pass_builder(f->context);
    Op *next = op_next(r->members.items[r->members.count - 1]);
    Block *body = copy_members(f, r, results, origin);
    builder_insert_before(b, next);
    builder_set_origin(b, origin);
    const Op *region = ir_run_block(b, body);
    if (!region) return;
    for (int i = 0; i < r->displaced.count; i++) op_move_before(r->displaced.items[i], next);
    for (int i = 0; i < results.count; i++) {
        value_set_name(op_result(region, i), value_name(results.at[i]));
        value_replace(results.at[i], op_result(region, i));
    }
    for (int i = r->members.count; i--;) op_erase(r->members.items[i]);
    pass_changed(f->context);
}

static void fuse(const Fusing *f, const Match *m) {
    const Op *last = m->ops.items[0];
    Region forward = {map_create(f->arena)};
    add_members(&forward, &m->ops, &forward);
    Region backward = gradients_of(f, m, &forward);
    const char *obstacle = m->obstacle ? m->obstacle : other_reader(f, m, &forward, &backward);
    if (!obstacle) obstacle = line_up(f, &forward);
    if (!obstacle) obstacle = line_up(f, &backward);
    if (obstacle) {
        pass_missed(f->context, last, "not fused: %s", obstacle);
        return;
    }
    if (!pass_may_rewrite(f->context, last, "fuse")) return;
    pass_remark(f->context, last, "made part of %s%s", f->pattern.name,
                backward.count ? ", and its gradient too" : "");
    Origin origin = {f->pattern.name, op_origin(last).variable};
    wrap(f, &forward, origin);
    if (backward.count && !line_up(f, &backward))
        wrap(f, &backward, origin_of_gradient(program_arena(pass_program(f->context)), origin));
}

static bool is_region(const Op *op) {
    return op_is(op, "run_program") && op_origin(op).op &&
           !strncmp(op_origin(op).op, "fused_", strlen("fused_"));
}

static void fuse_in_block(Fusing f, const Block *block) {
    Ops ops = {0};
    f.by_origin = map_create(f.arena);
    FOR_EACH_OP (op, block) {
        if (!computes(op)) continue;
        VEC_PUSH(f.arena, &ops, op);
        Ops *alike = ops_from(&f, op_origin(op));
        VEC_PUSH(f.arena, alike, op);
    }
    for (int i = 0; i < ops.count; i++) {
        Op *op = ops.items[i];
        Match m = {f.arena};
        if (op_parent(op) && op_is_used(op) && !is_from_gradient(op) && f.pattern.match(&m, op))
            fuse(&f, &m);
    }
}

void fuse_pattern(PassContext *context, Function *function, Pattern pattern) {
    name_origins(context, function);
    Fusing f = {context, pass_scratch(context), pattern};
    FOR_EACH_BLOCK (block, function)
        if (!is_region(block_owner(block))) fuse_in_block(f, block);
}
