/* Instructions that compute lane by lane. Modifiers and 16-bit floats become further instructions
 * around the plain operation. */
#include "tests/cuda/stand_in/ptx/decode.h"

#define ROUNDINGS "rn rz rm rp rna"

void list_operations(Reader *reader) {
    const Operation *tables[] = {integer_operations, bit_operations, float_operations,
                                 conversion_operations};
    reader->operations = map_create(reader->scratch);
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const Operation *operation = tables[i]; operation->name; operation++)
            map_put(reader->operations, operation->name, (void *)operation);
}

static const Operation *find_operation(Reader *reader, const char *name) {
    const Operation *operation = map_get(reader->operations, name);
    if (!operation) refuse_instruction(reader);
    return operation;
}

static int operand_count(const Operation *operation) { return (int)strlen(operation->bytes); }

static int operand_bytes(const Operation *operation, int index) {
    return operation->bytes[index] == 'p' ? 0 : operation->bytes[index] - '0';
}

Instruction *emit_operation(Reader *reader, const char *name, const Operand *operands) {
    const Operation *operation = find_operation(reader, name);
    require_target(reader, operation->since);
    Instruction *in = emit(reader, operation->run);
    for (int i = 0; operation->bytes[i]; i++)
        in->at[i] =
            (i ? source_slot : result_slot)(reader, operands[i], operand_bytes(operation, i));
    return in;
}

/* Takes all the words that are left, and joins them. */
static const char *take_name(Reader *reader) {
    Statement *statement = &reader->statement;
    char *name = arena_alloc(reader->scratch, (size_t)statement->opcode.length + 1), *end = name;
    for (int i = 0; i < statement->word_count; i++)
        end = stpcpy(i ? stpcpy(end, ".") : end, statement->words[i]);
    statement->word_count = 1;
    return name;
}

/* The operands of the statement, if they suit an operation. */
static Operand *operands_for(Reader *reader, const char *name) {
    return operands(reader, operand_count(find_operation(reader, name)));
}

static Operand emit_unary(Reader *reader, const char *name, Operand source) {
    Operand result = temporary(reader, operand_bytes(find_operation(reader, name), 0));
    emit_operation(reader, name, (Operand[]){result, source});
    return result;
}

/* ---- Conversions ---- */

/* A register may be wider than the integer type that it is used as. */
static int register_bytes(Operand operand, Type type) {
    bool may_be_wider = operand.kind == REGISTER && operand.type.bytes > type.bytes;
    return may_be_wider ? operand.type.bytes : type.bytes;
}

static void emit_conversion(Reader *reader, Instruction how, Operand result, Operand source) {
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
    int rounding = integral >= 0 ? integral : take_one_of(reader, ROUNDINGS);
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

/* ---- Arithmetic ---- */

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

void decode_arithmetic(Reader *reader) {
    const char *last = reader->statement.words[reader->statement.word_count - 1];
    int half = take_one_of(reader, "f16 bf16 f16x2 bf16x2");
    if (half >= 0) {
        decode_halves(reader, half % 2, half / 2);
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
