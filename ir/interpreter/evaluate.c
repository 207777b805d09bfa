#include "ir/interpreter/evaluate.h"

#include <string.h>

#include "ir/ops/direct.h"

typedef bool Evaluator(const Evaluation *e);

/* The interpreter is a group of one. */
static bool evaluate_collective(const Evaluation *e) {
    if (op_int(e->op, "root") != 0)
        return evaluation_error(e, "expected a root below 1, the number of ranks, found %lld",
                                (long long)op_int(e->op, "root"));
    if (op_operand_count(e->op)) return evaluate_reshape(e);
    tensor_set_int(e->result, 0, 0);
    return true;
}

static const struct {
    const char *op;
    Evaluator *evaluator;
} by_name[] = {
    {"constant", evaluate_constant},     {"param", evaluate_constant},
    {"dims", evaluate_dims_op},          {"iota", evaluate_iota},
    {"reshape", evaluate_reshape},       {"transpose", evaluate_transpose},
    {"broadcast", evaluate_broadcast},   {"slice", evaluate_slice},
    {"unpack", evaluate_unpack},         {"pad", evaluate_pad},
    {"concat", evaluate_concat},         {"gather", evaluate_gather},
    {"matmul", evaluate_matmul},         {"conv", evaluate_conv},
    {"stop_gradient", evaluate_reshape}, {"unfold", evaluate_unfold},
};

static Evaluator *find_evaluator(const Op *op) {
    if (op_class(op) == CLASS_C_KERNEL) return evaluate_c_kernel;
    if (op_class(op) == CLASS_COLLECTIVE) return evaluate_collective;
    if (op_class(op) == CLASS_ELEMENTWISE) return evaluate_elementwise;
    if (op_class(op) == CLASS_REDUCE) return evaluate_reduce;
    if (op_class(op) == CLASS_WINDOW) return evaluate_window;
    if (op_is_direct(op)) return evaluate_direct;
    for (int i = 0; i < COUNT_OF(by_name); i++)
        if (op_is(op, by_name[i].op)) return by_name[i].evaluator;
    return NULL;
}

bool evaluation_error(const Evaluation *e, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(e->scratch, format, args);
    va_end(args);
    const char *origin = origin_string(e->scratch, op_origin(e->op));
    return diag_error(e->diag, "%s: %s", *origin ? origin : op_name(e->op), message);
}

Ints evaluate_dims(const Evaluation *e, Dims dims) {
    Ints values = {.count = dims.count};
    for (int i = 0; i < dims.count; i++) values.at[i] = dim_evaluate(dims.at[i], e->sizes);
    return values;
}

bool evaluation_allocate(const Evaluation *e, Arena *arena, Tensor *tensor) {
    return tensor_allocate(arena, tensor) ||
           evaluation_error(e, "there is not enough memory for a value of type %s",
                            type_string(e->scratch, tensor_type(tensor)));
}

bool evaluate_type(const Evaluation *e) {
    for (int i = 0; i < op_result_count(e->op); i++) {
        Type type = value_type(op_result(e->op, i));
        e->result[i] = (Tensor){type.dtype, evaluate_dims(e, type.shape), NULL};
        if (tensor_count(&e->result[i]) < 0)
            return evaluation_error(e, "with these inputs a value of type %s is too large",
                                    type_string(e->scratch, type));
    }
    return true;
}

bool evaluate(const Evaluation *e, Arena *arena) {
    Evaluator *evaluator = find_evaluator(e->op);
    if (!evaluator)
        return evaluation_error(e, "expected a primitive op, found '%s'; run prim_decompose first",
                                op_name(e->op));
    if (!evaluate_type(e)) return false;
    for (int i = 0; i < op_result_count(e->op); i++)
        if (!evaluation_allocate(e, arena, &e->result[i])) return false;
    return (tensor_count(e->result) == 0 && op_class(e->op) != CLASS_C_KERNEL) || evaluator(e);
}
