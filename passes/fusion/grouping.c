/* Kernels grow backward from the values that must be stored. Each use of a value makes an offer:
 * what its kernel can take in at that operand. An op joins if all its users offer the same place,
 * so that its arithmetic is done once. Views cost nothing, and are copied into every user; so is a
 * little cheap arithmetic on a value that is in memory anyway, which costs less than a load. */
#include "passes/fusion/grouping.h"

#include <string.h>

#include "passes/fusion/chains.h"
#include "passes/fusion/origins.h"

/* From the least to the most that can be taken in. */
typedef enum Room {
    ROOM_NONE,     /* the operand must be in memory */
    ROOM_RESHAPES, /* it is read in vectors many times over, so its layout must not change */
    ROOM_VIEWS,    /* its elements are read more than once */
    ROOM_PADS,     /* likewise, but seldom enough to test for a border */
    ROOM_MAPS,     /* each is read at most once */
    ROOM_ANCHOR,   /* each is read at the index of the kernel's result: this is an epilogue */
} Room;

typedef struct Offer {
    Room room;
    Room apart;       /* the room if it may be computed for each use anew */
    const Op *kernel; /* its root */
    const Use *place; /* where the index last changed; NULL if it is the root's */
    int depth;
    const Op *narrowed_by; /* the op that left no more room than this */
    bool takes_chain;      /* cheap ops could be computed at each read, even if there are several */
    bool is_mixed;         /* it is made by kernels of more than one source op and its gradient */
} Offer;

typedef struct Grouping {
    Scope scope;
    bool on_gpu;
    /* By op id. */
    Offer *accepted;
    bool *inlined, *has_anchor, *in_epilogue;
    Chain *chains;
} Grouping;

bool in_scope(Scope scope, const Op *a, const Op *b) {
    return scope == SCOPE_SOURCE ? same_origin(a, b) : scope == SCOPE_ALL;
}

static const Op *under_views(const Value *value) {
    const Op *op = value_op(value);
    for (int i = 0; i < DEEPEST_KERNEL && op && op_class(op) == CLASS_VIEW && !op_is(op, "unpack");
         i++)
        op = value_op(op_operand(op, 0));
    return op;
}

static Room room_in_contraction(const Grouping *g, const Op *op, int index) {
    if (op_is_direct(op)) {
        bool by_element = op_is(op, "direct_filter_grad") && !op_bool(op, "depthwise");
        return index == 0 && by_element ? ROOM_VIEWS : ROOM_RESHAPES;
    }
    const Op *source = under_views(op_operand(op, index));
    if (index == 1 && op_is(source, "unpack")) return ROOM_VIEWS;
    if (g->on_gpu && op_is(op, "matmul")) return ROOM_PADS;
    /* A matmul copies its right operand, once for each block of rows. */
    if (index == 1) return op_is(op, "matmul") ? ROOM_PADS : ROOM_RESHAPES;
    if (op_is(op, "conv") && (op_has_padding(op) || op_is_depthwise_conv(op))) return ROOM_RESHAPES;
    /* The left operand is read an element at a time, so any layout will do; but if it has to be
     * computed by a kernel of its own, that kernel may as well write the best one. */
    bool needs_kernel = op_is(op, "conv") && source && op_class(source) == CLASS_ELEMENTWISE &&
                        !g->in_epilogue[op_id(source)] && value_has_one_use(op_result(source, 0));
    return needs_kernel ? ROOM_NONE : ROOM_VIEWS;
}

/* Whether `op` copies rows out of a matrix, and more of them than it has. */
static bool repeats_rows(const Op *op) {
    if (!op_is(op, "gather") || op_int(op, "axis") != 0) return false;
    const Value *x = op_operand(op, 0);
    Dim read = dims_product(value_shape(op_operand(op, 1)));
    return value_rank(x) == 2 && dim_typical(read) > dim_typical(value_dim(x, 0));
}

static Room room_at(const Grouping *g, const Op *op, int index) {
    switch (op_class(op)) {
    case CLASS_ELEMENTWISE:
        return value_is_stretched(op_operand(op, index), op_result(op, 0)) ? ROOM_VIEWS
                                                                           : ROOM_ANCHOR;
    case CLASS_VIEW:
        if (op_is(op, "unpack")) return ROOM_RESHAPES;
        if (op_is(op, "unfold")) return ROOM_PADS;
        return op_is(op, "broadcast") ? ROOM_VIEWS : ROOM_MAPS;
    case CLASS_SELECTION:
        if (op_bool(op, "coalesce"))
            return value_op_if(op_operand(op, index), "broadcast") ? ROOM_VIEWS : ROOM_RESHAPES;
        if (index == 0 && repeats_rows(op)) return ROOM_RESHAPES;
        return op_is(op, "gather") || (op_is(op, "pad") && index == 1) ? ROOM_VIEWS : ROOM_MAPS;
    case CLASS_REDUCE: return ROOM_MAPS;
    case CLASS_WINDOW: return ROOM_RESHAPES;
    case CLASS_CONTRACTION: return room_in_contraction(g, op, index);
    default: return ROOM_NONE;
    }
}

