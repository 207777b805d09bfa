/* The type rules of control flow, and of the ops that find and check sizes at run time. */
#include "ir/ops/control.h"

#include "ir/autodiff/control_grad.h"
#include "ir/core/clone.h"
#include "ir/ops/families.h"

static bool expect_one(Builder *b, const Op *op, const Value *x, bool fits, const char *what) {
    if (x && fits && dim_is(dims_product(value_shape(x)), 1)) return true;
    ir_error(b, "%s: expected one %s, found %s", op_name(op), what,
             x ? ir_type_name(b, x) : "no operand");
    return false;
}

static bool expect_condition(Builder *b, const Op *op) {
    const Value *condition = op_operand(op, 0);
    return expect_one(b, op, condition, condition && value_dtype(condition) == BOOL,
                      "bool as the condition");
}

static bool expect_found_sizes(Builder *b, const Op *op, int count) {
    Dims sizes = op_dims(op, "binds");
    for (int i = 0; i < sizes.count; i++) {
        if (dim_symbol_id(sizes.at[i]) >= 0 &&
            dims_are_found(builder_program(b), DIMS(sizes.at[i])))
            continue;
        ir_error(b, "%s: expected to bind a new size, found %s", op_name(op),
                 dim_string(builder_arena(b), sizes.at[i]));
        return false;
    }
    return expect_length(b, op, "binds", sizes.count, count);
}

static void infer_bind_size(Builder *b, const Op *op, Type *results) {
    (void)results;
    const Value *count = op_operand(op, 0);
    if (expect_one(b, op, count, value_dtype(count) == I64, "i64")) expect_found_sizes(b, op, 1);
}

static void infer_expect(Builder *b, const Op *op, Type *results) {
    (void)results;
    Dims sizes = op_dims(op, "sizes");
    if (expect_length(b, op, "sizes", sizes.count, 2))
        ir_require(b, sizes.at[0], op_bool(op, "at_least") ? RELATION_AT_LEAST : RELATION_EQUAL,
                   sizes.at[1], "%s", op_string(op, "reason"));
}

/* ---- Sizes that flow through a block ---- */

static Value *returned(const Block *block, int index) {
    return op_operand(block_last(block), index);
}

static int find_flow(const SizeFlows *flows, Dim first, Dim second) {
    for (int i = 0; i < flows->count; i++)
        if (dim_equal(flows->at[i].first, first) && dim_equal(flows->at[i].second, second))
            return i;
    return -1;
}

SizeFlows branch_size_flows(const Block *if_true, const Block *if_false) {
    SizeFlows flows = {0};
    for (int i = 0; returned(if_true, i) && returned(if_false, i); i++) {
        for (int axis = 0; axis < value_rank(returned(if_true, i)); axis++) {
            Dim first = value_dim(returned(if_true, i), axis),
                second = value_dim(returned(if_false, i), axis);
            if (dim_equal(first, second) || find_flow(&flows, first, second) >= 0) continue;
            if (flows.count < MAX_RANK)
                flows.at[flows.count++] = (SizeFlow){.first = first, .second = second};
        }
    }
    return flows;
}

static bool is_found_in(const Block *block, Dim size) {
    for (const Op *op = dim_is_constant(size) ? NULL : block_first(block); op; op = op_next(op))
        for (int i = 0; op_class(op) == CLASS_STRUCTURE && i < op_bound_sizes(op).count; i++)
            if (dim_depends_on(size, op_bound_sizes(op).at[i])) return true;
    return false;
}

SizeFlows escaping_size_flows(const Block *block) {
    SizeFlows flows = {0};
    for (int i = 0; returned(block, i); i++) {
        for (int axis = 0; axis < value_rank(returned(block, i)); axis++) {
            Dim size = value_dim(returned(block, i), axis);
            if (is_found_in(block, size) && find_flow(&flows, size, size) < 0 &&
                flows.count < MAX_RANK)
                flows.at[flows.count++] = (SizeFlow){.first = size, .second = size};
        }
    }
    return flows;
}

/* Each size takes its values from the first axis that has it. */
static SizeFlows loop_size_flows(const Op *op) {
    Dims sizes = op_dims(op, "binds");
    SizeFlows flows = {0};
    for (int k = 0; k < sizes.count; k++) {
        for (int i = 0; flows.count == k && i < op_result_count(op); i++) {
            Dims shape = value_shape(block_argument(op_body(op), i));
            for (int axis = 0; flows.count == k && axis < shape.count; axis++)
                if (dim_equal(shape.at[axis], sizes.at[k]))
                    flows.at[flows.count++] =
                        (SizeFlow){sizes.at[k], value_dim(op_operand(op, i), axis),
                                   value_dim(returned(op_body(op), i), axis)};
        }
    }
    return flows;
}

SizeFlows op_size_flows(const Op *op) {
    if (op_is(op, "while")) return loop_size_flows(op);
    SizeFlows flows = op_is(op, "if") ? branch_size_flows(op_body(op), block_next(op_body(op)))
                                      : escaping_size_flows(op_body(op));
    for (int i = 0; i < flows.count; i++) flows.at[i].size = op_dims(op, "binds").at[i];
    return flows;
}

Type type_after_flows(Type type, const SizeFlows *flows, bool first) {
    for (int axis = 0; axis < type.shape.count; axis++) {
        Dim size = type.shape.at[axis];
        for (int i = 0; i < flows->count; i++)
            if (dim_equal(size, flows->at[i].size))
                type.shape.at[axis] = first ? flows->at[i].first : flows->at[i].second;
    }
    return type;
}

/* ---- Ops with blocks ---- */

