#include "ir/ops/run_program.h"

#include "ir/core/clone.h"
#include "ir/ops/families.h"

typedef struct Embedding {
    Arena *scratch;
    Builder *b, *inside; /* for the op, and for its body */
    Cloner *cloner;
    const Program *source;
    int size_count;   /* of the source, before anything is added to it */
    bool *is_given;   /* by size */
    bool *is_defined; /* by value id */
} Embedding;

static Embedding begin_embedding(Builder *b, const Function *source) {
    Embedding e = {arena_create(), b, builder_create(builder_program(b), builder_diag(b))};
    builder_append_to(e.inside, block_create(block_function(builder_block(b))));
    builder_set_origin(e.inside, builder_origin(b));
    e.cloner = cloner_create(e.scratch, e.inside);
    e.source = function_program(source);
    e.size_count = program_size_count(e.source);
    e.is_given = NEW_ARRAY(e.scratch, bool, e.size_count);
    e.is_defined = NEW_ARRAY(e.scratch, bool, program_value_limit(e.source));
    return e;
}

static bool is_ok(const Embedding *e) { return diag_ok(builder_diag(e->b)); }

static void define(const Embedding *e, const Value *value, Value *copy) {
    cloner_map_value(e->cloner, value, copy);
    e->is_defined[value_id(value)] = true;
}

static void report_size(const Embedding *e, int index) {
    ir_error(e->b, "run_program: no input has the size '%s'",
             dim_string(e->scratch, program_size_at(e->source, index)));
}

/* ---- Inputs ---- */

static void take_sizes(const Embedding *e, int index, const Value *input, const Value *argument) {
    if (value_dtype(input) != value_dtype(argument) || value_rank(input) != value_rank(argument))
        ir_error(e->b, "run_program: input %d: expected %s, found %s", index,
                 ir_type_name(e->b, input), ir_type_name(e->b, argument));
    for (int axis = 0; axis < value_rank(input); axis++) {
        int id = dim_symbol_id(value_dim(input, axis));
        if (id < 0 || e->is_given[id]) continue;
        e->is_given[id] = true;
        cloner_map_size(e->cloner, value_dim(input, axis), value_dim(argument, axis));
    }
}

static void take_input(const Embedding *e, int index, const Value *input, Value *argument) {
    for (int i = 0; i < e->size_count; i++)
        if (!e->is_given[i] && dims_depend_on(value_shape(input), program_size_at(e->source, i)))
            report_size(e, i);
    if (!is_ok(e)) return;
    Dims shape = cloner_type(e->cloner, value_type(input)).shape;
    for (int axis = 0; axis < shape.count; axis++)
        ir_require(e->b, value_dim(argument, axis), RELATION_EQUAL, shape.at[axis],
                   "run_program: input %d, axis %d", index, axis);
    if (is_ok(e)) define(e, input, ir_reshape(e->b, argument, shape));
}

static bool take_inputs(const Embedding *e, Values inputs, Values arguments) {
    if (inputs.count != arguments.count)
        ir_error(e->b, "run_program: expected %d inputs, found %d", inputs.count, arguments.count);
    for (int i = 0; is_ok(e) && i < inputs.count; i++) {
        if (arguments.at[i])
            take_sizes(e, i, inputs.at[i], arguments.at[i]);
        else
            ir_error(e->b, "run_program: input %d is missing", i);
    }
    for (int i = 0; is_ok(e) && i < inputs.count; i++)
        take_input(e, i, inputs.at[i], arguments.at[i]);
    return is_ok(e);
}

/* ---- Ops ---- */

/* Also counts the sizes that the op and its blocks bind as given. */
static void admit(const Embedding *e, const Op *op) {
    const Param *param = op_param(op);
    if (op_is(op, "store") || (param && param_kind(param) == PARAM_PREPARED))
        ir_error(e->b, "run_program: the body cannot %s '%s'",
                 op_is(op, "store") ? "store" : "read the prepared param", param_name(param));
    Dims bound = op_bound_sizes(op);
    for (int i = 0; i < bound.count; i++) e->is_given[dim_symbol_id(bound.at[i])] = true;
    for (const Block *block = op_body(op); block; block = block_next(block))
        FOR_EACH_OP (inner, block) admit(e, inner);
}

