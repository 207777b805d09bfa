/* Instructions that several threads execute together. */
#include "tests/cuda/stand_in/ptx/decode.h"

static Instruction *emit_collective(Reader *reader, Handler *run, Operand members) {
    require_one_of(reader, "sync");
    Instruction *in = emit(reader, run);
    in->flow = FLOW_MEMBERS;
    in->members = source_slot(reader, members, 4);
    return in;
}

static void decode_block_vote(Reader *reader, Instruction *in) {
    static const uint8_t modes[] = {VOTE_ALL, VOTE_ANY, VOTE_COUNT};
    const Operand *given = operands(reader, 3);
    in->run = run_block_vote;
    in->mode = modes[require_one_of(reader, "and or popc")];
    require_one_of(reader, in->mode == VOTE_COUNT ? "u32" : "pred");
    in->at[0] = result_slot(reader, given[0], in->mode == VOTE_COUNT ? 4 : 0);
    in->at[1] = source_slot(reader, given[2], 0);
}

/* Barriers for a part of a block are left out. */
void decode_barrier(Reader *reader) {
    if (take(reader, "warp")) {
        emit_collective(reader, run_warp_barrier, operands(reader, 1)[0]);
        return;
    }
    take(reader, "cta");
    take(reader, "aligned");
    Instruction *in = emit(reader, NULL);
    in->flow = FLOW_BARRIER;
    if (require_one_of(reader, "sync red"))
        decode_block_vote(reader, in);
    else if (operands(reader, 1)->kind != INTEGER)
        refuse_operands(reader);
}

void decode_shuffle(Reader *reader) {
    const Operand *given = operands(reader, 5);
    Instruction *in = emit_collective(reader, run_shuffle, given[4]);
    in->mode = require_one_of(reader, "up down bfly idx");
    require_one_of(reader, "b32");
    in->at[0] = result_slot(reader, given[0], 4);
    in->at[1] = result_slot(reader, given[0].second ? *given[0].second : (Operand){SINK}, 0);
    for (int i = 1; i < 4; i++) in->at[i + 1] = source_slot(reader, given[i], 4);
}

void decode_vote(Reader *reader) {
    const Operand *given = operands(reader, 3);
    Instruction *in = emit_collective(reader, run_vote, given[2]);
    in->mode = require_one_of(reader, "all any uni ballot");
    require_one_of(reader, in->mode == VOTE_BALLOT ? "b32" : "pred");
    in->at[0] = result_slot(reader, given[0], in->mode == VOTE_BALLOT ? 4 : 0);
    in->at[1] = source_slot(reader, given[1], 0);
}

void decode_warp_reduction(Reader *reader) {
    require_target(reader, 80);
    const Operand *given = operands(reader, 3);
    Instruction *in = emit_collective(reader, run_warp_reduction, given[2]);
    in->mode = require_one_of(reader, COMBINATIONS);
    in->type = take_type(reader);
    if (in->mode > COMBINE_XOR || in->type.kind >= FLOAT) refuse_instruction(reader);
    in->at[0] = result_slot(reader, given[0], 4);
    in->at[1] = source_slot(reader, given[1], 4);
}

void decode_active_mask(Reader *reader) {
    require_one_of(reader, "b32");
    emit(reader, run_active_mask)->at[0] = result_slot(reader, operands(reader, 1)[0], 4);
}

static void set_fragment(Reader *reader, Slot *slots, const Operand *fragment, int count) {
    const Operand *registers = elements(reader, fragment, count);
    for (int i = 0; i < count; i++) slots[i] = source_slot(reader, registers[i], 4);
}

/* Only the forms that accumulate in f32. */
void decode_mma(Reader *reader) {
    static const struct {
        const char *form;
        Type type;
        uint8_t depth, since;
    } forms[] = {
        {"mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32", {TF32, 4}, 4, 80},
        {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", {TF32, 4}, 8, 80},
        {"mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32", {BFLOAT, 2}, 8, 80},
        {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", {BFLOAT, 2}, 16, 80},
        {"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", {FLOAT, 2}, 8, 75},
        {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", {FLOAT, 2}, 16, 80},
    };
    int form = 0;
    while (!token_is(reader->statement.opcode, forms[form].form))
        if (++form == COUNT_OF(forms)) refuse_instruction(reader);
    reader->statement.word_count = 1;
    require_target(reader, forms[form].since);
    const Operand *given = operands(reader, 4), *results = elements(reader, &given[0], 4);
    Instruction *in = emit(reader, run_mma);
    in->flow = FLOW_ALIGNED, in->from = forms[form].type, in->count = forms[form].depth;
    int b_registers = 8 * in->count * in->from.bytes / ROW_BYTES;
    for (int i = 0; i < 4; i++) in->at[MMA_D + i] = result_slot(reader, results[i], 4);
    set_fragment(reader, &in->at[MMA_A], &given[1], 2 * b_registers);
    set_fragment(reader, &in->at[MMA_B], &given[2], b_registers);
    set_fragment(reader, &in->at[MMA_C], &given[3], 4);
}
