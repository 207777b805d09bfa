/* Operands, and the slots that hold them. */
#include <ctype.h>
#include <stdlib.h>

#include "tests/cuda/stand_in/ptx/decode.h"

enum { MAX_TEMPORARIES = 24, MAX_ITEMS = 8 };

Slot new_slot(Reader *reader, int bytes) {
    Slot slot = reader->kernel->register_bytes;
    reader->kernel->register_bytes += bytes == 8 ? 2 * ROW_BYTES : ROW_BYTES;
    return slot;
}

static Type register_type(int bytes) {
    return bytes ? (Type){BITS, (uint8_t)bytes} : (Type){PREDICATE, 4};
}

Operand temporary(Reader *reader, int bytes) {
    if (!reader->temporaries) {
        reader->temporaries = reader->kernel->register_bytes;
        reader->kernel->register_bytes += MAX_TEMPORARIES * 2 * ROW_BYTES;
    }
    if (reader->temporary_count == MAX_TEMPORARIES) refuse_instruction(reader);
    return (Operand){REGISTER, register_type(bytes),
                     reader->temporaries + (Slot)reader->temporary_count++ * 2 * ROW_BYTES};
}

Operand integer(uint64_t value) { return (Operand){INTEGER, .value = value}; }

/* ---- Reading ---- */

static Operand register_of(Reader *reader, Symbol *symbol, size_t index) {
    if (!symbol->slots[index]) symbol->slots[index] = new_slot(reader, symbol->type.bytes);
    return (Operand){REGISTER, symbol->type, symbol->slots[index]};
}

static bool find_numbered_register(Reader *reader, Token name, Operand *found) {
    char key[64];
    int stem = name.length;
    while (stem && isdigit((unsigned char)name.text[stem - 1])) stem--;
    if (stem == name.length || stem >= (int)sizeof key) return false;
    memcpy(key, name.text, (size_t)stem);
    key[stem] = '<';
    Symbol *symbol = find_symbol(reader, (Token){key, stem + 1});
    size_t index = strtoul(name.text + stem, NULL, 10);
    if (!symbol || index >= symbol->count) return false;
    *found = register_of(reader, symbol, index);
    return true;
}

static Operand special_register(Reader *reader, Token name) {
    static const char *const names[SPECIAL_CARRY] = {
        "%tid.x",   "%tid.y",   "%tid.z",    "%ntid.x",   "%ntid.y",   "%ntid.z", "%ctaid.x",
        "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid", "%warpid"};
    for (Slot i = 0; i < SPECIAL_CARRY; i++)
        if (token_is(name, names[i])) return (Operand){REGISTER, {UNSIGNED, 4}, i * ROW_BYTES};
    if (token_is(name, "WARP_SZ")) return integer(LANES);
    refuse(reader, "unknown name '%.*s'", name.length, name.text);
}

static Operand read_named(Reader *reader) {
    Token name = expect_name(reader);
    Operand operand = {SINK};
    if (token_is(name, "_")) return operand;
    Symbol *symbol = find_symbol(reader, name);
    if (!symbol)
        return find_numbered_register(reader, name, &operand) ? operand
                                                              : special_register(reader, name);
    if (symbol->kind == REGISTERS) return register_of(reader, symbol, 0);
    if (symbol->kind == FUNCTION) refuse(reader, "the address of a function is not supported");
    if (symbol->kind == SHARED_VARIABLE && symbol->owner != reader->kernel) {
        symbol->owner = reader->kernel;
        symbol->space = SHARED;
        if (symbol->count) place_variable(symbol, SHARED, &reader->kernel->shared_bytes);
    }
    return (Operand){INTEGER, .value = symbol->address, .variable = symbol};
}

static Operand *keep(Reader *reader, Operand operand) {
    return arena_copy(reader->scratch, &operand, sizeof operand);
}

static Operand read_scalar(Reader *reader) {
    if (is_at_number(reader)) return read_number(reader);
    if (!consume(reader, "!")) return read_named(reader);
    Operand negated = temporary(reader, 0);
    emit_operation(reader, "not.pred", (Operand[]){negated, read_named(reader)});
    return negated;
}

static Operand read_vector(Reader *reader) {
    Operand items[MAX_ITEMS];
    int count = 0;
    do items[count++] = read_scalar(reader);
    while (count < MAX_ITEMS && consume(reader, ","));
    expect(reader, "}");
    return (Operand){VECTOR, .count = count,
                     .items = arena_copy(reader->scratch, items, (size_t)count * sizeof *items)};
}

static uint64_t read_offset(Reader *reader) {
    return consume(reader, "+") || token_is(reader->token, "-") ? read_number(reader).value : 0;
}

Operand read_operand(Reader *reader) {
    if (consume(reader, "{")) return read_vector(reader);
    if (consume(reader, "[")) {
        Operand memory = {MEMORY, .items = keep(reader, read_scalar(reader))};
        memory.value = read_offset(reader);
        expect(reader, "]");
        return memory;
    }
    Operand operand = read_scalar(reader);
    if (operand.variable) operand.value += read_offset(reader);
    if (consume(reader, "|")) operand.second = keep(reader, read_scalar(reader));
    return operand;
}

/* ---- Slots ---- */

uint64_t literal_bits(Operand literal, int bytes) {
    if (!bytes) return literal.value ? ALL_LANES : 0;
    if (literal.kind != REAL || literal.type.bytes == bytes) return literal.value;
    union {
        uint64_t bits;
        float single;
        double wide;
    } from = {literal.value}, to = {0};
    if (bytes == 8)
        to.wide = from.single;
    else
        to.single = (float)from.wide;
    return to.bits;
}

static Slot constant_slot(Reader *reader, Operand literal, int bytes) {
    /* Dynamic shared memory starts after the static, whose size is known only at the end. */
    bool is_dynamic =
        literal.variable && literal.variable->kind == SHARED_VARIABLE && !literal.variable->count;
    uint64_t key[] = {literal_bits(literal, bytes), bytes == 8, is_dynamic};
    void **known = map_slot(reader->constants, key, sizeof key);
    if (!*known) {
        Constant constant = {new_slot(reader, bytes), bytes == 8, is_dynamic, key[0]};
        VEC_PUSH(reader->arena, &reader->kernel->constants, constant);
        *known = arena_copy(reader->scratch, &constant.slot, sizeof constant.slot);
    }
    return *(Slot *)*known;
}

static Slot register_slot(Reader *reader, Operand operand, int bytes) {
    int found = operand.type.kind == PREDICATE ? 0 : operand.type.bytes;
    if (operand.kind != REGISTER || found != bytes) refuse_operands(reader);
    return operand.slot;
}

Slot source_slot(Reader *reader, Operand operand, int bytes) {
    return operand.kind == INTEGER || operand.kind == REAL ? constant_slot(reader, operand, bytes)
                                                           : register_slot(reader, operand, bytes);
}

Slot result_slot(Reader *reader, Operand operand, int bytes) {
    if (operand.kind == SINK) return temporary(reader, bytes).slot;
    if (operand.slot < SPECIAL_COUNT * ROW_BYTES) refuse_operands(reader);
    return register_slot(reader, operand, bytes);
}
