#include "passes/autodiff/split.h"

/* A longer chain of views is saved, which bounds the recursion. */
enum { DEEPEST_REPEAT = 32 };

typedef struct Split {
    Arena *scratch;
    Builder *b;
    const Cut *cut;
    Op *first, *end;  /* the first op to move, and forward's `return` */
    bool *is_covered; /* by value id: backward will have it */
    bool *is_copied;  /* by op id */
    VEC(const Op *) copied;
    ValueList passed; /* backward's inputs, after the seeds */
    Cloner *cloner;
} Split;

/* ---- What backward needs ---- */

/* These cost nothing to make again. State is not among them, since forward may have changed it. */
static bool is_repeated(const Value *value) {
    const Op *op = value_op(value);
    return op && (value_is_invariant(value) || op_class(op) == CLASS_VIEW ||
                  (op_class(op) == CLASS_SOURCE && !op_is(op, "param")));
}

/* The name that picks it out among forward's inputs and outputs, or NULL. */
static const char *public_name(const Split *s, const Value *value) {
    const Function *forward = s->cut->forward;
    if (!value_op(value)) return value_name(value);
    int index = value_output_index(value);
    const char *name = index >= 0 ? function_output_name(forward, index) : NULL;
    bool is_unique = name && output_position(s->scratch, forward, name) == index &&
                     input_position(s->scratch, forward, name) < 0;
    return is_unique ? name : NULL;
}

static void cover(Split *s, Value *value, int depth) {
    if (s->is_covered[value_id(value)]) return;
    s->is_covered[value_id(value)] = true;
    if (depth == DEEPEST_REPEAT || !is_repeated(value) || public_name(s, value)) {
        VEC_PUSH(s->scratch, &s->passed, value);
        return;
    }
    const Op *op = value_op(value);
    s->is_copied[op_id(op)] = true;
    for (int i = 0; i < op_operand_count(op); i++) cover(s, op_operand(op, i), depth + 1);
}

static void cover_backward(Split *s) {
    for (int i = 0; i < s->cut->seeds.count; i++)
        s->is_covered[value_id(s->cut->seeds.items[i])] = true;
    for (const Op *op = s->first; op != s->end; op = op_next(op)) {
        for (int i = 0; i < op_operand_count(op); i++) cover(s, op_operand(op, i), 0);
        for (int i = 0; i < op_result_count(op); i++)
            s->is_covered[value_id(op_result(op, i))] = true;
        s->is_copied[op_id(op)] = true;
    }
    for (int i = 0; i < s->cut->gradients.count; i++) cover(s, s->cut->gradients.items[i].value, 0);
    FOR_EACH_OP (op, op_parent(s->end))
        if (s->is_copied[op_id(op)]) VEC_PUSH(s->scratch, &s->copied, op);
}

/* ---- Sizes ---- */

static bool any_has_size(ValueList values, Dim size, bool (*has)(Dim axis, Dim size)) {
    for (int i = 0; i < values.count; i++)
        for (int axis = 0; axis < value_rank(values.items[i]); axis++)
            if (has(value_dim(values.items[i], axis), size)) return true;
    return false;
}

static bool is_in_inputs(const Split *s, Dim size, bool (*has)(Dim axis, Dim size)) {
    return any_has_size(s->cut->seeds, size, has) || any_has_size(s->passed, size, has);
}

/* Backward learns a size from an axis of an input. For one that no input has, forward saves a
 * tensor without elements. */
static void pass_size(Split *s, Dim size) {
    bool is_needed = is_in_inputs(s, size, dim_depends_on);
    for (int i = 0; !is_needed && i < s->copied.count; i++)
        is_needed = op_depends_on_size(s->copied.items[i], size);
    if (is_needed && !is_in_inputs(s, size, dim_equal))
        VEC_PUSH(s->scratch, &s->passed, ir_full(s->b, (Type){U8, DIMS(dim_of(0), size)}, 0));
}

/* What forward finds is given to backward, so there it is another size. */
static void pass_sizes(Split *s) {
    Program *program = builder_program(s->b);
    builder_insert_before(s->b, s->first);
    for (int i = 0; i < program_size_count(program); i++)
        if (!dims_are_found(program, DIMS(program_size_at(program, i))))
            pass_size(s, program_size_at(program, i));
    for (const Op *op = op_previous(s->first); op; op = op_previous(op)) {
        Dims bound = op_bound_sizes(op);
        for (int i = 0; i < bound.count; i++) {
            pass_size(s, bound.at[i]);
            cloner_map_size(s->cloner, bound.at[i], new_input_size(program, 1));
        }
    }
}

/* ---- The two functions ---- */

static void take_as_input(const Split *s, const Value *value, const char *name) {
    cloner_map_value(s->cloner, value,
                     append_input(s->b, cloner_type(s->cloner, value_type(value)), name));
}

/* Gives the values that forward must save. */
static Outputs take_inputs(const Split *s) {
    for (int i = 0; i < s->cut->seeds.count; i++)
        take_as_input(s, s->cut->seeds.items[i], value_name(s->cut->seeds.items[i]));
    Outputs saved = {0};
    for (int i = 0; i < s->passed.count; i++) {
        Value *value = s->passed.items[i];
        const char *name = public_name(s, value);
        if (!name) {
            name = arena_printf(s->scratch, SAVED_PREFIX "%d", saved.count);
            VEC_PUSH(s->scratch, &saved, (Output){name, value});
        }
        take_as_input(s, value, name);
    }
    return saved;
}

static Outputs copy_ops(const Split *s) {
    for (int i = 0; i < s->copied.count; i++) cloner_copy(s->cloner, s->copied.items[i]);
    Outputs gradients = {0};
    for (int i = 0; i < s->cut->gradients.count; i++) {
        Output gradient = s->cut->gradients.items[i];
        gradient.value = cloner_value(s->cloner, gradient.value);
        VEC_PUSH(s->scratch, &gradients, gradient);
    }
    return gradients;
}

void split_off_backward(PassContext *context, const Cut *cut) {
    Program *program = pass_program(context);
    Block *body = function_body(cut->forward);
    Split s = {pass_scratch(context), pass_builder(context), cut,
               cut->last_forward ? op_next(cut->last_forward) : block_first(body),
               block_last(body)};
    s.is_covered = NEW_ARRAY(s.scratch, bool, program_value_limit(program));
    s.is_copied = NEW_ARRAY(s.scratch, bool, program_op_limit(program));
    s.cloner = cloner_create(s.scratch, s.b);
    cover_backward(&s);
    pass_sizes(&s);

    Function *backward = program_add_function(program, "backward");
    builder_append_to(s.b, function_body(backward));
    builder_set_origin(s.b, (Origin){0});
    Outputs saved = take_inputs(&s);
    append_outputs(context, backward, copy_ops(&s));

    for (const Op *kept = op_previous(s.first); op_previous(s.end) != kept;)
        op_erase(op_previous(s.end));
    for (int i = 0; i < cut->seeds.count; i++) block_remove_last_argument(body);
    append_outputs(context, cut->forward, saved);
    pass_count(context, "values saved", saved.count);
}
