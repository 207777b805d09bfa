/* Instructions that have an address. */
#include "tests/cuda/stand_in/ptx/decode.h"

static Space take_space(Reader *reader) {
    static const Space spaces[] = {GENERIC, GLOBAL, GLOBAL, SHARED, SHARED,
                                   LOCAL,   PARAM,  PARAM,  PARAM};
    return spaces[1 + take_one_of(reader, "global const shared shared::cta local param "
                                          "param::entry param::func")];
}

/* With one access at a time and no caches, these change nothing. */
static void skip_ordering_and_hints(Reader *reader) {
    take(reader, "weak volatile relaxed acquire release acq_rel");
    take(reader, "cta gpu sys");
    take(reader, "ca cg cs lu cv wb wt");
    take(reader, "L1::evict_normal L1::evict_first L1::evict_last L1::no_allocate");
    take(reader, "L2::64B L2::128B L2::256B");
}

static Address address_of(Reader *reader, Operand memory, Space space, uint32_t bytes) {
    if (memory.kind != MEMORY) refuse_operands(reader);
    Operand base = *memory.items;
    if (base.variable) {
        bool is_argument = space == PARAM && base.variable->space == LOCAL;
        if (space != GENERIC && space != base.variable->space && !is_argument)
            refuse_operands(reader);
        space = base.variable->space;
    }
    if ((space == SHARED || space == GENERIC) && bytes < reader->kernel->shared_grain)
        reader->kernel->shared_grain = bytes;
    bool is_wide = base.kind != REGISTER || base.type.bytes == 8;
    return (Address){(int64_t)memory.value, source_slot(reader, base, is_wide ? 8 : 4),
                     (uint8_t)space, is_wide};
}

/* Registers may be wider than the elements. */
static int register_width(const Operand *values, int count, Type type) {
    for (int i = 0; i < count; i++)
        if (values[i].kind == REGISTER && values[i].type.bytes > type.bytes)
            return values[i].type.bytes;
    return type.bytes;
}

static void decode_transfer(Reader *reader, bool is_load) {
    const Operand *given = operands(reader, 2);
    Space space = take_space(reader);
    skip_ordering_and_hints(reader);
    int count = 1 << (take_one_of(reader, "v2 v4") + 1);
    Type type = take_type(reader);
    if (count * type.bytes > LARGEST_ACCESS) refuse_instruction(reader);
    const Operand *values = elements(reader, &given[!is_load], count);
    int width = register_width(values, count, type);
    Instruction *in = emit(reader, is_load ? run_load : run_store);
    in->type = type, in->count = (uint8_t)count, in->is_wide = width == 8;
    in->address = address_of(reader, given[is_load], space, (uint32_t)count * type.bytes);
    if (!is_load && in->address.space == PARAM) refuse_operands(reader);
    for (int i = 0; i < count; i++)
        in->at[i] = (is_load ? result_slot : source_slot)(reader, values[i], width);
}

void decode_load(Reader *reader) {
    take(reader, "nc");
    decode_transfer(reader, true);
}

void decode_store(Reader *reader) { decode_transfer(reader, false); }

/* Those on floats are left out, since their results would depend on the schedule. */
static void decode_update(Reader *reader, bool has_result) {
    Space space = take_space(reader);
    skip_ordering_and_hints(reader);
    Instruction *in = emit(reader, run_atomic);
    in->mode = require_one_of(reader, COMBINATIONS);
    in->type = take_type(reader);
    if (in->type.kind >= FLOAT) refuse_instruction(reader);
    int bytes = in->type.bytes, is_swap = in->mode == COMBINE_CAS;
    const Operand *given = operands(reader, has_result + 2 + is_swap), *rest = given + has_result;
    in->address = address_of(reader, rest[0], space, (uint32_t)bytes);
    in->at[0] = result_slot(reader, has_result ? given[0] : (Operand){SINK}, bytes);
    in->at[1] = source_slot(reader, rest[1], bytes);
    in->at[2] = source_slot(reader, rest[1 + is_swap], bytes);
}

void decode_atomic(Reader *reader) { decode_update(reader, true); }
void decode_reduction(Reader *reader) { decode_update(reader, false); }

void decode_fence(Reader *reader) {
    operands(reader, 0);
    take(reader, "sc acq_rel");
    require_one_of(reader, "cta gl gpu sys");
}

void decode_address_conversion(Reader *reader) {
    const Operand *given = operands(reader, 2);
    Space space = take_space(reader);
    if (space == GENERIC || space == PARAM) refuse_instruction(reader);
    require_one_of(reader, "u64");
    uint64_t window = space == SHARED ? SHARED_WINDOW : space == LOCAL ? LOCAL_WINDOW : 0;
    emit_operation(reader, take(reader, "to") ? "sub.u64" : "add.u64",
                   (Operand[]){given[0], given[1], integer(window)});
}

static void decode_copy_itself(Reader *reader) {
    bool skips_l1 = require_one_of(reader, "ca cg");
    require_one_of(reader, "shared shared::cta");
    require_one_of(reader, "global");
    take(reader, "L2::64B L2::128B L2::256B");
    bool has_source_size = reader->statement.count == 4;
    const Operand *given = operands(reader, 3 + has_source_size);
    uint64_t bytes = given[2].kind == INTEGER ? given[2].value : 0;
    if (bytes != 16 && (skips_l1 || (bytes != 4 && bytes != 8))) refuse_operands(reader);
    Operand source_size = given[2 + has_source_size];
    if (source_size.type.kind == PREDICATE) {
        source_size = temporary(reader, 4);
        emit_operation(reader, "selp.b32",
                       (Operand[]){source_size, integer(0), given[2], given[3]});
    }
    Instruction *in = emit(reader, run_copy_async);
    in->count = (uint8_t)bytes;
    in->address = address_of(reader, given[0], SHARED, in->count);
    in->source = address_of(reader, given[1], GLOBAL, in->count);
    in->at[0] = source_slot(reader, source_size, 4);
}

static void emit_wait(Reader *reader, Operand pending_groups) {
    if (pending_groups.kind != INTEGER) refuse_operands(reader);
    emit(reader, run_wait_for_copies)->at[0] = source_slot(reader, pending_groups, 4);
}

void decode_copy(Reader *reader) {
    require_one_of(reader, "async");
    require_target(reader, 80);
    if (take(reader, "wait_group")) {
        emit_wait(reader, operands(reader, 1)[0]);
        return;
    }
    int waits = take_one_of(reader, "commit_group wait_all");
    if (waits < 0) {
        decode_copy_itself(reader);
        return;
    }
    operands(reader, 0);
    emit(reader, run_commit_copies);
    if (waits) emit_wait(reader, integer(0));
}

void decode_load_matrices(Reader *reader) {
    require_target(reader, 75);
    require_one_of(reader, "sync");
    require_one_of(reader, "aligned");
    require_one_of(reader, "m8n8");
    require_one_of(reader, "b16");
    const Operand *given = operands(reader, 2);
    Instruction *in = emit(reader, run_load_matrices);
    in->flow = FLOW_ALIGNED;
    in->count = (uint8_t)(1 << require_one_of(reader, "x1 x2 x4"));
    in->mode = take(reader, "trans");
    Space space = take(reader, "shared shared::cta") ? SHARED : GENERIC;
    in->address = address_of(reader, given[1], space, MATRIX_ROW_BYTES);
    const Operand *results = elements(reader, &given[0], in->count);
    for (int i = 0; i < in->count; i++) in->at[i] = result_slot(reader, results[i], 4);
}
