#include "codegen/loops/simt.h"

static Dim name_number(LoopFunction *f, InstKind kind, int64_t extent) {
    return loop_name(f, loop_append(f, (Inst){kind, I64}, NULL, 0), dim_of(extent));
}

Dim loop_thread(LoopFunction *f) { return name_number(f, INST_THREAD, f->threads); }

Inst *loop_shared(LoopFunction *f, int64_t bytes) {
    int64_t first = (f->shared_bytes + SHARED_ALIGNMENT - 1) / SHARED_ALIGNMENT * SHARED_ALIGNMENT;
    f->shared_bytes = first + bytes;
    Inst shared = {INST_SHARED, POINTER, .integer = first, .alignment = GPU_VECTOR_BYTES};
    return loop_append(f, shared, NULL, 0);
}

void loop_barrier(LoopFunction *f) { loop_append(f, (Inst){INST_BARRIER, NO_VALUE}, NULL, 0); }

Inst *loop_shuffle(LoopFunction *f, Inst *x, int bits) {
    return LOOP_APPEND(f, ((Inst){INST_SHUFFLE, x->dtype, .integer = bits}), x);
}

Dim tasks_begin(LoopFunction *f, Dim tasks) {
    Dim block = name_number(f, INST_BLOCK, INT32_MAX);
    return loop_begin_strided(f, block, tasks, name_number(f, INST_BLOCK_COUNT, INT32_MAX + 1LL));
}
