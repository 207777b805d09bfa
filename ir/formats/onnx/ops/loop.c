/* The body is first built as if the state never changed. Whatever then does change, a value or one
 * of its sizes, is made to vary, and the body is built again. So what the loop only passes along
 * stays known, and a size is found at run time only if it must be. */
#include "ir/formats/onnx/ops/loop.h"

#include "ir/formats/blocks.h"
#include "ir/ops/axes.h"
#include "ir/ops/rounds.h"

typedef struct Variation {
    bool of_value, of_size[MAX_RANK];
} Variation;

typedef struct Trial {
    Node *n;
    Builder *b;
    const Loop *loop;
    Block *outside, *body;
    int outer_sizes; /* how many sizes the program had before the loop */
    Variation *variations;
    Value *index, **current;
    Round round;
    VEC(Value *) first, next; /* of what the `while` carries */
} Trial;

/* ---- The state ---- */

static Value *state_argument(Trial *t, int i) {
    Value *first = t->loop->state.at[i];
    if (!t->variations[i].of_value) return first;
    Type type = value_type(first);
    for (int axis = 0; axis < type.shape.count; axis++)
        if (t->variations[i].of_size[axis])
            type.shape.at[axis] = program_found_size(builder_program(t->b));
    return block_add_argument(t->body, type, NULL);
}

static Value *round_number(Builder *b, Value *outer, Value *index) {
    enum { LARGE_PRIME = 1000003 };
    Value *own = ir_binary_number(b, "add", index, 1);
    return outer ? ir_add(b, ir_binary_number(b, "mul", outer, LARGE_PRIME), own) : own;
}

/* Leaves the builder at the end of the body. False if something in it failed. */
static bool try_body(Trial *t) {
    Import *im = onnx_node(t->n)->import;
    t->body = block_create(block_function(t->outside));
    builder_append_to(t->b, t->body);
    block_add_argument(t->body, (Type){BOOL}, NULL);
    t->index = block_add_argument(t->body, (Type){I64}, NULL);
    for (int i = 0; i < t->loop->state.count; i++) t->current[i] = state_argument(t, i);

    Value *outer = im->round;
    im->round = round_number(t->b, outer, t->index);
    t->round = t->loop->build_round(t->n, t->loop->context, t->index,
                                    (Values){t->current, t->loop->state.count});
    im->round = outer;
    return !t->n->has_poison && !t->n->errors.count && !any_poison(t->round.outputs) &&
           !(t->round.goes_on && value_is_poison(t->round.goes_on));
}

/* Lets vary what the trial has changed. True if that was anything new. */
static bool widen(Variation *variation, const Value *current, const Value *next) {
    if (next == current) return false;
    bool widened = !variation->of_value;
    variation->of_value = true;
    for (int axis = 0; axis < value_rank(next) && value_rank(next) == value_rank(current); axis++)
        if (!variation->of_size[axis] &&
            !dim_equal(value_dim(current, axis), value_dim(next, axis)))
            variation->of_size[axis] = widened = true;
    return widened;
}

static bool settle_body(Trial *t) {
    while (try_body(t)) {
        bool widened = false;
        for (int i = 0; i < t->loop->state.count; i++)
            widened |= widen(&t->variations[i], t->current[i], t->round.outputs.at[i]);
        if (!widened) return true;
        discard_block(t->body);
    }
    return false;
}

static void carry(Trial *t, Value *first, Value *next) {
    VEC_PUSH(t->n->arena, &t->first, first);
    VEC_PUSH(t->n->arena, &t->next, next);
}

/* ---- The count ---- */

static Value *both(Builder *b, Value *x, Value *y) {
    if (x && y) return ir_binary(b, "and", x, y);
    if (x || y) return x ? x : y;
    return ir_integer(b, BOOL, true);
}

static Value *may_run(const Trial *t, Value *condition, Value *index) {
    return both(t->b, condition,
                t->loop->limit ? ir_binary(t->b, "lt", index, t->loop->limit) : NULL);
}

static void carry_count(Trial *t) {
    builder_append_to(t->b, t->outside);
    Value *zero = ir_integer(t->b, I64, 0), *starts = may_run(t, t->loop->starts, zero);
    builder_append_to(t->b, t->body);
    Value *following = ir_binary_number(t->b, "add", t->index, 1);
    carry(t, starts, may_run(t, t->round.goes_on, following));
    carry(t, zero, following);
}

static bool always_holds(const Value *condition) {
    int64_t known = 0;
    return !condition || (is_known_integer(condition, &known) && known);
}

