/* Building control flow from blocks that use the values around them. */
#include "ir/ops/control.h"
#include "ir/ops/families.h"
#include "ir/support/map.h"

/* A longer invariant chain is passed in, which bounds the recursion. */
enum { DEEPEST_COPY = 32 };

/* The operands of the op being made, and what stands for them in one of its blocks. */
typedef struct Closure {
    Builder *b;
    VEC(Value *) operands;
    Block *block;
    Op *start; /* its first op, before which copies go */
    Map *inside;
    bool passes_all; /* it copies nothing in */
} Closure;

static void remember(const Closure *c, const Value *outside, Value *inside) {
    int id = value_id(outside);
    *map_slot(c->inside, &id, sizeof id) = inside;
}

/* Weights are copied in, not passed, so that they can still be folded and packed. Mutable ones are
 * passed, so that gradients reach them. */
static bool is_copied(const Op *op) {
    return value_is_invariant(op_result(op, 0)) ||
           (op_class(op) == CLASS_SOURCE && !op_is(op, "param"));
}

static Value *bring_inside(Closure *c, Value *value, int depth) {
    int id = value_id(value);
    Value *inside = map_find(c->inside, &id, sizeof id);
    if (inside) return inside;
    const Op *op = value_op(value);
    if (op && !c->passes_all && depth < DEEPEST_COPY && is_copied(op)) {
        Value **operands = NEW_ARRAY(builder_arena(c->b), Value *, op_operand_count(op));
        for (int i = 0; i < op_operand_count(op); i++)
            operands[i] = bring_inside(c, op_operand(op, i), depth + 1);
        builder_insert_before(c->b, c->start);
        builder_set_origin(c->b, op_origin(op));
        inside =
            ir_result(c->b, ir_clone(c->b, op, (Values){operands, op_operand_count(op)}, NO_ATTRS),
                      value_index(value));
    } else {
        VEC_PUSH(builder_arena(c->b), &c->operands, value);
        inside = block_add_argument(c->block, value_type(value), value_name(value));
    }
    remember(c, value, inside);
    return inside;
}

static void add_missing_arguments(const Closure *c, Block *block) {
    int present = block_argument_count(block);
    for (int i = 0; i < c->operands.count; i++) {
        if (i < present) continue;
        Value *operand = c->operands.items[i];
        Value *argument = block_add_argument(block, value_type(operand), value_name(operand));
        if (block == c->block && !value_is_invariant(operand)) remember(c, operand, argument);
    }
}

static void close_block(Closure *c, Block *block) {
    c->block = block;
    c->start = block_first(block);
    c->inside = map_create(builder_arena(c->b));
    add_missing_arguments(c, block);
    for (Op *op = c->start; op; op = op_next(op))
        for (int i = 0; i < op_operand_count(op); i++)
            if (value_block(op_operand(op, i)) != block)
                op_set_operand(op, i, bring_inside(c, op_operand(op, i), 0));
}

/* Closing moves the builder about, so it gets one of its own. */
static Closure begin_closure(Builder *b) {
    return (Closure){builder_create(builder_program(b), builder_diag(b))};
}

static Op *create(Builder *b, const char *name, const Closure *c, Dims binds, Block *body) {
    return ir_create(b, name, (Values){c->operands.items, c->operands.count},
                     ATTRS(attr_dims("binds", binds)), body);
}

/* A `return` is missing if it was given poison. */
static bool is_complete(const Block *block) { return op_is(block_last(block), "return"); }

static Dims found_sizes(const Builder *b, int count) {
    Dims sizes = {count};
    for (int i = 0; i < count; i++) sizes.at[i] = program_found_size(builder_program(b));
    return sizes;
}

Op *ir_if(Builder *b, Value *condition, Block *if_true, Block *if_false) {
    if (value_is_poison(condition) || !is_complete(if_true) || !is_complete(if_false)) return NULL;
    Closure c = begin_closure(b);
    VEC_PUSH(builder_arena(b), &c.operands, condition);
    close_block(&c, if_true);
    close_block(&c, if_false);
    add_missing_arguments(&c, if_true);
    block_set_next(if_true, if_false);
    return create(b, "if", &c, found_sizes(b, branch_size_flows(if_true, if_false).count), if_true);
}

