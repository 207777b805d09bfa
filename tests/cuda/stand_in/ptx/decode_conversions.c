/* `cvt`, and `mov`, which also joins and splits registers. */
#include "tests/cuda/stand_in/ptx/decode.h"

/* A register may be wider than the integer type that it is used as. */
static int register_bytes(Operand operand, Type type) {
    bool may_be_wider = operand.kind == REGISTER && operand.type.bytes > type.bytes;
    return may_be_wider ? operand.type.bytes : type.bytes;
}

void emit_conversion(Reader *reader, Instruction how, Operand result, Operand source) {
    int to = register_bytes(result, how.type), from = register_bytes(source, how.from);
    Instruction *in = emit(reader, run_convert);
    in->type = how.type, in->from = how.from, in->rounding = how.rounding, in->mode = how.mode;
    in->is_wide = to == 8, in->from_wide = from == 8;
    in->at[0] = result_slot(reader, result, to);
    in->at[1] = source_slot(reader, source, from);
}

static bool emit_usual_conversion(Reader *reader) {
    const Statement *statement = &reader->statement;
    const Operation *operation =
        map_find(reader->operations, statement->opcode.text, (size_t)statement->opcode.length);
    if (!operation || operand_count(operation) != statement->count) return false;
    for (int i = 0; i < statement->count; i++)
        if (statement->operands[i].type.bytes != operand_bytes(operation, i)) return false;
    emit_operation(reader, take_name(reader), statement->operands);
    return true;
}

static int first_target_of(const Instruction *how, bool is_pair) {
    Type to = how->type, from = how->from, other = to.kind == BFLOAT ? from : to;
    if (to.kind == TF32) return how->rounding == NEAREST_AWAY ? 80 : 90;
    if (to.kind == BFLOAT || from.kind == BFLOAT)
        return other.kind == FLOAT && other.bytes == 4 ? 80 : 90;
    return is_pair || how->mode & (RELU | FINITE) ? 80 : 0;
}

void decode_conversion(Reader *reader) {
    if (emit_usual_conversion(reader)) return;
    int integral = take_one_of(reader, "rni rzi rmi rpi"),
        pair = take_one_of(reader, "f16x2 bf16x2");
    int rounding = integral >= 0 ? integral : take_one_of(reader, "rn rz rm rp rna");
    Instruction how = {.rounding = rounding < 0 ? NEAREST : (uint8_t)rounding};
    how.mode = (uint8_t)((integral >= 0 ? TO_INTEGRAL : 0) | (take(reader, "sat") ? SATURATE : 0) |
                         (take(reader, "ftz") ? FLUSH : 0) | (take(reader, "relu") ? RELU : 0) |
                         (take(reader, "satfinite") ? FINITE : 0));
    how.type = pair < 0 ? take_type(reader) : (Type){pair ? BFLOAT : FLOAT, 2};
    how.from = take_type(reader);
    if (how.type.kind == BITS || how.from.kind == BITS ||
        (how.type.kind < FLOAT && how.from.kind >= FLOAT && integral < 0))
        refuse_instruction(reader);
    require_target(reader, first_target_of(&how, pair >= 0));
    const Operand *given = operands(reader, pair < 0 ? 2 : 3);
    if (pair < 0) {
        emit_conversion(reader, how, given[0], given[1]);
        return;
    }
    Operand low = temporary(reader, 2), high = temporary(reader, 2);
    emit_conversion(reader, how, high, given[1]);
    emit_conversion(reader, how, low, given[2]);
    emit_operation(reader, "join 4", (Operand[]){given[0], low, high});
}

/* ---- Moves ---- */

static void emit_join(Reader *reader, Operand result, const Operand *parts, int count, int bytes) {
    Operand halves[2];
    for (int i = 0; i < 2; i++) {
        halves[i] = count == 2 ? parts[i] : temporary(reader, bytes / 2);
        if (count > 2) emit_join(reader, halves[i], &parts[i * count / 2], count / 2, bytes / 2);
    }
    emit_operation(reader, bytes == 8 ? "join 8" : "join 4",
                   (Operand[]){result, halves[0], halves[1]});
}

static void emit_split(Reader *reader, const Operand *parts, int count, Operand whole, int bytes) {
    static const char *const names[2][2] = {{"low 4", "high 4"}, {"low 8", "high 8"}};
    for (int i = 0; i < 2; i++) {
        Operand half = count == 2 ? parts[i] : temporary(reader, bytes / 2);
        emit_operation(reader, names[bytes == 8][i], (Operand[]){half, whole});
        if (count > 2) emit_split(reader, &parts[i * count / 2], count / 2, half, bytes / 2);
    }
}

void decode_move(Reader *reader) {
    const Operand *given = operands(reader, 2), *vector = &given[given[0].kind != VECTOR];
    if (vector->kind != VECTOR) {
        emit_operation(reader, take_name(reader), given);
        return;
    }
    int bytes = 4 << require_one_of(reader, "b32 b64");
    if (vector->count != 2 && vector->count != bytes / 2) refuse_operands(reader);
    if (vector == given)
        emit_split(reader, vector->items, vector->count, given[1], bytes);
    else
        emit_join(reader, given[0], vector->items, vector->count, bytes);
}
