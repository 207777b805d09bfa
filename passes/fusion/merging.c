/* A kernel joins an earlier one whose results it reads at their own index, or that reads the same
 * data in the same loops. The merged kernel stores only what others still need. So a row's
 * reductions and the maps between them become one kernel, as do the parts of an optimizer's update.
 */
#include "passes/fusion/merging.h"

enum {
    FARTHEST = 16,      /* kernels apart; from further away, a merge would keep memory alive */
    LARGEST_BODY = 160, /* ops */
    ENOUGH_TASKS = 8,
    TASK_COLUMNS = 32, /* the rows in one task, where vectors lie across them */
    SMALL = 1 << 14,   /* elements that are not worth sharing among threads */
};

typedef struct Merging {
    PassContext *context;
    Arena *arena;
    Arena *trial; /* for the attempts at one kernel */
    Scope scope;
    int first_new;
    VEC(int) times;    /* by op id: how many kernels come before it */
    Map *last_readers; /* by value id */
} Merging;

static int *time_of(Merging *m, const Op *op) {
    while (m->times.count <= op_id(op)) VEC_PUSH(m->arena, &m->times, 0);
    return &m->times.items[op_id(op)];
}

static void **by_value(Map *map, const Value *value) {
    return map_slot(map, &(int){value_id(value)}, sizeof(int));
}

static bool reduces(const Op *kernel) {
    return kernel_anchor(kernel) && op_class(kernel_anchor(kernel)) == CLASS_REDUCE;
}

/* All that its loops go over. */
static Dims domain(const Op *kernel) {
    return value_shape(reduces(kernel) ? op_operand(kernel_anchor(kernel), 0)
                                       : op_result(kernel, 0));
}

/* ---- Whether it is worthwhile ---- */

static bool reads_at_own_index(const Merging *m, const Op *first, const Op *second) {
    Map *follows = map_create(m->trial);
    for (int i = 0; i < op_operand_count(second); i++)
        if (value_op(op_operand(second, i)) == first)
            *by_value(follows, block_argument(op_body(second), i)) = follows;
    FOR_EACH_OP (op, op_body(second)) {
        for (int i = 0; op_result_count(op) && i < op_operand_count(op); i++) {
            if (!*by_value(follows, op_operand(op, i)) || op_class(op) == CLASS_REDUCE) continue;
            bool maps =
                op_class(op) == CLASS_ELEMENTWISE || (op_is(op, "reshape") && reduces(first));
            if (!maps ||
                (value_is_stretched(op_operand(op, i), op_result(op, 0)) && !reduces(first)))
                return false;
            *by_value(follows, op_result(op, 0)) = follows;
        }
    }
    return true;
}

/* A map that joins a reduction is shared among threads only by rows. */
static bool keeps_threads_busy(const Merging *m, const Op *reduction, const Op *map) {
    Dims rows = value_shape(op_result(kernel_anchor(reduction), 0));
    if (dims_are_alike(domain(map), rows) || dim_typical(dims_product(domain(map))) <= SMALL)
        return true;
    const Target *target = pass_target(m->context);
    if (target->gpu_arch) return !reduction_starves_gpu(target, kernel_anchor(reduction));
    bool across = !dim_is(rows.at[rows.count - 1], 1);
    return dim_typical(dims_product(rows)) >= (int64_t)ENOUGH_TASKS * (across ? TASK_COLUMNS : 1);
}

/* It stops counting at a size that is too large. */
static int body_size(const Op *kernel) {
    int size = 0;
    for (const Op *op = block_first(op_body(kernel)); op && size <= LARGEST_BODY; op = op_next(op))
        size++;
    return size;
}

/* Updates stand at the end of a step, but are later ordered to follow their gradients. As a
 * matmul's epilogue, one has its state fetched while the tiles multiply. */
