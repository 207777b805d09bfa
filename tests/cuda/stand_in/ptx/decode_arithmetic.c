/* Instructions that compute lane by lane. Modifiers and 16-bit floats become further instructions
 * around the plain operation. */
#include "tests/cuda/stand_in/ptx/decode.h"

/* In f32, whose 24 bits make the second rounding harmless; `fma` in f64. */
static void emit_half(Reader *reader, const char *stem, Type type, const Operand *given) {
    Type wide = {FLOAT, strcmp(stem, "fma") ? 4 : 8};
    const char *name = arena_printf(reader->scratch, "%s.f%d", stem, 8 * wide.bytes);
    bool is_test = !operand_bytes(find_operation(reader, name), 0);
    operands_for(reader, name);
    Operand widened[MAX_OPERANDS] = {is_test ? given[0] : temporary(reader, wide.bytes)};
    for (int i = 1; i < reader->statement.count; i++) {
        widened[i] = temporary(reader, wide.bytes);
        emit_conversion(reader, (Instruction){.type = wide, .from = type}, widened[i], given[i]);
    }
    emit_operation(reader, name, widened);
    if (!is_test)
        emit_conversion(reader, (Instruction){.type = type, .from = wide}, given[0], widened[0]);
}

static void decode_halves(Reader *reader, bool is_bfloat, bool is_pair) {
    const Statement *statement = &reader->statement;
    take(reader, "rn approx");
    Token name = {statement->words[0], (int)strlen(statement->words[0])};
    bool is_choice = token_is(name, "min") || token_is(name, "max");
    bool is_early =
        is_choice || token_is(name, "fma") || token_is(name, "neg") || token_is(name, "abs");
    require_target(reader, is_bfloat ? (is_early ? 80 : 90) : is_choice ? 80 : 0);
    const char *stem = take_name(reader);
    Type type = {is_bfloat ? BFLOAT : FLOAT, 2};
    if (!is_pair) {
        emit_half(reader, stem, type, statement->operands);
        return;
    }
    Operand halves[2][MAX_OPERANDS];
    for (int half = 0; half < 2; half++) {
        halves[half][0] = temporary(reader, 2);
        for (int i = 1; i < statement->count; i++)
            halves[half][i] = emit_unary(reader, half ? "high 4" : "low 4", statement->operands[i]);
        emit_half(reader, stem, type, halves[half]);
    }
    emit_operation(reader, "join 4",
                   (Operand[]){statement->operands[0], halves[0][0], halves[1][0]});
}

static void decode_float(Reader *reader, bool is_double) {
    int rounding = take_one_of(reader, "rn rz rm rp approx full");
    bool flushes = take(reader, "ftz"), saturates = !is_double && take(reader, "sat");
    const char *name = take_name(reader), *flush = is_double ? "flush f64" : "flush f32";
    Operand *given = operands_for(reader, name);
    const char *flushing = flushes ? arena_printf(reader->scratch, "%s ftz", name) : NULL;
    if (flushing && map_get(reader->operations, flushing)) name = flushing, flushes = false;
    if (flushes)
        for (int i = 1; i < reader->statement.count; i++)
            given[i] = emit_unary(reader, flush, given[i]);
    Instruction *in = emit_operation(reader, name, given);
    if (rounding >= TO_ZERO && rounding <= UP) {
        in->rounding = (uint8_t)rounding;
        in->rounded = in->run;
        in->run = run_rounded;
    }
    Operand in_place[] = {given[0], given[0]};
    if (flushes && given[0].type.kind != PREDICATE) emit_operation(reader, flush, in_place);
    if (saturates) emit_operation(reader, "saturate f32", in_place);
}

/* `add`, `sub` and `mad` that take a carry, as in `addc`, or give one, as in `add.cc`. */
static void decode_with_carry(Reader *reader, bool gives_carry) {
    const char *stem = reader->statement.words[0];
    bool is_sub = !strncmp(stem, "sub", 3), is_mad = !strncmp(stem, "mad", 3);
    if (!is_sub && !is_mad && strncmp(stem, "add", 3)) refuse_instruction(reader);
    const char *half = !is_mad ? NULL : require_one_of(reader, "lo hi") ? "hi" : "lo";
    int type = require_one_of(reader, "u32 u64 s32 s64"), bytes = 4 << type % 2;
    const Operand *given = operands(reader, 3 + is_mad);
    Operand first = is_mad ? temporary(reader, bytes) : given[1];
    if (is_mad)
        emit_operation(
            reader, arena_printf(reader->scratch, "mul.%s.%c%d", half, "us"[type / 2], 8 * bytes),
            (Operand[]){first, given[1], given[2]});
    Instruction *in = emit(reader, run_with_carry);
    in->mode = (uint8_t)((stem[3] ? CARRY_IN : 0) | (gives_carry ? CARRY_OUT : 0) |
                         (is_sub ? SUBTRACT : 0));
    in->is_wide = bytes == 8;
    in->at[0] = result_slot(reader, given[0], bytes);
    in->at[1] = source_slot(reader, first, bytes);
    in->at[2] = source_slot(reader, given[2 + is_mad], bytes);
}

void decode_arithmetic(Reader *reader) {
    const char *stem = reader->statement.words[0];
    const char *last = reader->statement.words[reader->statement.word_count - 1];
    int half = take_one_of(reader, "f16 bf16 f16x2 bf16x2");
    bool gives_carry = take(reader, "cc");
    if (half >= 0 && !gives_carry) {
        decode_halves(reader, half % 2, half / 2);
    } else if (gives_carry || !strcmp(stem, "addc") || !strcmp(stem, "subc") ||
               !strcmp(stem, "madc")) {
        decode_with_carry(reader, gives_carry);
    } else if (!strcmp(last, "f32") || !strcmp(last, "f64")) {
        decode_float(reader, !strcmp(last, "f64"));
    } else {
        const char *name = take_name(reader);
        emit_operation(reader, name, operands_for(reader, name));
    }
}

/* `setp` may also give the opposite, and combine both with a third operand. */
void decode_comparison(Reader *reader) {
    static const char *const joins[] = {"mov.pred", "and.pred", "or.pred", "xor.pred"};
    int join = take_one_of(reader, "and or xor") + 1;
    Operand *given = operands(reader, join ? 4 : 3), result = given[0];
    if (!join && !result.second) {
        decode_arithmetic(reader);
        return;
    }
    Operand other = emit_unary(reader, "mov.pred", join ? given[3] : integer(0));
    given[0] = temporary(reader, 0);
    reader->statement.count = 3;
    decode_arithmetic(reader);
    Operand opposite = emit_unary(reader, "not.pred", given[0]);
    emit_operation(reader, joins[join], (Operand[]){result, given[0], other});
    if (result.second)
        emit_operation(reader, joins[join], (Operand[]){*result.second, opposite, other});
}
