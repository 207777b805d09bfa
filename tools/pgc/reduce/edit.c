#include "tools/pgc/reduce/edit.h"

#include <string.h>

typedef VEC(Value *) ValueList;

typedef struct Editor {
    const Edit *edit;
    Arena *arena;
    Builder *b;
    Function *old, *new;
    Map *input_names;
    /* By the ids of the old values. */
    bool *dropped, *needed;
    Value **copies;
} Editor;

Edit edit_create(const Program *program) {
    Arena *arena = program_arena(program);
    const Op *end = block_last(function_body(program_entry(program)));
    return (Edit){NEW_ARRAY(arena, Fate, program_op_limit(program)),
                  NEW_ARRAY(arena, bool, op_operand_count(end))};
}

Value *op_stand_in(const Op *op) {
    for (int i = 0; op_result_count(op) == 1 && i < op_operand_count(op); i++)
        if (type_equal(value_type(op_operand(op, i)), value_type(op_result(op, 0))))
            return op_operand(op, i);
    return NULL;
}

/* ---- What stays ---- */

static Fate fate_of(const Editor *e, const Op *op) { return e->edit->fates[op_id(op)]; }

static void add_output(Editor *e, ValueList *outputs, Value *value, const char *name) {
    function_set_output_name(e->new, outputs->count, name);
    VEC_PUSH(e->arena, outputs, value);
    e->needed[value_id(value)] = true;
}

static void drop(Editor *e, const Op *op, ValueList *outputs) {
    for (int i = 0; i < op_result_count(op); i++) e->dropped[value_id(op_result(op, i))] = true;
    for (int i = 0; i < op_operand_count(op); i++) {
        Value *read = op_operand(op, i);
        bool is_computed = value_op(read) && !value_is_invariant(read);
        if (is_computed && !e->dropped[value_id(read)] && !e->needed[value_id(read)])
            add_output(e, outputs, read, NULL);
    }
}

static ValueList choose_outputs(Editor *e) {
    ValueList outputs = {0};
    const Op *end = block_last(function_body(e->old));
    for (const Op *op = block_first(function_body(e->old)); op != end; op = op_next(op)) {
        bool goes = fate_of(e, op) == FATE_DROPPED;
        for (int i = 0; i < op_operand_count(op); i++)
            goes |= e->dropped[value_id(op_operand(op, i))];
        if (goes) drop(e, op, &outputs);
    }
    for (int i = 0; i < op_operand_count(end); i++)
        if (!e->edit->drops_output[i] && !e->dropped[value_id(op_operand(end, i))])
            add_output(e, &outputs, op_operand(end, i), function_output_name(e->old, i));
    return outputs;
}

static bool is_needed(const Editor *e, const Op *op) {
    for (int i = 0; i < op_result_count(op); i++)
        if (e->needed[value_id(op_result(op, i))]) return true;
    /* Nothing shows who uses a size, so what binds one stays until it is dropped. */
    return op_class(op) == CLASS_STRUCTURE && op_dims(op, "binds").count &&
           fate_of(e, op) == FATE_KEPT && !e->dropped[value_id(op_operand(op, 0))];
}

static void mark_needed_values(Editor *e) {
    for (const Op *op = block_last(function_body(e->old)); op; op = op_previous(op)) {
        if (!is_needed(e, op)) continue;
        if (fate_of(e, op) == FATE_BYPASSED) e->needed[value_id(op_stand_in(op))] = true;
        for (int i = 0; fate_of(e, op) == FATE_KEPT && i < op_operand_count(op); i++)
            e->needed[value_id(op_operand(op, i))] = true;
    }
}

/* ---- Sizes ---- */

static Dims resized(const Edit *edit, Dims dims) {
    for (int i = 0; i < dims.count; i++) {
        if (edit->open_sizes) dims.at[i] = dim_of(dim_evaluate(dims.at[i], edit->open_sizes));
        if (dim_is(dims.at[i], edit->old_size)) dims.at[i] = dim_of(edit->new_size);
    }
    return dims;
}

/* The corner of `whole` that has this shape. It has no data if there is no memory. */
static Tensor cropped(Arena *arena, const Tensor *whole, Dims shape) {
    Tensor corner = {whole->dtype, whole->shape};
    for (int axis = 0; axis < shape.count; axis++) corner.shape.at[axis] = shape.at[axis].constant;
    if (!tensor_allocate(arena, &corner)) return corner;
    int64_t size = dtype_size(whole->dtype);
    Dims whole_shape = dims_of(whole->shape);
    for (int64_t i = 0, count = tensor_count(&corner); i < count; i++) {
        int64_t source = dims_flatten(dims_unflatten(dim_of(i), shape), whole_shape).constant;
        memcpy((char *)corner.data + i * size, (char *)whole->data + source * size, (size_t)size);
    }
    return corner;
}

/* NULL unless `value` is a constant whose shape changes. */
static Value *smaller_constant(const Editor *e, const Value *value) {
    const Tensor *whole = value_constant(value);
    Dims shape = resized(e->edit, value_shape(value));
    if (!whole || !whole->data || dims_equal(shape, value_shape(value))) return NULL;
    Tensor corner = cropped(e->arena, whole, shape);
    return corner.data ? ir_constant(e->b, corner) : ir_error(e->b, "out of memory");
}