static bool updates_by(const Op *update, const Op *gradient) {
    if (!op_is(kernel_anchor(gradient), "matmul")) return false;
    for (int i = 0; i < op_operand_count(update); i++) {
        const Value *operand = op_operand(update, i);
        if (value_op_if(operand, "param") && param_is_mutable(op_param(value_op(operand))) &&
            dims_equal(value_shape(operand), domain(gradient)))
            return true;
    }
    return false;
}

static bool is_worthwhile(Merging *m, const Op *first, const Op *second) {
    if (!op_is(first, "fused") || op_id(first) < m->first_new || first == second ||
        op_parent(first) != op_parent(second) || !in_scope(m->scope, first, second) ||
        *time_of(m, first) >= *time_of(m, second) ||
        (*time_of(m, second) - *time_of(m, first) > FARTHEST && !updates_by(second, first)) ||
        body_size(first) + body_size(second) > LARGEST_BODY)
        return false;
    if (kernel_anchor(first) && kernel_anchor(second) && !(reduces(first) && reduces(second)))
        return false;
    if (reduces(first) != reduces(second) &&
        !(reduces(first) ? keeps_threads_busy(m, first, second)
                         : keeps_threads_busy(m, second, first)))
        return false;
    return reads_at_own_index(m, first, second);
}

/* ---- Where the merged kernel can stand ---- */

static bool is_param(const Op *op) { return op_is(op, "param"); }

static bool needs_size_found_since(const Op *second, const Op *first) {
    for (const Op *op = first; op != second; op = op_next(op))
        for (int i = 0; i < op_bound_sizes(op).count; i++)
            if (op_depends_on_size(second, op_bound_sizes(op).at[i])) return true;
    return false;
}

static bool can_rise_to(Merging *m, const Op *second, const Op *first) {
    for (int i = 0; i < op_operand_count(second); i++) {
        const Op *source = value_op(op_operand(second, i));
        if (source && source != first && !is_param(source) &&
            *time_of(m, source) >= *time_of(m, first))
            return false;
    }
    return !needs_size_found_since(second, first);
}

static bool can_sink_to(Merging *m, const Op *first, const Op *second) {
    for (int i = 0; i < op_result_count(first); i++)
        FOR_EACH_USE (use, op_result(first, i))
            if (use_op(use) != second && *time_of(m, use_op(use)) <= *time_of(m, second))
                return false;
    return true;
}

/* ---- Building ---- */

typedef struct Joint {
    Block *body;
    VEC(Value *) operands;
    VEC(Value *) replaced, returned; /* outside, and inside */
    Map *inside;                     /* by the id of a value outside */
} Joint;

static bool is_needed_beyond(const Value *value, const Op *second) {
    FOR_EACH_USE (use, value)
        if (use_op(use) != second) return true;
    return false;
}

static bool has_room_for_results(const Op *first, const Op *second) {
    int count = op_result_count(second);
    for (int i = 0; i < op_result_count(first); i++)
        count += is_needed_beyond(op_result(first, i), second);
    return count <= MOST_KERNEL_RESULTS;
}

static void take_in(const Merging *m, Joint *j, const Op *kernel, const Op *second) {
    int count = op_operand_count(kernel);
    Value **arguments = NEW_ARRAY(m->trial, Value *, count);
    for (int i = 0; i < count; i++) {
        Value *operand = op_operand(kernel, i);
        void **inside = by_value(j->inside, operand);
        if (!*inside) {
            VEC_PUSH(m->trial, &j->operands, operand);
            *inside = block_add_argument(j->body, value_type(operand), NULL);
        }
        arguments[i] = *inside;
    }
    Cloner *cloner = cloner_create(m->trial, pass_builder(m->context));
    Values results = cloner_inline(cloner, op_body(kernel), (Values){arguments, count});
    for (int i = 0; i < results.count; i++) {
        *by_value(j->inside, op_result(kernel, i)) = results.at[i];
        if (!is_needed_beyond(op_result(kernel, i), second)) continue;
        VEC_PUSH(m->trial, &j->replaced, op_result(kernel, i));
        VEC_PUSH(m->trial, &j->returned, results.at[i]);
    }
}

