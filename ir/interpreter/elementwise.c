#include <inttypes.h>

#include "ir/interpreter/evaluate.h"

enum { MAX_OPERANDS = NEST_TENSORS - 1 };

static bool check_row(const Evaluation *e, const Number *x, const Number *ok, int64_t length) {
    for (int64_t i = 0; i < length; i++)
        if (!ok[i].integer)
            return evaluation_error(e, "%s, found %" PRId64, op_string(e->op, "message"),
                                    x[i].integer);
    return true;
}

bool evaluate_elementwise(const Evaluation *e) {
    Scalar function = op_def(e->op)->scalar;
    int count = op_operand_count(e->op);
    DType dtype = e->operands[function == SCALAR_SELECT ? 1 : 0].dtype;
    Ints shape = e->result->shape;

    Layout layouts[NEST_TENSORS] = {layout_dense(shape)};
    for (int i = 0; i < count; i++)
        layouts[1 + i] = layout_broadcast(e->operands[i].shape, shape.count);

    Number rows[MAX_OPERANDS][ROW_LIMIT] = {0}; /* the result takes the first one's place */
    Nest nest = nest_over(shape, layouts);
    while (nest_next(&nest)) {
        for (int i = 0; i < count; i++) row_load(rows[i], &e->operands[i], &nest, 1 + i);
        if (function == SCALAR_CHECK) {
            if (!check_row(e, rows[0], rows[1], nest.length)) return false;
        } else if (function == SCALAR_SELECT) {
            for (int64_t i = 0; i < nest.length; i++)
                rows[0][i] = rows[0][i].integer ? rows[1][i] : rows[2][i];
        } else if (count == 1) {
            row_unary(function, dtype, rows[0], nest.length);
        } else {
            row_binary(function, dtype, rows[0], 1, rows[1], nest.length);
        }
        row_store(e->result, &nest, rows[0], dtype);
    }
    return true;
}