static void expect_type(Builder *b, const Op *op, const char *what, int index, Type wanted,
                        const Value *found) {
    if (!type_equal(wanted, value_type(found)))
        ir_error(b, "%s: %s %d: expected %s, found %s", op_name(op), what, index,
                 type_string(builder_arena(b), wanted), ir_type_name(b, found));
}

static bool expect_blocks(Builder *b, const Op *op, int count) {
    int found = 0;
    for (const Block *block = op_body(op); block; block = block_next(block), found++)
        if (!expect_length(b, op, "arguments", block_argument_count(block), op_operand_count(op)) ||
            !expect_length(b, op, "return", op_operand_count(block_last(block)),
                           op_result_count(op)))
            return false;
    return expect_length(b, op, "blocks", found, count);
}

/* For an op that runs one of its blocks, of which there are two or one. */
static void infer_branches(Builder *b, const Op *op, Type *results) {
    const Block *first = op_body(op), *second = block_next(first) ? block_next(first) : first;
    for (int i = 0; i < op_operand_count(op); i++)
        for (const Block *block = first; block; block = block_next(block))
            expect_type(b, op, "operand", i, value_type(block_argument(block, i)),
                        op_operand(op, i));
    SizeFlows flows = op_size_flows(op);
    if (!expect_found_sizes(b, op, flows.count)) return;
    for (int i = 0; i < op_result_count(op); i++) {
        results[i] = value_type(returned(first, i));
        for (int axis = 0; axis < results[i].shape.count; axis++) {
            int flow =
                find_flow(&flows, results[i].shape.at[axis], value_dim(returned(second, i), axis));
            if (flow >= 0) results[i].shape.at[axis] = flows.at[flow].size;
        }
        expect_type(b, op, "the other block's result", i,
                    type_after_flows(results[i], &flows, false), returned(second, i));
    }
}

static void infer_if(Builder *b, const Op *op, Type *results) {
    if (expect_condition(b, op) && expect_blocks(b, op, 2)) infer_branches(b, op, results);
}

static void infer_run_program(Builder *b, const Op *op, Type *results) {
    if (op_result_count(op) == 0)
        ir_error(b, "run_program: expected the body to return something");
    else if (expect_blocks(b, op, 1))
        infer_branches(b, op, results);
}

static void inline_program(Builder *b, const Op *op, Value **results) {
    Arena *scratch = arena_create();
    Cloner *c = cloner_create(scratch, b);
    Value **operands = NEW_ARRAY(scratch, Value *, op_operand_count(op));
    for (int i = 0; i < op_operand_count(op); i++) operands[i] = op_operand(op, i);
    Values inner = cloner_inline(c, op_body(op), (Values){operands, op_operand_count(op)});
    SizeFlows flows = op_size_flows(op);
    for (int i = 0; i < flows.count; i++)
        ir_bind_size_as(b, ir_dim(b, I64, cloner_dim(c, flows.at[i].first)), flows.at[i].size);
    for (int i = 0; i < inner.count; i++)
        results[i] = ir_reshape(b, inner.at[i], value_shape(op_result(op, i)));
    arena_destroy(scratch);
}

static void infer_while(Builder *b, const Op *op, Type *results) {
    if (!expect_condition(b, op) || !expect_blocks(b, op, 1)) return;
    if (op_result_count(op) < 1 || op_result_count(op) > op_operand_count(op)) {
        ir_error(b, "while: expected the body to return 1 to %d values, found %d",
                 op_operand_count(op), op_result_count(op));
        return;
    }
    SizeFlows flows = op_size_flows(op);
    if (!expect_found_sizes(b, op, flows.count)) return;
    for (int i = 0; i < op_operand_count(op); i++) {
        Type type = value_type(block_argument(op_body(op), i));
        bool is_carried = i < op_result_count(op);
        expect_type(b, op, "operand", i,
                    is_carried && i ? type_after_flows(type, &flows, true) : type,
                    op_operand(op, i));
        if (!is_carried) continue;
        expect_type(b, op, "the next value", i, type_after_flows(type, &flows, false),
                    returned(op_body(op), i));
        results[i] = type;
    }
}

static const AttrDef block_attrs[] = {
    {"binds", ATTR_DIMS, ATTR_DEFAULTED}, {"offsets", ATTR_INTS, ATTR_ANNOTATION}, {0}};

const OpDef control_ops[] = {
    {"if", "the results of the first block if the first operand is true, else of the second",
     CLASS_STRUCTURE, .operands = ANY_NUMBER, .extra_results = ANY_NUMBER, .attrs = block_attrs,
     .infer = infer_if, .grad = if_grad},
    {"while", "replaces its first operands by the body's results until the first is false",
     CLASS_STRUCTURE, .operands = ANY_NUMBER, .extra_results = ANY_NUMBER, .attrs = block_attrs,
     .infer = infer_while, .grad = while_grad},
    {"run_program", "the results of its body, which is a program or a part of one", CLASS_STRUCTURE,
     .operands = ANY_NUMBER, .extra_results = ANY_NUMBER, .attrs = block_attrs,
     .infer = infer_run_program, .decompose = inline_program, .grad = run_program_grad},
    {"bind_size", "makes an integer a size", CLASS_STRUCTURE, .operands = 1,
     .extra_results = NO_RESULTS, .attrs = ATTR_DEFS({"binds", ATTR_DIMS}),
     .infer = infer_bind_size},
    {"expect", "fails the run unless the first size equals the second, or is at least that",
     CLASS_STRUCTURE, .extra_results = NO_RESULTS,
     .attrs = ATTR_DEFS({"sizes", ATTR_DIMS}, {"at_least", ATTR_BOOL, ATTR_DEFAULTED},
                        {"reason", ATTR_STRING}),
     .infer = infer_expect},
    {0},
};
