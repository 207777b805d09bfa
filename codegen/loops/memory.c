/* The loop IR's variables, loads and stores. */
#include "codegen/loops/loop.h"

Inst *loop_variable(LoopFunction *f, Inst *initial, int lanes) {
    Inst *variable = loop_append(f, (Inst){INST_VARIABLE, initial->dtype, lanes}, NULL, 0);
    loop_set(f, variable, initial);
    return variable;
}

Inst *loop_get(LoopFunction *f, Inst *variable) {
    return LOOP_APPEND(f, ((Inst){INST_GET, variable->dtype}), variable);
}

void loop_set(LoopFunction *f, Inst *variable, Inst *value) {
    LOOP_APPEND(f, ((Inst){INST_SET, NO_VALUE}), variable, value);
}

Inst *loop_local(LoopFunction *f, int64_t bytes) {
    return loop_append(f, (Inst){INST_LOCAL, POINTER, .integer = bytes}, NULL, 0);
}

Inst *loop_table(LoopFunction *f, const void *data, int64_t bytes) {
    Inst table = {INST_TABLE, POINTER, .integer = bytes, .data = data, .read_only = true};
    if (f->threads) table.alignment = GPU_VECTOR_BYTES;
    return loop_append(f, table, NULL, 0);
}

/* Only GPUs care, so only their pointers have one. */
static int alignment_of(Access access) {
    if (access.alignment || !access.base->alignment) return access.alignment;
    return loop_dim_divisor(dim_times(access.offset, (int64_t)dtype_size(access.element)),
                            access.base->alignment);
}

Inst *loop_address(LoopFunction *f, Inst *base, DType element, Dim offset) {
    Inst address = {INST_ADDRESS,
                    POINTER,
                    .element = element,
                    .dim = offset,
                    .read_only = base->read_only,
                    .alignment = alignment_of((Access){base, element, offset})};
    return LOOP_APPEND(f, address, base);
}

Inst *loop_pinned_address(LoopFunction *f, Inst *base, DType element, Dim offset) {
    Inst *address = loop_address(f, base, element, offset);
    address->integer = true;
    return address;
}

Inst *loop_load(LoopFunction *f, Access access) {
    InstKind kind = loop_dim_lanes(f, access.offset) > 1 ? INST_GATHER : INST_LOAD;
    Inst load = {kind,
                 access.element,
                 access.lanes,
                 .element = access.element,
                 .dim = access.offset,
                 .alignment = alignment_of(access)};
    return LOOP_APPEND(f, load, access.base, access.mask);
}

void loop_store(LoopFunction *f, Access access, Inst *value) {
    InstKind kind = loop_dim_lanes(f, access.offset) > 1 ? INST_SCATTER : INST_STORE;
    Inst store = {kind,
                  NO_VALUE,
                  access.lanes,
                  .element = access.element,
                  .dim = access.offset,
                  .alignment = alignment_of(access)};
    LOOP_APPEND(f, store, access.base, value, access.mask);
}

void loop_prefetch(LoopFunction *f, Inst *base, DType element, Dim offset) {
    LOOP_APPEND(f, ((Inst){INST_PREFETCH, NO_VALUE, .element = element, .dim = offset}), base);
}

Inst *loop_load_item(LoopFunction *f, Inst *array, DType element, int64_t index) {
    return loop_load(f, (Access){array, element, dim_of(index), 1});
}

void loop_store_item(LoopFunction *f, Inst *array, int64_t index, Inst *value) {
    loop_store(f, (Access){array, value->dtype, dim_of(index), 1}, value);
}
