/* Makes a training step one of several, each on its rank's rows of a batch, that together take the
 * step of the whole batch.
 *
 * The loss is a mean, so the whole batch's is the sum of each rank's loss times its share. The
 * share scales the seed of the backward pass rather than its results, since a synchronised batch
 * norm mixes the ranks' gradients on the way. */
#include <string.h>

#include "passes/parallel/locality.h"

typedef struct Sharing {
    PassContext *context;
    Builder *b;
    Block *body;
    Value *has_no_rows; /* NULL if the batch cannot be empty */
    Value *row_share, *loss_share;
} Sharing;

static void build_after(const Sharing *s, const Value *value, const char *variable) {
    builder_insert_before(s->b, value_op(value) ? op_next(value_op(value)) : block_first(s->body));
    builder_set_origin(s->b, (Origin){"data_parallel", variable});
}

/* ---- Shares ---- */

static Dim batch_rows(const Block *body) {
    for (int i = 0; i < block_argument_count(body); i++)
        if (value_rank(block_argument(body, i))) return value_dim(block_argument(body, i), 0);
    return dim_of(1);
}

static Value *share_of(Builder *b, Value *count) {
    count = ir_cast(b, count, F64);
    return ir_div(b, count, ir_binary_number(b, "max", ir_all_reduce(b, count), 1));
}

/* For the `loss` pass's mean over the labels that are not ignored: their number. Else NULL. */
static Value *counted_labels(const Value *loss) {
    const Op *mean = loss ? value_op_if(loss, "div") : NULL;
    const char *origin = mean ? op_origin(mean).op : NULL;
    const Op *at_least_one = origin ? value_op_if(op_operand(mean, 1), "max") : NULL;
    return at_least_one && strcmp(origin, "loss") == 0 ? op_operand(at_least_one, 0) : NULL;
}

static void find_shares(Sharing *s, const Value *loss) {
    Builder *b = s->b;
    builder_insert_before(b, block_first(s->body));
    builder_set_origin(b, (Origin){"data_parallel"});
    Dim rows = batch_rows(s->body);
    Value *count = ir_dim(b, F64, rows), *labels = counted_labels(loss);
    if (!dim_is_constant(rows)) s->has_no_rows = ir_binary_number(b, "eq", count, 0);
    s->row_share = s->loss_share = share_of(b, count);
    if (!labels) return;
    build_after(s, labels, NULL);
    s->loss_share = share_of(b, labels);
}

static Value *scaled(Builder *b, Value *x, Value *share) {
    return ir_mul(b, x, ir_cast(b, share, value_dtype(x)));
}

/* ---- Sums over the ranks ---- */

/* Replaces an operand of `user` by the sum of its ranks' values, each times `share` if there is
 * one. The sum starts as early as it can. A rank without rows has NaN for a mean, and adds nothing.
 */
static void sum_operand(const Sharing *s, Op *user, Value *share, const char *variable) {
    Builder *b = s->b;
    Value *x = op_operand(user, 0);
    DType dtype = value_dtype(x);
    if (value_op(x))
        build_after(s, x, variable);
    else
        builder_insert_before(b, user);
    if (dtype != F64) x = ir_cast(b, x, F32);
    if (share) x = scaled(b, x, share);
    if (s->has_no_rows) x = ir_select(b, s->has_no_rows, ir_scalar(b, value_dtype(x), 0), x);
    x = ir_all_reduce(b, x);
    builder_insert_before(b, user);
    x = ir_cast(b, x, dtype);
    if (!value_is_poison(x)) op_set_operand(user, 0, x);
}

static bool marks_a_param(const Sharing *s, const Op *mark) {
    return program_find_param(pass_program(s->context), op_string(mark, "name")) != NULL;
}

static void sum_gradients(const Sharing *s) {
    FOR_EACH_OP (mark, s->body) {
        if (!op_is(mark, "gradient_of")) continue;
        if (marks_a_param(s, mark)) {
            sum_operand(s, mark, NULL, op_string(mark, "name"));
            pass_count(s->context, "gradients", 1);
            continue;
        }
        builder_insert_before(s->b, mark);
        Value *seed = scaled(s->b, op_operand(mark, 0), s->loss_share);
        if (!value_is_poison(seed)) op_set_operand(mark, 0, seed);
    }
}

/* ---- State ---- */

/* The first store of a trainable param that would differ between the ranks, or NULL. */
static Op *local_update(const Sharing *s) {
    const bool *is_local = find_local_values(pass_scratch(s->context), block_function(s->body));
    FOR_EACH_OP (op, s->body)
        if (op_is(op, "store") && param_kind(op_param(op)) == PARAM_TRAINABLE &&
            is_local[value_id(op_operand(op, 0))])
            return op;
    return NULL;
}

/* Running statistics become the ranks' mean, and counts those of rank 0. */
static void unify_state(const Sharing *s) {
    const bool *is_local = find_local_values(pass_scratch(s->context), block_function(s->body));
    VEC(Op *) stores = {0};
    FOR_EACH_OP (op, s->body)
        if (op_is(op, "store") && is_local[value_id(op_operand(op, 0))])
            VEC_PUSH(pass_scratch(s->context), &stores, op);
    for (int i = 0; i < stores.count; i++) {
        Op *op = stores.items[i];
        op_move_before(op, block_last(s->body)); /* so that the sum can join a bucket */
        builder_insert_before(s->b, op);
        if (dtype_is_float(value_dtype(op_operand(op, 0))))
            sum_operand(s, op, s->row_share, param_name(op_param(op)));
        else
            op_set_operand(op, 0, ir_broadcast_from(s->b, op_operand(op, 0), 0));
    }
}

