#include "tests/cuda/stand_in/ptx/decode.h"

void refuse_instruction(Reader *reader) {
    Token opcode = reader->statement.opcode;
    refuse(reader, "unknown instruction '%.*s'", opcode.length, opcode.text);
}

void refuse_operands(Reader *reader) {
    Token opcode = reader->statement.opcode;
    refuse(reader, "the operands do not fit '%.*s'", opcode.length, opcode.text);
}

void require_target(Reader *reader, int since) {
    Token opcode = reader->statement.opcode;
    if (reader->module->target < since)
        refuse(reader, "'%.*s' needs sm_%d, but the target is sm_%d", opcode.length, opcode.text,
               since, reader->module->target);
}

static void remove_word(Statement *statement, int index) {
    statement->word_count--;
    for (int i = index; i < statement->word_count; i++)
        statement->words[i] = statement->words[i + 1];
}

int take_one_of(Reader *reader, const char *words) {
    Statement *statement = &reader->statement;
    for (int place = 0; *words; place++) {
        Token word = {words, (int)(strchrnul(words, ' ') - words)};
        for (int i = 1; i < statement->word_count; i++) {
            if (!token_is(word, statement->words[i])) continue;
            remove_word(statement, i);
            return place;
        }
        words += word.length + (words[word.length] == ' ');
    }
    return -1;
}

bool take(Reader *reader, const char *word) { return take_one_of(reader, word) >= 0; }

uint8_t require_one_of(Reader *reader, const char *words) {
    int place = take_one_of(reader, words);
    if (place < 0) refuse_instruction(reader);
    return (uint8_t)place;
}

Type take_type(Reader *reader) {
    Statement *statement = &reader->statement;
    for (int i = 1; i < statement->word_count; i++) {
        Type type = type_named(statement->words[i], strlen(statement->words[i]));
        if (!type.bytes || type.kind == PREDICATE) continue;
        remove_word(statement, i);
        return type;
    }
    refuse_instruction(reader);
}

Operand *operands(Reader *reader, int count) {
    if (reader->statement.count != count) refuse_operands(reader);
    return reader->statement.operands;
}

const Operand *elements(Reader *reader, const Operand *operand, int count) {
    bool is_vector = operand->kind == VECTOR;
    if (count != (is_vector ? operand->count : 1)) refuse_operands(reader);
    return is_vector ? operand->items : operand;
}

static void decode_trap(Reader *reader) {
    operands(reader, 0);
    emit(reader, run_trap);
}

static Decoder *decoder_for(const char *name) {
    static const struct {
        const char *name;
        Decoder *decode;
    } decoders[] = {
        {"mov", decode_move},
        {"setp", decode_comparison},
        {"cvt", decode_conversion},
        {"ld", decode_load},
        {"ldu", decode_load},
        {"st", decode_store},
        {"atom", decode_atomic},
        {"red", decode_reduction},
        {"cvta", decode_address_conversion},
        {"cp", decode_copy},
        {"ldmatrix", decode_load_matrices},
        {"membar", decode_fence},
        {"fence", decode_fence},
        {"bar", decode_barrier},
        {"barrier", decode_barrier},
        {"shfl", decode_shuffle},
        {"vote", decode_vote},
        {"redux", decode_warp_reduction},
        {"activemask", decode_active_mask},
        {"mma", decode_mma},
        {"trap", decode_trap},
    };
    for (int i = 0; i < COUNT_OF(decoders); i++)
        if (*name == *decoders[i].name && !strcmp(name, decoders[i].name))
            return decoders[i].decode;
    return decode_arithmetic;
}

void read_instruction(Reader *reader, Token opcode) {
    Statement *statement = &reader->statement;
    statement->opcode = opcode;
    statement->word_count = statement->count = 0;
    char *rest = arena_strndup(reader->scratch, opcode.text, (size_t)opcode.length);
    while (rest) {
        if (statement->word_count == MAX_WORDS) refuse_instruction(reader);
        statement->words[statement->word_count++] = strsep(&rest, ".");
    }
    if (!token_is(reader->token, ";")) do {
            if (statement->count == MAX_OPERANDS) refuse_instruction(reader);
            statement->operands[statement->count++] = read_operand(reader);
        } while (consume(reader, ","));
    decoder_for(statement->words[0])(reader);
    if (statement->word_count > 1) refuse_instruction(reader);
}
