#include "ir/formats/evaluate.h"

/* How many ops are followed, which bounds the recursion. */
enum { MOST_FOLDED_OPS = 64 };

typedef struct Folder {
    Arena *arena;
    Through through;
    int budget;
} Folder;

bool is_small(const Value *value) {
    Dims shape = value_shape(value);
    return dims_are_constant(shape) && dims_product(shape).constant <= MAX_KNOWN;
}

static bool tracked_tensor(Arena *arena, const Value *value, Tensor *tensor) {
    Dim items[MAX_KNOWN];
    int count = 0;
    if (!value_known_elements(value, items, &count)) return false;
    *tensor =
        (Tensor){value_dtype(value), {value_rank(value)}, NEW_ARRAY(arena, int64_t, MAX_KNOWN)};
    for (int i = 0; i < value_rank(value); i++) tensor->shape.at[i] = value_dim(value, i).constant;
    for (int i = 0; i < count; i++) {
        if (!dim_is_constant(items[i])) return false;
        tensor_set_int(tensor, i, items[i].constant);
    }
    return true;
}

static bool can_interpret(const Op *op) {
    if (op_class(op) == CLASS_COMPOSITE || op_class(op) >= CLASS_STRUCTURE || op_is(op, "param"))
        return false;
    for (int i = 0; i < op_attr_count(op); i++)
        if (op_attr_at(op, i)->kind == ATTR_DIMS && !dims_are_constant(op_attr_at(op, i)->dims))
            return false;
    return true;
}

static bool evaluate(Folder *f, const Value *value, Tensor *tensor) {
    const Op *op = value_op(value);
    if (!op || !is_small(value) || f->budget-- <= 0) return false;
    if (op_is(op, "constant") || (f->through == THROUGH_WEIGHTS && value_constant(value))) {
        *tensor = *value_constant(value);
        return true;
    }
    if (tracked_tensor(f->arena, value, tensor)) return true;
    if (!can_interpret(op)) return false;
    Tensor *operands = NEW_ARRAY(f->arena, Tensor, op_operand_count(op));
    for (int i = 0; i < op_operand_count(op); i++)
        if (!evaluate(f, op_operand(op, i), &operands[i])) return false;
    return interpret_op(f->arena, op, operands, tensor, NEW(f->arena, Diag));
}

bool evaluate_small(Arena *arena, const Value *value, Through through, Tensor *tensor) {
    return evaluate(&(Folder){arena, through, MOST_FOLDED_OPS}, value, tensor);
}