static Attrs resized_attrs(const Editor *e, const Op *op) {
    Attr *attrs = NEW_ARRAY(e->arena, Attr, op_attr_count(op));
    for (int i = 0; i < op_attr_count(op); i++) {
        attrs[i] = *op_attr_at(op, i);
        if (attrs[i].kind == ATTR_DIMS) attrs[i].dims = resized(e->edit, attrs[i].dims);
        if (!strcmp(attrs[i].name, "groups") && attrs[i].integer == e->edit->old_size)
            attrs[i].integer = e->edit->new_size;
    }
    return (Attrs){attrs, op_attr_count(op)};
}

/* ---- Copying ---- */

static void add_input(Editor *e, const Value *value) {
    if (!e->needed[value_id(value)]) return;
    const char *name = value_name(value);
    for (int i = 0; !name || map_get(e->input_names, name); i++)
        name = arena_printf(e->arena, "v%d", value_id(value) + i);
    map_put(e->input_names, name, e);
    Type type = {value_dtype(value), resized(e->edit, value_shape(value))};
    e->copies[value_id(value)] = block_add_argument(function_body(e->new), type, name);
}

static Values copies_of(const Editor *e, const Op *op) {
    Value **operands = NEW_ARRAY(e->arena, Value *, op_operand_count(op));
    for (int i = 0; i < op_operand_count(op); i++)
        operands[i] = e->copies[value_id(op_operand(op, i))];
    return (Values){operands, op_operand_count(op)};
}

static void copy_op(Editor *e, const Op *op);

static Block *copy_body(Editor *e, const Block *body, Values operands) {
    Block *copy = block_create(e->new), *outer = builder_block(e->b);
    for (int i = 0; i < operands.count; i++) {
        const Value *argument = block_argument(body, i);
        bool keeps_type = !operands.at[i] || value_has_found_size(argument);
        e->copies[value_id(argument)] =
            block_add_argument(copy, value_type(keeps_type ? argument : operands.at[i]), NULL);
    }
    builder_append_to(e->b, copy);
    FOR_EACH_OP (op, body) copy_op(e, op);
    builder_append_to(e->b, outer);
    if (block_next(body)) block_set_next(copy, copy_body(e, block_next(body), operands));
    return copy;
}

static void copy_op(Editor *e, const Op *op) {
    Values operands = copies_of(e, op);
    Block *body = op_body(op) ? copy_body(e, op_body(op), operands) : NULL;
    builder_set_origin(e->b, op_origin(op));
    Value *constant = op_result_count(op) ? smaller_constant(e, op_result(op, 0)) : NULL;
    const Op *copy =
        constant ? NULL : ir_create(e->b, op_name(op), operands, resized_attrs(e, op), body);
    for (int i = 0; i < op_result_count(op); i++) {
        Value *result = constant ? constant : ir_result(e->b, copy, i);
        value_set_name(result, value_name(op_result(op, i)));
        e->copies[value_id(op_result(op, i))] = result;
    }
}

static void copy_needed_ops(Editor *e) {
    const Block *body = function_body(e->old);
    for (int i = 0; i < block_argument_count(body); i++) add_input(e, block_argument(body, i));
    builder_append_to(e->b, function_body(e->new));
    FOR_EACH_OP (op, body) {
        if (!is_needed(e, op)) continue;
        if (fate_of(e, op) == FATE_KEPT) copy_op(e, op);
        if (fate_of(e, op) == FATE_BYPASSED)
            e->copies[value_id(op_result(op, 0))] = e->copies[value_id(op_stand_in(op))];
        for (int i = 0; fate_of(e, op) == FATE_INPUT && i < op_result_count(op); i++)
            add_input(e, op_result(op, i));
    }
}

bool edit_apply(const Edit *edit, Program *program) {
    Arena *arena = program_arena(program);
    Diag *diag = NEW(arena, Diag);
    int values = program_value_limit(program);
    Editor e = {edit, arena, builder_create(program, diag), program_entry(program)};
    e.new = program_add_function(program, function_name(e.old));
    e.input_names = map_create(arena);
    e.dropped = NEW_ARRAY(arena, bool, values);
    e.needed = NEW_ARRAY(arena, bool, values);
    e.copies = NEW_ARRAY(arena, Value *, values);

    ValueList outputs = choose_outputs(&e);
    mark_needed_values(&e);
    copy_needed_ops(&e);
    for (int i = 0; i < outputs.count; i++) outputs.items[i] = e.copies[value_id(outputs.items[i])];
    ir_return(e.b, (Values){outputs.items, outputs.count});
    if (!outputs.count || !diag_ok(diag)) return false;

    for (int i = program_function_count(program) - 1; i >= 0; i--) {
        Function *function = program_function(program, i);
        if (function != e.new && strcmp(function_name(function), "prepare") != 0)
            program_remove_function(program, function);
    }
    program_remove_unused_params(program);
    drop_memory_plan(program);
    return program_verify(program, diag);
}
