#include "ir/autodiff/backprop.h"

#include "ir/ops/primitives.h"
#include "ir/support/map.h"

typedef struct Entry {
    bool varies, is_stopped, is_reached;
    Value *gradient;
} Entry;

struct Backprop {
    Arena *arena;
    Builder *b;
    bool ignores_custom_rules;
    Map *entries; /* by value id: a walk may cover a few ops of a large program */
};

Backprop *backprop_create(Arena *arena, Builder *b, bool ignore_custom_rules) {
    Backprop *p = NEW(arena, Backprop);
    *p = (Backprop){arena, b, ignore_custom_rules, map_create(arena)};
    return p;
}

Backprop *backprop_nested(const Backprop *outer, Builder *b) {
    return backprop_create(outer->arena, b, outer->ignores_custom_rules);
}

Arena *backprop_arena(const Backprop *p) { return p->arena; }

/* All the reads of a param are one variable. */
static int key_of(const Value *value) {
    const Param *param = op_param(value_op(value));
    return param ? -1 - param_index(param) : value_id(value);
}

static Entry *entry_for(Backprop *p, const Value *value) {
    int id = key_of(value);
    void **slot = map_slot(p->entries, &id, sizeof id);
    if (!*slot) *slot = NEW(p->arena, Entry);
    return *slot;
}

static Entry known_of(const Backprop *p, const Value *value) {
    int id = key_of(value);
    const Entry *entry = map_find(p->entries, &id, sizeof id);
    return entry ? *entry : (Entry){0};
}

void backprop_vary(Backprop *p, const Value *input) {
    if (dtype_is_float(value_dtype(input))) entry_for(p, input)->varies = true;
}

void backprop_stop(Backprop *p, const Value *value) { entry_for(p, value)->is_stopped = true; }

bool backprop_varies(const Backprop *p, const Value *value) {
    Entry entry = known_of(p, value);
    return entry.varies && !entry.is_stopped;
}

Value *backprop_gradient(const Backprop *p, const Value *value) {
    return known_of(p, value).gradient;
}

bool backprop_reaches(const Backprop *p, const Value *value) {
    return known_of(p, value).is_reached;
}

/* ---- Forward: what depends on the inputs ---- */

static bool passes_gradients(const Backprop *p, const Op *op) {
    for (int i = 0; i < op_operand_count(op); i++)
        if (backprop_varies(p, op_operand(op, i))) return !op_is(op, "stop_gradient");
    return false;
}

/* Gradients leave a block only through its op's operands. */
static void refuse_nested_reads(const Backprop *p, const Op *owner) {
    for (const Block *block = op_body(owner); block; block = block_next(block)) {
        FOR_EACH_OP (op, block) {
            if (op_is(op, "param") && backprop_varies(p, op_result(op, 0)))
                ir_error(p->b, "grad: '%s' is read inside %s: make it an operand, as autodiff does",
                         param_name(op_param(op)), op_name(owner));
            refuse_nested_reads(p, op);
        }
    }
}

void backprop_trace(Backprop *p, const Op *first, const Op *last) {
    for (const Op *op = first; op; op = op == last ? NULL : op_next(op)) {
        refuse_nested_reads(p, op);
        for (int i = passes_gradients(p, op) ? op_result_count(op) : 0; i--;)
            backprop_vary(p, op_result(op, i));
    }
}

/* ---- Backward ---- */

/* Undoes broadcasting in either direction. */
static Value *fitted(Builder *b, Value *gradient, Type type) {
    int added = value_rank(gradient) - type.shape.count;
    Ints summed = {0};
    for (int axis = 0; axis < value_rank(gradient); axis++)
        if (!dim_is(value_dim(gradient, axis), 1) &&
            (axis < added || dim_is(type.shape.at[axis - added], 1)))
            summed.at[summed.count++] = axis;
    gradient = ir_reduce(b, "reduce_sum", gradient, summed);
    if (added > 0 && !value_is_poison(gradient))
        gradient =
            ir_reshape(b, gradient, dims_slice(value_shape(gradient), added, value_rank(gradient)));
    return ir_broadcast(b, ir_cast(b, gradient, type.dtype), type.shape);
}

/* The sum belongs to neither term's op. Paddle calls it `grad_add`. */
static Value *accumulated(Builder *b, Value *partial, Value *term) {
    Origin origin = builder_origin(b);
    if (origin.op) builder_set_origin(b, (Origin){"grad_add", origin.variable});
    Value *sum = ir_add(b, partial, term);
    builder_set_origin(b, origin);
    return sum;
}

void backprop_add(Backprop *p, const Value *value, Value *gradient) {
    if (!backprop_varies(p, value)) return;
    Entry *entry = entry_for(p, value);
    entry->is_reached = true;
    if (!gradient) return;
    gradient = fitted(p->b, gradient, value_type(value));
    entry->gradient = entry->gradient ? accumulated(p->b, entry->gradient, gradient) : gradient;
}

