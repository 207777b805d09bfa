#include "tests/cuda/stand_in/ptx/decode.h"

void list_operations(Reader *reader) {
    const Operation *tables[] = {integer_operations, bit_operations, float_operations,
                                 conversion_operations};
    reader->operations = map_create(reader->scratch);
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const Operation *operation = tables[i]; operation->name; operation++)
            map_put(reader->operations, operation->name, (void *)operation);
}

const Operation *find_operation(Reader *reader, const char *name) {
    const Operation *operation = map_get(reader->operations, name);
    if (!operation) refuse_instruction(reader);
    return operation;
}

int operand_count(const Operation *operation) { return (int)strlen(operation->bytes); }

int operand_bytes(const Operation *operation, int index) {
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

const char *take_name(Reader *reader) {
    Statement *statement = &reader->statement;
    char *name = arena_alloc(reader->scratch, (size_t)statement->opcode.length + 1), *end = name;
    for (int i = 0; i < statement->word_count; i++)
        end = stpcpy(i ? stpcpy(end, ".") : end, statement->words[i]);
    statement->word_count = 1;
    return name;
}

Operand *operands_for(Reader *reader, const char *name) {
    return operands(reader, operand_count(find_operation(reader, name)));
}

Operand emit_unary(Reader *reader, const char *name, Operand source) {
    Operand result = temporary(reader, operand_bytes(find_operation(reader, name), 0));
    emit_operation(reader, name, (Operand[]){result, source});
    return result;
}