static Room least(Room a, Room b) { return a < b ? a : b; }

static bool reads_input_seldom(const Op *op) {
    return op_is_depthwise_conv(op) ||
           (op_is(op, "direct_filter_grad") && op_bool(op, "depthwise"));
}

static Offer offer_at(const Grouping *g, const Use *use) {
    Offer offer = g->accepted[op_id(use_op(use))];
    Room room = room_at(g, use_op(use), use_index(use));
    if (room != ROOM_ANCHOR) offer.place = use;
    if (room <= offer.room) offer.narrowed_by = use_op(use);
    if (++offer.depth >= DEEPEST_KERNEL) room = ROOM_NONE;
    offer.takes_chain &= room >= ROOM_PADS || (room != ROOM_NONE && use_index(use) == 0 &&
                                               reads_input_seldom(use_op(use)));
    /* A GPU copies a tile without touching it, unless it has to compute it. */
    offer.takes_chain &= !g->on_gpu || !op_takes_block_tile(use_op(use));
    offer.room = least(offer.room, room);
    offer.apart = least(offer.apart, room);
    return offer;
}

/* What all the users can agree on. */
static Offer joint_offer(const Grouping *g, const Value *value) {
    Offer joint = {ROOM_NONE};
    FOR_EACH_USE (use, value) {
        Offer offer = offer_at(g, use);
        if (use == value_first_use(value)) joint = offer;
        bool same_place = offer.kernel == joint.kernel && offer.place == joint.place;
        joint.room = least(least(joint.room, offer.room), same_place ? ROOM_ANCHOR : ROOM_VIEWS);
        joint.apart = least(joint.apart, offer.apart);
        joint.takes_chain &= offer.takes_chain;
        joint.is_mixed |= offer.is_mixed || !offer.kernel || !joint.kernel ||
                          !same_origin_or_gradient(offer.kernel, joint.kernel);
        if (offer.depth > joint.depth) joint.depth = offer.depth;
    }
    return joint;
}

/* Resizing goes an axis at a time, and two gathers in a row are still only one read. */
static bool is_gathered_again(const Op *gather) {
    const Use *use = value_first_use(op_result(gather, 0));
    return use && !use_next(use) && op_is(use_op(use), "gather") && use_index(use) == 0;
}

/* Whether each of its users' kernels computes it for itself. */
static bool is_recomputed(const Grouping *g, const Op *op, Offer offer) {
    int length = g->chains[op_id(op)].length;
    if (!length || !offer.kernel || g->scope == SCOPE_OP) return false;
    bool is_own = !offer.is_mixed && same_origin_or_gradient(op, offer.kernel);
    if (is_own && offer.takes_chain && op_origin(op).op &&
        !strcmp(op_origin(op).op, RELU_DEPTHWISE_CONV))
        return true;
    if (length > SHORT_CHAIN) return false;
    if (g->scope == SCOPE_SOURCE) return is_own && offer.apart >= ROOM_MAPS;
    /* As a prologue it is computed several times, and in an epilogue only once. */
    return offer.apart >= ROOM_MAPS || (offer.takes_chain && !g->in_epilogue[op_id(op)]);
}

/* A number for each row of a map, from a short table: that costs less than storing them all. */
static bool is_row_lookup(const Op *gather) {
    if (!repeats_rows(gather) || !dim_is(value_dim(op_operand(gather, 0), 1), 1)) return false;
    FOR_EACH_USE (use, op_result(gather, 0))
        if (op_class(use_op(use)) != CLASS_ELEMENTWISE) return false;
    return true;
}

static bool accepts(const Grouping *g, const Op *op, Offer offer) {
    if (op_class(op) == CLASS_SOURCE) return offer.room > ROOM_NONE;
    if (op_class(op) == CLASS_VIEW)
        return offer.room >= (op_is(op, "reshape") ? ROOM_RESHAPES : ROOM_VIEWS);
    if (is_recomputed(g, op, offer)) return true;
    if (op_is(op, "concat") || !offer.kernel || !in_scope(g->scope, op, offer.kernel)) return false;
    if (op_is(op, "pad")) return offer.room >= ROOM_PADS;
    if (op_can_anchor(op)) return offer.room == ROOM_ANCHOR && !g->has_anchor[op_id(offer.kernel)];
    if (op_is(op, "gather") && (is_gathered_again(op) || is_row_lookup(op)))
        return offer.room >= ROOM_VIEWS;
    /* A check must see every element, also those that a view after it leaves out. */
    if (op_is(op, "check")) return offer.room == ROOM_ANCHOR;
    /* An epilogue works in registers, which no other place can better. */
    return offer.room >= (g->in_epilogue[op_id(op)] ? ROOM_ANCHOR : ROOM_MAPS);
}

static bool feeds_only_elementwise(const Value *value) {
    FOR_EACH_USE (use, value)
        if (op_class(use_op(use)) != CLASS_ELEMENTWISE ||
            value_is_stretched(value, op_result(use_op(use), 0)))
            return false;
    return true;
}