/* ---- Stacks ---- */

static bool is_inner(const Trial *t, Dim size) {
    return depends_on_sizes_from(builder_program(t->b), size, t->outer_sizes);
}

static bool has_inner_size(const Trial *t, const Value *item) {
    for (int axis = 0; axis < value_rank(item); axis++)
        if (is_inner(t, value_dim(item, axis))) return true;
    return false;
}

static void carry_filled_stack(Trial *t, Value *item, Dim rounds) {
    Type type = {value_dtype(item), dims_join(DIMS(rounds), value_shape(item))};
    builder_append_to(t->b, t->outside);
    Value *blank = ir_full(t->b, type, 0);
    builder_append_to(t->b, t->body);
    carry(t, blank, with_row(t->b, block_add_argument(t->body, type, NULL), t->index, item));
}

/* A size that only the body knows is 0 while the stack is empty, and then the first item's. */
static void carry_growing_stack(Trial *t, Value *item, Dim count) {
    Builder *b = t->b;
    Dims shape = dims_join(DIMS(count), value_shape(item));
    Type type = {value_dtype(item), shape}, empty = type;
    empty.shape.at[0] = dim_of(0);
    builder_append_to(b, t->body);
    for (int axis = 1; axis < shape.count; axis++) {
        if (!is_inner(t, shape.at[axis])) continue;
        type.shape.at[axis] = program_found_size(builder_program(b));
        empty.shape.at[axis] = dim_of(0);
        ir_require(b, dim_mul(count, shape.at[axis]), RELATION_EQUAL,
                   dim_mul(count, type.shape.at[axis]),
                   "a scan output must keep its size on axis %d from round to round", axis - 1);
    }
    Value *stack = ir_reshape(b, block_add_argument(t->body, type, NULL), shape);
    Value *grown = ir_concat(b, VALUES(stack, insert_axis(b, item, 0)), 0);
    builder_append_to(b, t->outside);
    carry(t, ir_full(b, empty, 0), grown);
}

static void carry_stacks(Trial *t) {
    const Loop *loop = t->loop;
    if (loop->stack_count == 0) return;
    Value *const *items = t->round.outputs.at + loop->state.count;
    bool is_counted = loop->limit && always_holds(loop->starts) && always_holds(t->round.goes_on);
    for (int i = 0; i < loop->stack_count; i++) {
        if (!node_check_rank(t->n, items[i], 0, MAX_RANK - 1)) return;
        is_counted &= !has_inner_size(t, items[i]);
    }
    builder_append_to(t->b, t->outside);
    Dim rounds = is_counted ? ir_bind_size(t->b, ir_binary_number(t->b, "max", loop->limit, 0))
                            : program_found_size(builder_program(t->b));
    for (int i = 0; i < loop->stack_count; i++)
        (is_counted ? carry_filled_stack : carry_growing_stack)(t, items[i], rounds);
}

/* ---- The loop ---- */

static const Op *close_loop(Trial *t) {
    carry_count(t);
    for (int i = 0; i < t->loop->state.count; i++)
        if (t->variations[i].of_value) carry(t, t->loop->state.at[i], t->round.outputs.at[i]);
    carry_stacks(t);
    builder_append_to(t->b, t->body);
    Values first = {t->first.items, t->first.count};
    if (t->n->errors.count || any_poison(first) ||
        !ir_return(t->b, (Values){t->next.items, t->next.count}))
        return NULL;
    builder_append_to(t->b, t->outside);
    return ir_while(t->b, first, t->body);
}

Values build_loop(Node *n, const Loop *loop) {
    enum { FIRST_STATE = 2 };
    Trial t = {n,
               n->b,
               loop,
               builder_block(n->b),
               .outer_sizes = program_size_count(builder_program(n->b)),
               .variations = NEW_ARRAY(n->arena, Variation, loop->state.count),
               .current = NEW_ARRAY(n->arena, Value *, loop->state.count)};
    const Op *op = settle_body(&t) ? close_loop(&t) : NULL;
    builder_append_to(n->b, t.outside);

    int count = loop->state.count + loop->stack_count;
    Value **results = NEW_ARRAY(n->arena, Value *, count);
    for (int i = 0, position = FIRST_STATE; i < count; i++) {
        bool is_passed = op && i < loop->state.count && !t.variations[i].of_value;
        results[i] = is_passed ? loop->state.at[i] : ir_result(n->b, op, position++);
    }
    return (Values){results, count};
}
