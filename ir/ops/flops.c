/* How much arithmetic an op does. */
#include "ir/core/kernel.h"
#include "ir/ops/primitives.h"

static Dim element_count(const Value *value) { return dims_product(value_shape(value)); }

Dim op_flops(const Op *op) {
    Dim total = dim_of(0);
    switch (op_class(op)) {
    case CLASS_ELEMENTWISE: return element_count(op_result(op, 0));
    case CLASS_REDUCE: return element_count(op_operand(op, 0));
    case CLASS_WINDOW:
        return dim_mul(element_count(op_result(op, 0)), dims_product(dims_of(op_window(op).size)));
    case CLASS_CONTRACTION:
        return dim_mul(element_count(op_result(op, 0)), dim_times(contraction_sizes(op).depth, 2));
    case CLASS_STRUCTURE:
        for (Op *inner = op_body(op) ? block_first(op_body(op)) : NULL; inner;
             inner = op_next(inner))
            total = dim_add(total, op_flops(inner));
        return total;
    default: return total;
    }
}