static void copy_op(const Embedding *e, const Op *op);

static void need(const Embedding *e, const Value *value) {
    if (e->is_defined[value_id(value)]) return;
    const Op *op = value_op(value);
    if (op && (op_class(op) == CLASS_SOURCE || value_is_invariant(value)))
        copy_op(e, op);
    else
        ir_error(e->b, "run_program: the range reads %s%s%s, which is not among its inputs",
                 ir_type_name(e->b, value), value_name(value) ? " %" : "",
                 value_name(value) ? value_name(value) : "");
}

/* A mutable param is read outside and becomes an operand, so that its gradient has a way out. */
static void copy_op(const Embedding *e, const Op *op) {
    for (int i = 0; i < op_operand_count(op); i++) need(e, op_operand(op, i));
    admit(e, op);
    for (int i = 0; i < e->size_count; i++)
        if (!e->is_given[i] && op_depends_on_size(op, program_size_at(e->source, i)))
            report_size(e, i);
    if (!is_ok(e)) return;
    const Param *param = op_param(op);
    if (param && param_is_mutable(param)) {
        Program *program = builder_program(e->b);
        if (program != e->source) param = program_import_param(program, param);
        define(e, op_result(op, 0), ir_param(e->b, param));
        return;
    }
    const Op *copy = cloner_copy(e->cloner, op);
    for (int i = 0; i < op_result_count(op); i++)
        define(e, op_result(op, i), ir_result(e->b, copy, i));
}

static Op *end_embedding(const Embedding *e, Values outputs) {
    Value **results = NEW_ARRAY(e->scratch, Value *, outputs.count);
    for (int i = 0; is_ok(e) && i < outputs.count; i++) {
        need(e, outputs.at[i]);
        results[i] = cloner_value(e->cloner, outputs.at[i]);
    }
    if (is_ok(e)) ir_return(e->inside, (Values){results, outputs.count});
    arena_destroy(e->scratch);
    return ir_run_block(e->b, builder_block(e->inside));
}

Op *ir_run_program(Builder *b, const Function *function, Values arguments) {
    const Block *body = function ? function_body(function) : NULL;
    const Op *end = body ? block_last(body) : NULL;
    if (!op_is(end, "return")) {
        ir_error(b, "run_program: expected a function that ends in return");
        return NULL;
    }
    Embedding e = begin_embedding(b, function);
    Value **inputs = NEW_ARRAY(e.scratch, Value *, block_argument_count(body));
    for (int i = 0; i < block_argument_count(body); i++) inputs[i] = block_argument(body, i);
    if (take_inputs(&e, (Values){inputs, block_argument_count(body)}, arguments))
        cloner_require(e.cloner, function);
    for (const Op *op = block_first(body); is_ok(&e) && op != end; op = op_next(op))
        copy_op(&e, op);
    Value **outputs = NEW_ARRAY(e.scratch, Value *, op_operand_count(end));
    for (int i = 0; i < op_operand_count(end); i++) outputs[i] = op_operand(end, i);
    return end_embedding(&e, (Values){outputs, op_operand_count(end)});
}

static bool are_in(const Block *block, Values values) {
    for (int i = 0; i < values.count; i++)
        if (!values.at[i] || value_block(values.at[i]) != block) return false;
    return true;
}

static bool is_range(const OpRange *range) {
    const Op *op = range->first;
    while (op && op != range->last) op = op_next(op);
    return op && !op_is(op, "return") && are_in(op_parent(op), range->inputs) &&
           are_in(op_parent(op), range->outputs);
}

static bool is_replaced(const Embedding *e, const Op *op) {
    return op_result_count(op) == 1 && e->is_defined[value_id(op_result(op, 0))];
}

Op *ir_run_range(Builder *b, const OpRange *range, Values arguments) {
    if (!is_range(range)) {
        ir_error(b,
                 "run_program: expected a range of ops before a return, and values of its block");
        return NULL;
    }
    Embedding e = begin_embedding(b, block_function(op_parent(range->first)));
    bool ok = take_inputs(&e, range->inputs, arguments);
    for (const Op *op = range->first; ok && op; op = op == range->last ? NULL : op_next(op))
        if (is_ok(&e) && !is_replaced(&e, op)) copy_op(&e, op);
    return end_embedding(&e, range->outputs);
}