static bool only_advances_state(const Op *user) {
    const Value *next = op_result_count(user) ? op_result(user, 0) : NULL;
    return !next || (value_has_one_use(next) && op_is(use_op(value_first_use(next)), "store"));
}

/* Each rank draws other numbers from the one random state; rank 0 those of a lone process. */
static void give_own_key(const Sharing *s, Value *key) {
    Builder *b = s->b;
    VEC(const Use *) uses = {0};
    FOR_EACH_USE (use, key)
        if (!only_advances_state(use_op(use))) VEC_PUSH(pass_scratch(s->context), &uses, use);
    if (!uses.count) return;
    build_after(s, key, RANDOM_STATE);
    Value *rank = ir_rank(b);
    Value *stride = ir_constant(b, (Tensor){I64, INTS(2), (int64_t[]){0x2545f4914f6cdd1d, 0}});
    Value *own = ir_add(b, key, ir_mul(b, rank, stride));
    for (int i = 0; i < uses.count && !value_is_poison(own); i++)
        op_set_operand(use_op(uses.items[i]), use_index(uses.items[i]), own);
}

static bool has_own_keys(const Sharing *s) {
    FOR_EACH_OP (op, s->body) {
        const char *variable = op_is(op, "rank") ? op_origin(op).variable : NULL;
        if (variable && strcmp(variable, RANDOM_STATE) == 0) return true;
    }
    return false;
}

static void give_own_keys(const Sharing *s) {
    const Param *state = program_find_param(pass_program(s->context), RANDOM_STATE);
    FOR_EACH_OP (op, s->body)
        if (state && op_is(op, "param") && op_param(op) == state) give_own_key(s, op_result(op, 0));
}

/* ---- The pass ---- */

static bool has_marked_seed(const Sharing *s) {
    FOR_EACH_OP (op, s->body)
        if (op_is(op, "gradient_of") && !marks_a_param(s, op)) return true;
    return false;
}

static bool has_marked_gradient(const Sharing *s, const Param *param) {
    FOR_EACH_OP (op, s->body)
        if (op_is(op, "gradient_of") && strcmp(op_string(op, "name"), param_name(param)) == 0)
            return true;
    return false;
}

/* An unmarked gradient would be one rank's share of the whole, even where all ranks agree on it. */
static bool expect_marked_gradients(const Sharing *s) {
    FOR_EACH_OP (op, s->body) {
        if (!op_is(op, "store") || param_kind(op_param(op)) != PARAM_TRAINABLE ||
            has_marked_gradient(s, op_param(op)))
            continue;
        builder_insert_before(s->b, op);
        ir_error(s->b, "'%s' would differ between the ranks: its gradient is not marked",
                 param_name(op_param(op)));
        return false;
    }
    return true;
}

/* As a program that Paddle's fleet has rewritten does. */
static bool sums_its_own_gradients(const Sharing *s) {
    FOR_EACH_OP (op, s->body)
        if (op_is(op, "store") && param_kind(op_param(op)) == PARAM_TRAINABLE)
            return !local_update(s);
    return false;
}

/* NULL if the first output is no loss, or is the same on all ranks already. */
static const Value *local_loss(const Sharing *s) {
    const Value *loss = op_operand(block_last(s->body), 0);
    if (!loss || !dtype_is_float(value_dtype(loss)) || !dim_is(dims_product(value_shape(loss)), 1))
        return NULL;
    return find_local_values(pass_scratch(s->context), block_function(s->body))[value_id(loss)]
               ? loss
               : NULL;
}

static void share_step(PassContext *context, Program *program) {
    Builder *b = pass_builder(context);
    Function *step = program_entry(program);
    if (!step) return;
    Sharing s = {context, b, function_body(step)};
    bool sums = sums_its_own_gradients(&s);
    if (!sums && !has_marked_seed(&s)) {
        ir_error(b, "expected the marks that `autodiff{marks}` leaves on gradients, found none; "
                    "give --data-parallel together with --loss, or to a Paddle training program "
                    "that has one backward pass and sums all of its gradients or none");
        return;
    }
    if (!sums && !expect_marked_gradients(&s)) return;
    if (sums) pass_remark(context, NULL, "the step sums its gradients over the ranks already");
    const Value *loss = local_loss(&s);
    if (!has_own_keys(&s)) give_own_keys(&s);
    find_shares(&s, loss);
    if (loss) sum_operand(&s, block_last(s.body), s.loss_share, "loss");
    if (!sums) sum_gradients(&s);
    pass_changed(context);
    Op *update = diag_ok(builder_diag(b)) ? local_update(&s) : NULL;
    if (update) {
        builder_insert_before(b, update);
        ir_error(b,
                 "'%s' would differ between the ranks: its update reads more of the batch than "
                 "its gradient",
                 param_name(op_param(update)));
    }
    if (diag_ok(builder_diag(b))) unify_state(&s);
}

const Pass pass_data_parallel = {
    .name = "data_parallel",
    .help = "Has a training step sum its loss and gradients over the ranks that share its batch",
    .run_on_program = share_step,
};