/* A plugin's rule may be at fault, and should be named. */
static void check_gradient(Builder *b, const Op *op, int index, const Value *operand,
                           const Value *gradient) {
    bool fits = dtype_is_float(value_dtype(gradient));
    for (int i = value_rank(gradient), j = value_rank(operand); i-- && j--;) {
        Dim found = value_dim(gradient, i), expected = value_dim(operand, j);
        fits &= !dim_is_constant(found) || !dim_is_constant(expected) ||
                dim_equal(found, expected) || dim_is(found, 1) || dim_is(expected, 1);
    }
    if (!fits)
        ir_error(b, "the rule of %s gives %s for operand %d, which is %s", op_name(op),
                 ir_type_name(b, gradient), index, ir_type_name(b, operand));
}

static void apply_rule(Backprop *p, const Op *op) {
    int results = op_result_count(op), operands = op_operand_count(op);
    Value **dy = NEW_ARRAY(p->arena, Value *, results);
    bool *flows = NEW_ARRAY(p->arena, bool, results);
    for (int i = 0; i < results; i++) {
        Type type = value_type(op_result(op, i));
        dy[i] = backprop_gradient(p, op_result(op, i));
        flows[i] = dy[i] != NULL;
        if (!dy[i] && dtype_is_float(type.dtype)) dy[i] = ir_full(p->b, type, 0);
    }
    /* A rule need not ask which of its optional operands are there. */
    int room = operands + op_def(op)->optional_operands;
    bool *wanted = NEW_ARRAY(p->arena, bool, room);
    Value **x = NEW_ARRAY(p->arena, Value *, operands); /* a loop's rule adds to its operands */
    for (int i = 0; i < operands; i++) {
        x[i] = op_operand(op, i);
        wanted[i] = backprop_varies(p, x[i]);
    }
    Value **dx = NEW_ARRAY(p->arena, Value *, room);
    op_def(op)->grad(p->b, op, &(Gradients){dy, flows, wanted, dx, p});
    for (int i = 0; i < operands && diag_ok(builder_diag(p->b)); i++) {
        if (wanted[i] && dx[i]) check_gradient(p->b, op, i, x[i], dx[i]);
        if (diag_ok(builder_diag(p->b))) backprop_add(p, x[i], dx[i]);
    }
}

/* The op stays whole. Its decomposition is built again, and gone back through. */
static void apply_decomposition(Backprop *p, const Op *op) {
    Op *before = builder_previous_op(p->b);
    Value **results = NEW_ARRAY(p->arena, Value *, op_result_count(op));
    builder_set_origin(p->b, op_origin(op));
    op_def(op)->decompose(p->b, op, results);
    if (!diag_ok(builder_diag(p->b))) return;
    const Op *last = builder_previous_op(p->b), *first = last == before ? NULL : op_next(before);
    backprop_trace(p, first, last);
    for (int i = 0; i < op_result_count(op); i++)
        if (backprop_reaches(p, op_result(op, i)))
            backprop_add(p, results[i], backprop_gradient(p, op_result(op, i)));
    backprop_run(p, first, last);
    /* As under a rule, an operand that is only compared has a gradient of zero, and is not unused.
     */
    for (int i = 0; i < op_operand_count(op); i++) backprop_add(p, op_operand(op, i), NULL);
}

/* Profiles and messages name backward ops as Paddle does. */
static Origin origin_of_gradient(Arena *arena, Origin forward) {
    if (forward.op) forward.op = arena_printf(arena, "%s_grad", forward.op);
    return forward;
}

static void go_back_through(Backprop *p, const Op *op) {
    bool is_reached = false, has_gradient = false;
    for (int i = 0; i < op_result_count(op); i++) {
        is_reached |= backprop_reaches(p, op_result(op, i));
        has_gradient |= backprop_gradient(p, op_result(op, i)) != NULL;
    }
    if (!is_reached || !passes_gradients(p, op)) return;
    const OpDef *def = op_def(op);
    builder_set_origin(p->b, origin_of_gradient(p->arena, op_origin(op)));
    if (!has_gradient)
        for (int i = 0; i < op_operand_count(op); i++) backprop_add(p, op_operand(op, i), NULL);
    else if (def->op_class == CLASS_COMPOSITE && (!def->grad || p->ignores_custom_rules))
        apply_decomposition(p, op);
    else if (def->grad)
        apply_rule(p, op);
    else
        ir_error(p->b, "%s has no gradient rule", def->name);
}

void backprop_run(Backprop *p, const Op *first, const Op *last) {
    for (const Op *op = first ? last : NULL; op && diag_ok(builder_diag(p->b));
         op = op == first ? NULL : op_previous(op))
        go_back_through(p, op);
}
