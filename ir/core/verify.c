/* The IR's invariants:
 *   - a block ends in its only `return`;
 *   - an operand is defined earlier in the same block;
 *   - each op passes the builder's checks and has the types that they give;
 *   - each dimension of an input is a constant or one open size, and every size that is used
 *     is an input's, or is bound once, earlier in this block or one around it;
 *   - `prepare` has no inputs, and returns exactly the prepared params;
 *   - `init` has neither inputs nor outputs;
 *   - a function stores a param at most once, in its body; `prepare` touches no mutable param;
 *   - it does not store both a coalesced param and a part of it;
 *   - a concat holds only what would be copied to the same place (ir/core/holding.c);
 *   - nothing is overwritten while it is needed (ir/core/in_place.c);
 *   - a memory plan keeps values that are alive together apart (ir/core/memory_plan.c). */
#include <string.h>

#include "ir/core/coalesced.h"
#include "ir/core/in_place.h"
#include "ir/core/internal.h"

typedef struct Verifier {
    Builder *b;
    Arena *scratch;
    const Block **defined_in; /* by value id */
    bool *size_is_given;
} Verifier;

static void check_sizes_are_given(Verifier *v, Dim d) {
    const Program *program = v->b->program;
    for (int i = 0; !dim_is_constant(d) && i < program->sizes.count; i++)
        if (!v->size_is_given[i] && dim_depends_on(d, program->sizes.items[i]))
            ir_error(v->b, "no input has the size '%s'",
                     dim_string(v->scratch, program->sizes.items[i]));
}

static void verify_block(Verifier *v, const Block *block);

static bool operands_are_defined(Verifier *v, const Op *op) {
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op->operands[i].value;
        if (!operand->poison && v->defined_in[operand->id] == op->parent) continue;
        ir_error(v->b, "%s: operand %d is not defined before it in its block", op->def->name, i);
        return false;
    }
    return true;
}

static void bind_sizes(Verifier *v, Op *op) {
    Dims binds = op_bound_sizes(op);
    builder_insert_before(v->b, op);
    for (int i = 0; i < binds.count; i++) {
        bool *is_given = &v->size_is_given[dim_symbol_id(binds.at[i])];
        if (*is_given)
            ir_error(v->b, "the size '%s' is bound twice", dim_string(v->scratch, binds.at[i]));
        *is_given = true;
    }
}

/* What a block binds does not outlast it. A loop's own sizes are those of its arguments. */
static void verify_blocks(Verifier *v, Op *op) {
    if (op_is(op, "while")) bind_sizes(v, op);
    bool *outer = v->size_is_given;
    for (const Block *block = op->body; block; block = block->next) {
        if (op_is_control(op))
            v->size_is_given = arena_copy(v->scratch, outer, (size_t)v->b->program->sizes.count);
        verify_block(v, block);
    }
    v->size_is_given = outer;
    if (!op_is(op, "while")) bind_sizes(v, op);
}

static void verify_op(Verifier *v, Op *op) {
    verify_blocks(v, op);
    builder_insert_before(v->b, op);
    Type *types = NEW_ARRAY(v->scratch, Type, op->result_count);
    if (!diag_ok(v->b->diag) || !operands_are_defined(v, op) || !op_infer_types(v->b, op, types))
        return;
    for (int i = 0; i < op->attr_count; i++)
        for (int j = 0; op->attrs[i].kind == ATTR_DIMS && j < op->attrs[i].dims.count; j++)
            check_sizes_are_given(v, op->attrs[i].dims.at[j]);
    for (int i = 0; i < op->result_count; i++) {
        if (!type_equal(types[i], op->results[i]->type))
            ir_error(v->b, "%s: its operands give %s, but its result is %s", op->def->name,
                     type_string(v->scratch, types[i]), ir_type_name(v->b, op->results[i]));
        for (int axis = 0; op->body && axis < types[i].shape.count; axis++)
            check_sizes_are_given(v, types[i].shape.at[axis]);
        v->defined_in[op->results[i]->id] = op->parent;
    }
    if (op_is(op, "return") && op->next) ir_error(v->b, "return must be the last op of its block");
}

static void verify_block(Verifier *v, const Block *block) {
    for (int i = 0; i < block->arguments.count; i++)
        v->defined_in[block->arguments.items[i]->id] = block;
    for (Op *op = block->first; op && diag_ok(v->b->diag); op = op->next) verify_op(v, op);
    if (!op_is(block->last, "return")) diag_error(v->b->diag, "a block must end in return");
}