static Op *replace_by_joint(Merging *m, const Joint *j, Op *first, Op *second, Op *position) {
    Builder *b = pass_builder(m->context);
    for (int i = 0; i < j->operands.count; i++) {
        Op *source = value_op(j->operands.items[i]);
        if (!is_param(source) || *time_of(m, source) < *time_of(m, position)) continue;
        op_move_before(source, position);
        *time_of(m, source) = *time_of(m, position) - 1;
    }
    builder_insert_before(b, position);
    builder_set_origin(b, op_origin(kernel_anchor(first) ? first : second));
    Op *joint = ir_fused(b, (Values){j->operands.items, j->operands.count}, j->body);
    if (!joint) return NULL;
    int time = *time_of(m, position);
    *time_of(m, joint) = time;
    for (int i = 0; i < j->replaced.count; i++) {
        value_set_name(op_result(joint, i), value_name(j->replaced.items[i]));
        value_replace(j->replaced.items[i], op_result(joint, i));
    }
    op_erase(second);
    op_erase(first);
    pass_changed(m->context);
    pass_count(m->context, "kernels", -1);
    return joint;
}

/* The merged kernel, or NULL. */
static Op *merge(Merging *m, Op *first, Op *second) {
    if (!is_worthwhile(m, first, second) || !has_room_for_results(first, second)) return NULL;
    Op *position = can_rise_to(m, second, first) ? first : second;
    if (position == second && !can_sink_to(m, first, second)) return NULL;
    Builder *b = pass_builder(m->context);
    Joint j = {block_create(block_function(op_parent(first))), .inside = map_create(m->trial)};
    builder_append_to(b, j.body);
    take_in(m, &j, first, second);
    take_in(m, &j, second, second);
    if (!ir_return(b, (Values){j.returned.items, j.returned.count}) ||
        kernel_problem(m->trial, j.body) || !pass_may_rewrite(m->context, second, "merge"))
        return NULL;
    pass_remark(m->context, second, "merged with the kernel of %s",
                origin_string(m->trial, op_origin(first)));
    return replace_by_joint(m, &j, first, second, position);
}

/* ---- Finding partners ---- */

/* The last kernel that read `data` in the same loops, if that is most of what they read. */
static Op *sibling(Merging *m, const Op *kernel, const Value *data) {
    Op *other = *by_value(m->last_readers, data);
    if (!other || !op_parent(other) || !dims_equal(value_shape(data), domain(kernel)) ||
        !dims_equal(domain(other), domain(kernel)))
        return NULL;
    bool are_maps = !kernel_anchor(kernel) && !kernel_anchor(other);
    return are_maps || (reduces(kernel) && reduces(other)) ? other : NULL;
}

static Op *merge_once(Merging *m, Op *kernel) {
    Op *joint = NULL;
    for (int i = 0; !joint && i < op_operand_count(kernel); i++)
        joint = merge(m, value_op(op_operand(kernel, i)), kernel);
    for (int i = 0; !joint && i < op_operand_count(kernel); i++)
        joint = merge(m, sibling(m, kernel, op_operand(kernel, i)), kernel);
    return joint;
}

void merge_kernels(PassContext *context, Function *function, Scope scope, int first_new) {
    Arena *arena = pass_scratch(context);
    Merging m = {context, arena, NULL, scope, first_new, .last_readers = map_create(arena)};
    int time = 0;
    FOR_EACH_NESTED_OP (op, function) *time_of(&m, op) = is_param(op) ? time : ++time;
    FOR_EACH_NESTED_OP (op, function) {
        if (!op_is(op, "fused") || op_id(op) < first_new || body_size(op) > LARGEST_BODY) continue;
        Op *kernel = op;
        m.trial = arena_create();
        for (Op *joint; (joint = merge_once(&m, kernel));) kernel = joint;
        arena_destroy(m.trial);
        for (int i = 0; i < op_operand_count(kernel); i++)
            *by_value(m.last_readers, op_operand(kernel, i)) = kernel;
    }
}
