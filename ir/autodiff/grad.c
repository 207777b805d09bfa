/* The checks around a backward walk, and the removal of what it built in vain. */
#include "ir/autodiff/backprop.h"
#include "ir/ops/primitives.h"
#include "ir/support/map.h"

static const char *describe(Builder *b, const char *role, int index, const Value *value) {
    const Param *param = value_op(value) ? op_param(value_op(value)) : NULL;
    const char *name = param ? param_name(param) : value_name(value);
    return name ? arena_printf(builder_arena(b), "%s '%s'", role, name)
                : arena_printf(builder_arena(b), "%s %d", role, index);
}

static bool comes_later(const Builder *b, const Value *value) {
    const Op *last = builder_previous_op(b);
    for (const Op *op = last ? op_next(last) : block_first(builder_block(b)); op; op = op_next(op))
        if (op == value_op(value)) return true;
    return false;
}

static bool check_value(Builder *b, const char *role, int index, const Value *value) {
    if (value && value_is_poison(value)) return false;
    if (!value || value_block(value) != builder_block(b))
        ir_error(b, "grad: %s %d is no value of this block", role, index);
    else if (comes_later(b, value))
        ir_error(b, "grad: %s is computed after the place where the builder stands",
                 describe(b, role, index, value));
    else if (!dtype_is_float(value_dtype(value)))
        ir_error(b, "grad: %s: expected floats, found %s", describe(b, role, index, value),
                 ir_type_name(b, value));
    else
        return true;
    return false;
}

static bool check_values(Builder *b, const char *role, Values values) {
    for (int i = 0; i < values.count; i++)
        if (!check_value(b, role, i, values.at[i])) return false;
    return true;
}

/* `ir_if` and `ir_while` copy what is invariant into their blocks, and its gradient would be lost
 * there. A param can at least be recognised. */
static bool check_copies(Builder *b, Values inputs) {
    for (int i = 0; i < inputs.count; i++) {
        const Value *input = inputs.at[i];
        if (!value_is_invariant(input) || value_op_if(input, "param")) continue;
        for (const Op *op = builder_previous_op(b); op != value_op(input); op = op_previous(op)) {
            if (!op_is(op, "if") && !op_is(op, "while")) continue;
            ir_error(b, "grad: %s is a constant, of which %s may have its own copy",
                     describe(b, "input", i, input), op_name(op));
            return false;
        }
    }
    return true;
}

static bool check_seeds(Builder *b, Values outputs, Values seeds) {
    if (seeds.count && seeds.count != outputs.count) {
        ir_error(b, "grad: expected a seed for each of %d outputs, found %d", outputs.count,
                 seeds.count);
        return false;
    }
    for (int i = 0; i < seeds.count; i++) {
        const Value *seed = seeds.at[i], *output = outputs.at[i];
        if (seed && !check_value(b, "seed", i, seed)) return false;
        if (!seed || type_equal(value_type(seed), value_type(output))) continue;
        ir_error(b, "grad: the seed of %s: expected %s, found %s", describe(b, "output", i, output),
                 ir_type_name(b, output), ir_type_name(b, seed));
        return false;
    }
    return true;
}

/* Where the walk can start: at the earliest input, though a param may have been read before. NULL
 * if there is no op to walk. */
static const Op *earliest_op(const Backprop *p, const Op *last, Values inputs) {
    for (int i = 0; i < inputs.count; i++)
        if (!value_op(inputs.at[i]) || value_op_if(inputs.at[i], "param"))
            return last ? block_first(op_parent(last)) : NULL;
    int missing = inputs.count;
    for (; last && op_previous(last); last = op_previous(last)) {
        for (int i = 0; i < op_result_count(last); i++)
            missing -= backprop_varies(p, op_result(last, i));
        if (missing == 0) break;
    }
    return last;
}

static Value *gradient_of(Builder *b, const Backprop *p, Values inputs, int index, bool optional) {
    const Value *input = inputs.at[index];
    if (backprop_gradient(p, input)) return backprop_gradient(p, input);
    if (backprop_reaches(p, input)) return ir_full(b, value_type(input), 0);
    if (optional) return NULL;
    return ir_error(b, "grad: no output depends on %s; allow_unused accepts that",
                    describe(b, "input", index, input));
}

/* Erases the ops after `last_old` that no gradient needs. */
static void erase_unneeded(Arena *scratch, Builder *b, const Op *last_old, Values gradients) {
    Map *kept = map_create(scratch);
    for (int i = 0; i < gradients.count; i++) {
        Op *op = gradients.at[i] ? value_op(gradients.at[i]) : NULL;
        if (op) *map_slot(kept, &(int){op_id(op)}, sizeof(int)) = op;
    }
    for (Op *op = builder_previous_op(b), *previous; op != last_old; op = previous) {
        previous = op_previous(op);
        if (!op_is_used(op) && !map_find(kept, &(int){op_id(op)}, sizeof(int))) op_erase(op);
    }
}

static void differentiate(Builder *b, Values outputs, Values inputs, const GradOptions *options,
                          Value **gradients) {
    Arena *scratch = arena_create();
    Backprop *p = backprop_create(scratch, b, options->ignore_custom_rules);
    Origin origin = builder_origin(b);
    for (int i = 0; i < inputs.count; i++) backprop_vary(p, inputs.at[i]);
    const Op *last = builder_previous_op(b), *first = earliest_op(p, last, inputs);
    for (int i = 0; i < options->no_grad_set.count; i++)
        if (options->no_grad_set.at[i]) backprop_stop(p, options->no_grad_set.at[i]);
    backprop_trace(p, first, last);
    for (int i = 0; i < outputs.count; i++) {
        Value *seed = options->grad_outputs.count ? options->grad_outputs.at[i] : NULL;
        backprop_add(p, outputs.at[i], seed ? seed : ir_full(b, value_type(outputs.at[i]), 1));
    }
    backprop_run(p, first, last);
    builder_set_origin(b, origin);
    bool ok = diag_ok(builder_diag(b));
    for (int i = 0; ok && i < inputs.count; i++)
        gradients[i] = gradient_of(b, p, inputs, i, options->allow_unused);
    erase_unneeded(scratch, b, last, (Values){gradients, inputs.count});
    arena_destroy(scratch);
}

Values ir_grad(Builder *b, Values outputs, Values inputs, const GradOptions *options) {
    static const GradOptions defaults;
    if (!options) options = &defaults;
    Value **gradients = NEW_ARRAY(builder_arena(b), Value *, inputs.count);
    bool ok = check_values(b, "output", outputs) && check_values(b, "input", inputs) &&
              check_copies(b, inputs) && check_seeds(b, outputs, options->grad_outputs);
    if (ok) differentiate(b, outputs, inputs, options, gradients);
    for (int i = 0; (!ok || !diag_ok(builder_diag(b))) && i < inputs.count; i++)
        gradients[i] = ir_poison(b);
    return (Values){gradients, inputs.count};
}
