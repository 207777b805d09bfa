#include "passes/autodiff/signature.h"

#include <string.h>

const char *gradient_name(Arena *arena, const char *name) {
    return arena_printf(arena, "%s@GRAD", name);
}

const char *input_label(Arena *arena, const Function *function, int index) {
    const char *name = value_name(block_argument(function_body(function), index));
    return name ? name : arena_printf(arena, "input%d", index);
}

const char *output_label(Arena *arena, const Function *function, int index) {
    const char *name = function_output_name(function, index);
    return name ? name : arena_printf(arena, "output%d", index);
}

int input_position(Arena *arena, const Function *function, const char *label) {
    for (int i = 0; i < block_argument_count(function_body(function)); i++)
        if (!strcmp(input_label(arena, function, i), label)) return i;
    return -1;
}

int output_position(Arena *arena, const Function *function, const char *label) {
    for (int i = 0; i < op_operand_count(block_last(function_body(function))); i++)
        if (!strcmp(output_label(arena, function, i), label)) return i;
    return -1;
}

Dim new_input_size(Program *program, int axis) {
    int count = program_size_count(program);
    for (int number = count;; number++) {
        const char *name = arena_printf(program_arena(program), "size%d", number);
        Dim size = program_size(program, name, axis);
        if (program_size_count(program) > count) return size;
    }
}

Value *append_input(Builder *b, Type type, const char *name) {
    Program *program = builder_program(b);
    Type given = type;
    for (int axis = 0; axis < type.shape.count; axis++) {
        Dim size = type.shape.at[axis];
        if (dim_is_constant(size) ||
            (dim_symbol_id(size) >= 0 && !dims_are_found(program, DIMS(size))))
            continue;
        given.shape.at[axis] = new_input_size(program, axis);
        ir_require(b, given.shape.at[axis], RELATION_EQUAL, size, "the size of '%s' on axis %d",
                   name, axis);
    }
    return ir_reshape(b, block_add_argument(builder_block(b), given, name), type.shape);
}

void append_outputs(PassContext *context, Function *function, Outputs added) {
    Block *body = function_body(function);
    Op *end = op_is(block_last(body), "return") ? block_last(body) : NULL;
    int kept = end ? op_operand_count(end) : 0;
    Value **values = NEW_ARRAY(pass_scratch(context), Value *, kept + added.count);
    for (int i = 0; i < kept; i++) values[i] = op_operand(end, i);
    for (int i = 0; i < added.count; i++) {
        values[kept + i] = added.items[i].value;
        function_set_output_name(function, kept + i, added.items[i].name);
    }
    if (end) op_erase(end);
    Builder *b = pass_builder(context);
    builder_append_to(b, body);
    builder_set_origin(b, (Origin){0});
    ir_return(b, (Values){values, kept + added.count});
    pass_changed(context);
}
