/* Computing one primitive op. */
#ifndef PGC_IR_INTERPRETER_EVALUATE_H
#define PGC_IR_INTERPRETER_EVALUATE_H

#include "ir/interpreter/rows.h"
#include "ir/ops/primitives.h"

typedef struct Evaluation {
    const Op *op;
    const Tensor *operands;
    Tensor *result;       /* one for each of the op's results, allocated and to be filled */
    const int64_t *sizes; /* the open sizes, by symbol id */
    Arena *scratch;       /* freed after the op */
    Diag *diag;
} Evaluation;

/* Reports an error with the op's origin, and returns false. */
bool evaluation_error(const Evaluation *e, const char *format, ...) PRINTF_LIKE(2, 3);
Ints evaluate_dims(const Evaluation *e, Dims dims);
MUST_USE bool evaluation_allocate(const Evaluation *e, Arena *arena, Tensor *tensor);

/* Gives `e->result` its type, and data in `arena`, and computes it. */
MUST_USE bool evaluate(const Evaluation *e, Arena *arena);
/* Only gives it its type. */
MUST_USE bool evaluate_type(const Evaluation *e);

/* c_kernel.c. It alone may have several results, or an empty one. */
bool evaluate_c_kernel(const Evaluation *e);

/* elementwise.c */
bool evaluate_elementwise(const Evaluation *e);

/* movement.c */
bool evaluate_constant(const Evaluation *e);
bool evaluate_dims_op(const Evaluation *e);
bool evaluate_iota(const Evaluation *e);
bool evaluate_reshape(const Evaluation *e);
bool evaluate_transpose(const Evaluation *e);
bool evaluate_broadcast(const Evaluation *e);
bool evaluate_slice(const Evaluation *e);
bool evaluate_unfold(const Evaluation *e);
bool evaluate_unpack(const Evaluation *e);
bool evaluate_pad(const Evaluation *e);
bool evaluate_concat(const Evaluation *e);
bool evaluate_gather(const Evaluation *e);

/* accumulate.c */
bool evaluate_reduce(const Evaluation *e);
bool evaluate_window(const Evaluation *e);
bool evaluate_matmul(const Evaluation *e);
bool evaluate_conv(const Evaluation *e);
bool evaluate_direct(const Evaluation *e);

#endif
