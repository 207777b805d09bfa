/* Types, scopes and declarations. */
#include "tests/cuda/stand_in/ptx/reader.h"

Type type_named(const char *name, size_t length) {
    static const struct {
        const char *name;
        Type type;
    } types[] = {
        {"b32", {BITS, 4}},     {"b64", {BITS, 8}},     {"b16", {BITS, 2}},
        {"b8", {BITS, 1}},      {"u32", {UNSIGNED, 4}}, {"u64", {UNSIGNED, 8}},
        {"u16", {UNSIGNED, 2}}, {"u8", {UNSIGNED, 1}},  {"s32", {SIGNED, 4}},
        {"s64", {SIGNED, 8}},   {"s16", {SIGNED, 2}},   {"s8", {SIGNED, 1}},
        {"f32", {FLOAT, 4}},    {"f64", {FLOAT, 8}},    {"f16", {FLOAT, 2}},
        {"bf16", {BFLOAT, 2}},  {"tf32", {TF32, 4}},    {"pred", {PREDICATE, 4}},
    };
    for (int i = 0; i < COUNT_OF(types); i++)
        if (token_is((Token){name, (int)length}, types[i].name)) return types[i].type;
    return (Type){0};
}

static Type read_type(Reader *reader) {
    Token token = next_token(reader);
    Type type =
        *token.text == '.' ? type_named(token.text + 1, (size_t)token.length - 1) : (Type){0};
    if (!type.bytes) refuse(reader, "expected a type, found '%.*s'", token.length, token.text);
    return type;
}

void open_scope(Reader *reader) {
    Scope *scope = NEW(reader->scratch, Scope);
    *scope = (Scope){reader->scope, map_create(reader->scratch)};
    reader->scope = scope;
}

void define(Reader *reader, Token name, Symbol *symbol) {
    *map_slot(reader->scope->symbols, name.text, (size_t)name.length) = symbol;
}

Symbol *find_symbol(const Reader *reader, Token name) {
    for (const Scope *scope = reader->scope; scope; scope = scope->outer) {
        Symbol *symbol = map_find(scope->symbols, name.text, (size_t)name.length);
        if (symbol) return symbol;
    }
    return NULL;
}

static uint32_t read_alignment(Reader *reader) {
    if (!consume(reader, ".align")) return 0;
    uint32_t alignment = read_count(reader);
    if (__builtin_popcount(alignment) != 1) refuse(reader, "an alignment must be a power of two");
    return alignment;
}

Symbol *read_variable(Reader *reader, Token *name) {
    Symbol *variable = NEW(reader->scratch, Symbol);
    *variable = (Symbol){VARIABLE, .count = 1, .alignment = read_alignment(reader)};
    variable->type = read_type(reader);
    if (!variable->alignment) variable->alignment = variable->type.bytes;
    /* A parameter may describe what it points to. */
    if (consume(reader, ".ptr")) {
        consume(reader, ".global");
        read_alignment(reader);
    }
    *name = expect_name(reader);
    if (consume(reader, "[")) {
        variable->count = is_at_number(reader) ? read_count(reader) : 0;
        expect(reader, "]");
    }
    return variable;
}

uint32_t variable_bytes(const Symbol *variable) { return variable->count * variable->type.bytes; }

void place_variable(Symbol *variable, Space space, uint32_t *used) {
    uint32_t start = (*used + variable->alignment - 1) & -variable->alignment;
    variable->space = space;
    variable->address = start + (space == SHARED ? SHARED_START : 0);
    *used = start + variable_bytes(variable);
}

/* `%r<3>` declares %r0 to %r2, and is kept under the name `%r<`. */
static void read_registers(Reader *reader) {
    Type type = read_type(reader);
    do {
        Token name = expect_name(reader);
        Symbol *symbol = NEW(reader->scratch, Symbol);
        *symbol = (Symbol){REGISTERS, type, .count = 1};
        if (consume(reader, "<")) {
            name.text = arena_printf(reader->scratch, "%.*s<", name.length, name.text);
            name.length++;
            symbol->count = read_count(reader);
            expect(reader, ">");
        }
        symbol->slots = NEW_ARRAY(reader->scratch, Slot, symbol->count);
        define(reader, name, symbol);
    } while (consume(reader, ","));
}

bool read_declaration(Reader *reader) {
    Token name;
    if (consume(reader, ".reg")) {
        read_registers(reader);
    } else if (consume(reader, ".local") || consume(reader, ".param")) {
        /* The arguments of calls are kept in local memory too. */
        Symbol *variable = read_variable(reader, &name);
        place_variable(variable, LOCAL, &reader->kernel->local_bytes);
        define(reader, name, variable);
    } else if (consume(reader, ".shared")) {
        Symbol *variable = read_variable(reader, &name);
        variable->kind = SHARED_VARIABLE;
        define(reader, name, variable);
    } else {
        return false;
    }
    expect(reader, ";");
    return true;
}
