#include "codegen/loops/matrix.h"

void loop_copy_async(LoopFunction *f, Inst *to, Inst *from, int bytes, Inst *inside) {
    LOOP_APPEND(f, ((Inst){INST_COPY_ASYNC, NO_VALUE, .integer = bytes}), to, from,
                inst_is_true(inside) ? NULL : inside);
}

void loop_commit_copies(LoopFunction *f) {
    loop_append(f, (Inst){INST_COMMIT_COPIES, NO_VALUE}, NULL, 0);
}

void loop_await_copies(LoopFunction *f, int pending) {
    loop_append(f, (Inst){INST_AWAIT_COPIES, NO_VALUE, .integer = pending}, NULL, 0);
}

Inst *loop_load_matrices(LoopFunction *f, Inst *row, bool transposed) {
    return LOOP_APPEND(f, ((Inst){INST_LOAD_MATRICES, I32, 4, .integer = transposed}), row);
}

Inst *loop_to_tf32(LoopFunction *f, Inst *x) {
    return LOOP_APPEND(f, ((Inst){INST_TO_TF32, I32}), x);
}

Inst *loop_mma(LoopFunction *f, DType element, Inst *const *left, Inst *const *right,
               Inst *totals) {
    Inst mma = {element == BF16 ? INST_MMA_BF16 : INST_MMA_TF32, F32};
    return LOOP_APPEND(f, mma, left[0], left[1], left[2], left[3], right[0], right[1], totals);
}