static void verify_inputs(Verifier *v, const Block *body) {
    v->size_is_given = NEW_ARRAY(v->scratch, bool, v->b->program->sizes.count);
    for (int i = 0; i < body->arguments.count; i++) {
        Type type = body->arguments.items[i]->type;
        bool ok = !dims_are_found(v->b->program, type.shape);
        for (int axis = 0; axis < type.shape.count; axis++) {
            Dim size = type.shape.at[axis];
            if (dim_symbol_id(size) >= 0)
                v->size_is_given[dim_symbol_id(size)] = true;
            else
                ok = ok && dim_is_constant(size) && size.constant >= 0;
        }
        if (!ok)
            diag_error(v->b->diag, "input %d: expected sizes that are numbers or names, found %s",
                       i, type_string(v->scratch, type));
        else if (!dim_is_valid(type_bytes(type)))
            diag_error(v->b->diag, "input %d: %s is too large", i, type_string(v->scratch, type));
    }
}

static void verify_stores(Verifier *v, const Function *function) {
    bool *is_stored = NEW_ARRAY(v->scratch, bool, function->program->params.count);
    bool prepares = !strcmp(function->name, "prepare");
    FOR_EACH_NESTED_OP (op, function) {
        const Param *param = op->param;
        if (!param || !param_is_mutable(param)) continue;
        if (prepares) diag_error(v->b->diag, "it cannot use the mutable param '%s'", param->name);
        if (!op_is(op, "store")) continue;
        if (op->parent != function->body || is_stored[param->index])
            diag_error(v->b->diag, "'%s' must be stored once, and outside any nested block",
                       param->name);
        is_stored[param->index] = true;
    }
    for (int i = 0; i < function->program->params.count; i++) {
        const Param *part = function->program->params.items[i];
        if (is_stored[i] && part->whole && is_stored[part->whole->index])
            diag_error(v->b->diag, "it stores both '%s' and its part '%s'", part->whole->name,
                       part->name);
    }
}

static void verify_function(Verifier *v, const Function *function) {
    verify_inputs(v, function->body);
    verify_block(v, function->body);
    for (int i = 0; i < function->requirements.count; i++) {
        const Requirement *requirement = &function->requirements.items[i];
        v->b->origin = requirement->origin;
        check_sizes_are_given(v, requirement->left);
        check_sizes_are_given(v, requirement->right);
    }
    if (diag_ok(v->b->diag) && !strcmp(function->name, "init") &&
        (function->body->arguments.count || function->body->last->operand_count))
        diag_error(v->b->diag, "it may have neither inputs nor outputs");
    if (diag_ok(v->b->diag)) verify_stores(v, function);
    if (diag_ok(v->b->diag)) verify_in_place(v->b, function);
    if (diag_ok(v->b->diag)) verify_holding(v->b, function);
    if (diag_ok(v->b->diag)) verify_memory_plan(function, v->b->diag);
    if (!diag_ok(v->b->diag)) diag_context(v->b->diag, "function '%s'", function->name);
}

static bool reads_prepared_state(const Function *function) {
    FOR_EACH_NESTED_OP (op, function)
        if (op->param && op->param->kind == PARAM_PREPARED) return true;
    return false;
}

static void verify_prepared_state(Verifier *v, const Program *program) {
    Diag *diag = v->b->diag;
    const Function *prepare = program_find_function(program, "prepare");
    bool *written = NEW_ARRAY(v->scratch, bool, program->params.count);
    if (prepare && (prepare->body->arguments.count || reads_prepared_state(prepare)))
        diag_error(diag, "prepare may neither take inputs nor read prepared params");
    for (int i = 0; prepare && i < prepare->body->last->operand_count; i++) {
        const char *name = function_output_name(prepare, i);
        const Param *param = name ? program_find_param(program, name) : NULL;
        if (param && param->kind == PARAM_PREPARED && !written[param->index] &&
            type_equal(tensor_type(&param->tensor), op_operand(prepare->body->last, i)->type))
            written[param->index] = true;
        else
            diag_error(diag, "prepare: output %d must name a prepared param of its type, once", i);
    }
    for (int i = 0; i < program->params.count; i++)
        if (program->params.items[i]->kind == PARAM_PREPARED && !written[i])
            diag_error(diag, "prepare does not return the prepared param '%s'",
                       program->params.items[i]->name);
}

bool program_verify(Program *program, Diag *diag) {
    Verifier v = {.b = builder_create(program, diag), .scratch = arena_create()};
    v.defined_in = NEW_ARRAY(v.scratch, const Block *, program->value_limit);
    for (int i = 0; i < program->functions.count && diag_ok(diag); i++) {
        const Function *function = program->functions.items[i];
        if (program_find_function(program, function->name) != function)
            diag_error(diag, "two functions are called '%s'", function->name);
        else
            verify_function(&v, function);
    }
    if (diag_ok(diag)) verify_prepared_state(&v, program);
    arena_destroy(v.scratch);
    return diag_ok(diag);
}