Op *ir_run_block(Builder *b, Block *body) {
    if (!is_complete(body)) return NULL;
    Closure c = begin_closure(b);
    c.passes_all = true;
    close_block(&c, body);
    return create(b, "run_program", &c, found_sizes(b, escaping_size_flows(body).count), body);
}

/* `x` with exactly the sizes of `type`, which it is required to have. */
static Value *with_sizes_of(Builder *b, Value *x, Type type, int index) {
    if (value_rank(x) != type.shape.count) return x; /* for the type rule to report */
    for (int axis = 0; axis < type.shape.count; axis++)
        if (!ir_require(b, value_dim(x, axis), RELATION_EQUAL, type.shape.at[axis],
                        "carried value %d must keep its size on axis %d", index, axis))
            return ir_poison(b);
    return ir_reshape(b, x, type.shape);
}

static SizeFlows new_sizes(const Builder *b, Values carried, const Block *body) {
    SizeFlows flows = {0};
    for (int i = 0; i < carried.count; i++) {
        Dims shape = value_shape(block_argument(body, i));
        for (int axis = 0; axis < shape.count; axis++) {
            SizeFlow flow = {shape.at[axis], value_dim(carried.at[i], axis),
                             value_dim(op_operand(block_last(body), i), axis)};
            bool is_new = dim_symbol_id(flow.size) >= 0 && !dim_equal(flow.size, flow.first) &&
                          program_size_is_unbound(builder_program(b), dim_symbol_id(flow.size));
            for (int k = 0; k < flows.count; k++) is_new &= !dim_equal(flows.at[k].size, flow.size);
            if (is_new && flows.count < MAX_RANK) flows.at[flows.count++] = flow;
        }
    }
    return flows;
}

Op *ir_while(Builder *b, Values carried, Block *body) {
    if (!is_complete(body)) return NULL;
    Op *end = block_last(body);
    if (block_argument_count(body) != carried.count || op_operand_count(end) != carried.count) {
        ir_error(b,
                 "while: expected an argument and a result for each of %d carried values, found %d "
                 "and %d",
                 carried.count, block_argument_count(body), op_operand_count(end));
        return NULL;
    }
    Closure c = begin_closure(b);
    SizeFlows flows = new_sizes(b, carried, body);
    builder_insert_before(c.b, end);
    builder_set_origin(c.b, builder_origin(b));
    for (int i = 0; i < carried.count; i++) {
        Type type = value_type(block_argument(body, i));
        Value *first = with_sizes_of(b, carried.at[i], type_after_flows(type, &flows, true), i);
        Value *next =
            with_sizes_of(c.b, op_operand(end, i), type_after_flows(type, &flows, false), i);
        if (value_is_poison(first) || value_is_poison(next)) return NULL;
        VEC_PUSH(builder_arena(b), &c.operands, first);
        op_set_operand(end, i, next);
    }
    close_block(&c, body);
    Dims binds = {flows.count};
    for (int i = 0; i < flows.count; i++) binds.at[i] = flows.at[i].size;
    return create(b, "while", &c, binds, body);
}

Dim ir_bind_size(Builder *b, Value *count) {
    Dim known[MAX_KNOWN];
    int length = 0;
    if (value_known_elements(count, known, &length) && length == 1 &&
        dim_proves_le(dim_of(0), known[0]))
        return known[0];
    Dim size = program_found_size(builder_program(b));
    ir_bind_size_as(b, count, size);
    return size;
}

void ir_bind_size_as(Builder *b, Value *count, Dim size) {
    if (dtype_is_integer(value_dtype(count))) count = ir_cast(b, count, I64);
    ir_create(b, "bind_size", VALUES(count), ATTRS(attr_dims("binds", DIMS(size))), NULL);
}