static void find_epilogues(Grouping *g, const Block *body) {
    FOR_EACH_OP (op, body) {
        bool starts = op_can_anchor(op) && !op_is(op, "concat");
        if (!(starts || g->in_epilogue[op_id(op)]) || !feeds_only_elementwise(op_result(op, 0)))
            continue;
        FOR_EACH_USE (use, op_result(op, 0)) g->in_epilogue[op_id(use_op(use))] = true;
    }
}

/* ---- Remarks ---- */

static const char *describe(Arena *arena, const Op *op) {
    const char *origin = origin_string(arena, op_origin(op));
    return arena_printf(arena, "%s%s%s", op_name(op), *origin ? " from " : "", origin);
}

/* Why `op` cannot join the kernel of one user, or NULL if it could. */
static const char *obstacle_at(Arena *arena, const Grouping *g, const Op *op, const Use *use) {
    static const char *const because[] = {
        [ROOM_NONE] = "needs its operand in memory",
        [ROOM_RESHAPES] = "reads its operand many times over, from memory",
        [ROOM_VIEWS] = "reads each element more than once, so it would be computed again",
        [ROOM_PADS] = "reads each element more than once, so it would be computed again",
        [ROOM_MAPS] = "reads it at other indices, which an epilogue cannot",
    };
    const Op *user = use_op(use);
    if (op_is(user, "return")) return "its result is an output";
    if (!op_can_be_in_kernel(user))
        return arena_printf(arena, "its user, %s, is not a primitive", describe(arena, user));
    Offer offer = offer_at(g, use);
    if (accepts(g, op, offer)) return NULL;
    if (!in_scope(g->scope, op, offer.kernel)) return "its user comes from another source op";
    if (offer.depth >= DEEPEST_KERNEL) return "the kernel is as deep as one may be";
    if (offer.room == ROOM_ANCHOR)
        return arena_printf(arena,
                            "the kernel of %s already has a conv, matmul, window or reduction",
                            describe(arena, offer.kernel));
    return arena_printf(arena, "%s %s", describe(arena, offer.narrowed_by), because[offer.room]);
}

static const char *obstacle(Arena *arena, const Grouping *g, const Op *op) {
    if (!op_is_used(op)) return "nothing uses it";
    if (op_is(op, "concat")) return "a concat always stores its result";
    FOR_EACH_USE (use, op_result(op, 0)) {
        const char *reason = obstacle_at(arena, g, op, use);
        if (reason) return reason;
    }
    return "its users lie in different kernels or read it differently, so it would be computed "
           "twice";
}

/* ---- Deciding ---- */

/* Views and sources compute nothing, so that taking them in is not a choice. */
static bool joins(PassContext *context, const Grouping *g, const Op *op, Offer offer) {
    bool accepted = accepts(g, op, offer);
    if (g->scope == SCOPE_OP || op_class(op) == CLASS_SOURCE ||
        (accepted && op_class(op) == CLASS_VIEW))
        return accepted;
    if (accepted && !pass_may_rewrite(context, op, "fuse")) return false;
    if (!pass_wants_remarks(context)) return accepted;
    Arena *arena = pass_scratch(context);
    if (accepted)
        pass_remark(context, op, "fused into the kernel of %s", describe(arena, offer.kernel));
    else
        pass_missed(context, op, "not fused into a user: %s", obstacle(arena, g, op));
    return accepted;
}

static void group_block(PassContext *context, Grouping *g, const Block *block) {
    find_epilogues(g, block);
    find_chains(g->chains, block, g->scope);
    for (const Op *op = block_last(block); op; op = op_previous(op)) {
        if (op_class(op) == CLASS_COMPOSITE)
            pass_missed(context, op, "not fused: it is a composite; run prim_decompose first");
        if (!op_can_be_in_kernel(op)) continue;
        Offer offer = joint_offer(g, op_result(op, 0));
        g->inlined[op_id(op)] = joins(context, g, op, offer);
        if (!g->inlined[op_id(op)])
            offer = (Offer){ROOM_ANCHOR, ROOM_ANCHOR, op, .takes_chain = true};
        g->accepted[op_id(op)] = offer;
        if (op_can_anchor(op)) g->has_anchor[op_id(offer.kernel)] = true;
    }
}

const bool *choose_inlined_ops(PassContext *context, const Function *function, Scope scope) {
    Arena *arena = pass_scratch(context);
    int count = program_op_limit(function_program(function));
    Grouping g = {scope,
                  pass_target(context)->gpu_arch != NULL,
                  NEW_ARRAY(arena, Offer, count),
                  NEW_ARRAY(arena, bool, count),
                  NEW_ARRAY(arena, bool, count),
                  NEW_ARRAY(arena, bool, count),
                  NEW_ARRAY(arena, Chain, count)};
    FOR_EACH_BLOCK (block, function) group_block(context, &g, block);
    return g.inlined;
}
