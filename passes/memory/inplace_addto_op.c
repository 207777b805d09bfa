/* Takes a kernel that only adds, as a gradient's partial sums are, into the kernel that makes one
 * of its terms. That one then accumulates into the other term, in place if it dies there. */
#include "passes/memory/order.h"

typedef struct Accumulation {
    Value *total;
    int partial; /* the operand that it may overwrite */
} Accumulation;

typedef struct Adder {
    PassContext *context;
    Builder *b;
    Op *sum;    /* the kernel at hand */
    Map *times; /* by op id; they never fall along a block */
    VEC(Accumulation) made;
} Adder;

static void set_time(const Adder *a, const Op *op, int time) {
    *map_slot(a->times, &(int){op_id(op)}, sizeof(int)) =
        arena_copy(pass_scratch(a->context), &time, sizeof time);
}

/* 0 for NULL, the maker of an input. */
static int time_of(const Adder *a, const Op *op) {
    const int *time = op ? map_find(a->times, &(int){op_id(op)}, sizeof(int)) : NULL;
    return time ? *time : 0;
}

/* ---- The pattern ---- */

static bool adds_alike(const Op *op) {
    Type type = value_type(op_result(op, 0));
    return op_is(op, "add") && type_equal(value_type(op_operand(op, 0)), type) &&
           type_equal(value_type(op_operand(op, 1)), type);
}

static bool keeps_count(const Op *op) {
    return op_is(op, "reshape") && dim_equal(type_bytes(value_type(op_operand(op, 0))),
                                             type_bytes(value_type(op_result(op, 0))));
}

static bool is_sum(const Op *op) {
    if (!op_is(op, "fused") || op_result_count(op) != 1 || op_operand_count(op) < 2) return false;
    FOR_EACH_OP (inner, op_body(op))
        if (!op_is(inner, "add") && !op_is(inner, "return") && op_class(inner) != CLASS_VIEW)
            return false;
    return true;
}

/* Only a tree of adds and reshapes can be taken apart. */
static const char *obstacle_in_sum(const Block *body) {
    for (const Op *op = block_first(body); op != block_last(body); op = op_next(op)) {
        if (!adds_alike(op) && !keeps_count(op))
            return "a term is broadcast, or read through a view";
        if (!value_has_one_use(op_result(op, 0))) return "a term is not added just once";
    }
    for (int i = 0; i < block_argument_count(body); i++)
        if (!value_has_one_use(block_argument(body, i))) return "a term is not added just once";
    return NULL;
}

static bool is_short(const Block *body) {
    int count = 0;
    FOR_EACH_OP (op, body)
        if (++count >= DEEPEST_KERNEL) return false;
    return true;
}

/* Why the kernel that makes `term` cannot add to it, or NULL. */
static const char *obstacle_in_maker(const Value *term) {
    const Op *maker = value_op(term);
    if (!op_is(maker, "fused")) return "no fused kernel makes it";
    if (kernel_is_cascade(maker)) return "a cascade has no epilogue";
    if (value_first_use(term) && !value_has_one_use(term)) return "it has another reader";
    if (!is_short(op_body(maker))) return "its kernel is as long as one may be";
    return op_is(kernel_anchor(maker), "concat") ? "a concat has no epilogue" : NULL;
}

static bool comes_first(const Adder *a, const Value *value, const Op *op) {
    return time_of(a, value_op(value)) < time_of(a, op);
}

/* A kernel with other results stays where it is, so the partial sum must be there by then. */
static bool can_accumulate(const Adder *a, const Value *term, const Value *partial) {
    return !obstacle_in_maker(term) &&
           (op_result_count(value_op(term)) == 1 || comes_first(a, partial, value_op(term)));
}

static bool is_worthwhile(const Adder *a) {
    const char *obstacle = obstacle_in_sum(op_body(a->sum));
    if (obstacle) {
        pass_missed(a->context, a->sum, "not accumulated: %s", obstacle);
        return false;
    }
    for (int i = 0; i < op_operand_count(a->sum); i++) {
        const Value *term = op_operand(a->sum, i);
        for (int j = 0; j < op_operand_count(a->sum); j++)
            if (j != i && can_accumulate(a, term, op_operand(a->sum, j))) return true;
    }
    for (int i = 0; i < op_operand_count(a->sum); i++) {
        obstacle = obstacle_in_maker(op_operand(a->sum, i));
        pass_missed(a->context, a->sum, "operand %d is not accumulated: %s", i,
                    obstacle ? obstacle : "its kernel has other results, and comes first");
    }
    return false;
}

/* ---- Rewriting ---- */

/* Starts a kernel's body, in which the builder then stands. */
static Values open_body(const Adder *a, Values operands) {
    Block *body = block_create(block_function(op_parent(a->sum)));
    Value **arguments = NEW_ARRAY(pass_scratch(a->context), Value *, operands.count);
    for (int i = 0; i < operands.count; i++)
        arguments[i] = block_add_argument(body, value_type(operands.at[i]), NULL);
    builder_append_to(a->b, body);
    return (Values){arguments, operands.count};
}

/* The kernel goes before `position`, with the origin and the schedule of `model`. */
static Op *close_body(Adder *a, Values operands, Values results, Op *position, const Op *model) {
    Block *body = builder_block(a->b);
    ir_return(a->b, results);
    builder_insert_before(a->b, position);
    builder_set_origin(a->b, op_origin(model));
    Op *kernel = ir_fused(a->b, operands, body);
    if (!kernel) return NULL;
    set_time(a, kernel, time_of(a, position));
    for (int i = 0; i < op_attr_count(model); i++) op_annotate(kernel, *op_attr_at(model, i));
    return kernel;
}

static Value *add_inside(const Adder *a, Value *term, Value *partial) {
    builder_set_origin(a->b, op_origin(a->sum));
    return ir_add(a->b, term, ir_reshape(a->b, partial, value_shape(term)));
}

static Value *note_made(Adder *a, const Op *kernel, int result, int partial) {
    if (kernel)
        VEC_PUSH(pass_scratch(a->context), &a->made,
                 (Accumulation){op_result(kernel, result), partial});
    return ir_result(a->b, kernel, result);
}

/* Replaces the kernel of `term` by one that gives term + partial. */
static Value *accumulate(Adder *a, Value *term, Value *partial) {
    Arena *arena = pass_scratch(a->context);
    Op *maker = value_op(term);
    int count = op_operand_count(maker), place = count, index = value_index(term);
    Value **list = NEW_ARRAY(arena, Value *, count + 1);
    list[count] = partial;
    for (int i = 0; i < count; i++) {
        list[i] = op_operand(maker, i);
        if (list[i] == partial) place = i;
    }
    Values operands = {list, count + (place == count)}, arguments = open_body(a, operands);
    Values inside =
        cloner_inline(cloner_create(arena, a->b), op_body(maker), (Values){arguments.at, count});
    Value **results = NEW_ARRAY(arena, Value *, inside.count);
    for (int i = 0; i < inside.count; i++)
        results[i] = i == index ? add_inside(a, inside.at[i], arguments.at[place]) : inside.at[i];
    Op *kernel = close_body(a, operands, (Values){results, inside.count},
                            comes_first(a, partial, maker) ? maker : a->sum, maker);
    for (int i = 0; kernel && i < inside.count; i++) {
        if (i != index) value_set_name(op_result(kernel, i), value_name(op_result(maker, i)));
        value_replace(op_result(maker, i), op_result(kernel, i));
    }
    if (kernel) op_erase(maker);
    return note_made(a, kernel, index, place);
}

/* The later term's kernel is asked first, since that one need not move. */
static Value *add_terms(Adder *a, Value *x, Value *y) {
    if (value_is_poison(x) || value_is_poison(y)) return ir_poison(a->b);
    Value *early = comes_first(a, y, value_op(x)) ? y : x, *late = early == x ? y : x;
    if (can_accumulate(a, late, early)) return accumulate(a, late, early);
    if (can_accumulate(a, early, late)) return accumulate(a, early, late);
    Values arguments = open_body(a, VALUES(x, y));
    Value *total = add_inside(a, arguments.at[0], arguments.at[1]);
    return note_made(a, close_body(a, VALUES(x, y), VALUES(total), a->sum, a->sum), 0, 0);
}

/* What has the elements of `inside`, a value in the sum's body, though maybe not its shape. */
static Value *total_of(Adder *a, const Value *inside) {
    while (value_op_if(inside, "reshape")) inside = op_operand(value_op(inside), 0);
    const Op *add = value_op(inside);
    if (!add) return op_operand(a->sum, value_index(inside));
    Value *x = total_of(a, op_operand(add, 0));
    return add_terms(a, x, total_of(a, op_operand(add, 1)));
}

static void absorb_sum(Adder *a) {
    Value *old = op_result(a->sum, 0);
    Value *total = total_of(a, op_operand(block_last(op_body(a->sum)), 0));
    if (!value_is_poison(total) && !type_equal(value_type(total), value_type(old))) {
        Value *shaped = ir_reshape(a->b, open_body(a, VALUES(total)).at[0], value_shape(old));
        total = note_made(a, close_body(a, VALUES(total), VALUES(shaped), a->sum, a->sum), 0, 0);
    }
    if (value_is_poison(total)) return;
    value_set_name(total, value_name(old));
    value_replace(old, total);
    op_erase(a->sum);
}

static void tie_totals(const Adder *a, const Function *function) {
    const Liveness *liveness = function_liveness(pass_scratch(a->context), a->b, function);
    for (int i = 0; i < a->made.count; i++) {
        Accumulation made = a->made.items[i];
        if (!op_parent(value_op(made.total))) continue;
        const char *obstacle = tie_obstacle(liveness, made.total, made.partial);
        if (obstacle)
            pass_missed(a->context, value_op(made.total), "the partial sum is not overwritten: %s",
                        obstacle);
        else
            value_set_tie(made.total, made.partial);
    }
}

/* It drops the plan itself: `pass_changed` would drop the new ties with it. */
static void accumulate_sums(PassContext *context, Function *function) {
    if (!expect_kernels(context, function)) return;
    Adder a = {context, pass_builder(context), .times = map_create(pass_scratch(context))};
    int time = 0;
    FOR_EACH_NESTED_OP (op, function) set_time(&a, op, ++time);
    FOR_EACH_NESTED_OP (op, function) {
        a.sum = op;
        if (!is_sum(op) || !is_worthwhile(&a) || !pass_may_rewrite(context, op, "accumulate"))
            continue;
        if (!a.made.count) function_drop_memory_plan(function);
        absorb_sum(&a);
        if (!diag_ok(builder_diag(a.b))) return;
    }
    if (a.made.count) tie_totals(&a, function);
}

const Pass pass_inplace_addto_op = {
    .name = "inplace_addto_op",
    .help = "Has the kernel that makes a term add it to the partial sum, in place",
    .run_on_function = accumulate_sums,
};
