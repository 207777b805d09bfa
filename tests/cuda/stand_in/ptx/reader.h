/* What the parts of the PTX reader share. */
#ifndef PGC_TESTS_CUDA_STAND_IN_PTX_READER_H
#define PGC_TESTS_CUDA_STAND_IN_PTX_READER_H

#include <setjmp.h>
#include <string.h>

#include "ir/support/map.h"
#include "tests/cuda/stand_in/machine/handlers.h"
#include "tests/cuda/stand_in/ptx/module.h"

/* A word, a number, a string or one other character. It is empty at the end of the text. */
typedef struct Token {
    const char *text;
    int length, line;
} Token;

typedef enum SymbolKind { REGISTERS, VARIABLE, SHARED_VARIABLE, FUNCTION } SymbolKind;

typedef struct Symbol {
    SymbolKind kind;
    Type type;
    Space space;
    uint32_t count, alignment; /* of registers, or of an array's elements; 0 if it is open */
    uint64_t address;
    Slot *slots;         /* 0 until a register is used */
    const Kernel *owner; /* the last kernel that gave a shared variable an address */
    Token definition;    /* of a function, after `.func` */
} Symbol;

typedef struct Scope {
    struct Scope *outer;
    Map *symbols;
} Scope;

typedef enum OperandKind { REGISTER, INTEGER, REAL, SINK, VECTOR, MEMORY } OperandKind;

typedef struct Operand {
    OperandKind kind;
    Type type; /* of a register; the width of a real's bits */
    Slot slot;
    uint64_t value;
    const Symbol *variable; /* that an integer is the address of */
    int count;
    struct Operand *items;  /* of a vector; for memory, the base to which `value` is added */
    struct Operand *second; /* after a `|` */
} Operand;

enum { MAX_OPERANDS = 5, MAX_WORDS = 12 };

typedef struct Statement {
    Token opcode;
    const char *words[MAX_WORDS]; /* the parts of the opcode that are not yet understood */
    int word_count, count;
    Operand operands[MAX_OPERANDS];
} Statement;

typedef struct Reader {
    Arena *arena, *scratch;
    Module *module;
    int device;
    Token token;
    Scope *scope, *module_scope;
    Map *operations;
    jmp_buf on_error;

    /* The kernel that is being read. */
    Kernel *kernel;
    Map *constants;
    Instruction blank; /* with the line and the guard of this statement */
    Statement statement;
    Slot temporaries;
    int temporary_count, call_depth;
} Reader;

/* ---- tokens.c ---- */

_Noreturn void refuse(Reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
Token next_token(Reader *reader);
bool token_is(Token token, const char *text);
bool consume(Reader *reader, const char *text);
void expect(Reader *reader, const char *text);
Token expect_name(Reader *reader);
bool is_at_number(const Reader *reader);
Operand read_number(Reader *reader);
uint32_t read_count(Reader *reader);
void skip_line(Reader *reader);

/* ---- symbols.c ---- */

/* Without the dot. Its `bytes` are 0 if it is not the name of a type. */
Type type_named(const char *name, size_t length);
void open_scope(Reader *reader);
void define(Reader *reader, Token name, Symbol *symbol);
Symbol *find_symbol(const Reader *reader, Token name);

/* Reads a declaration's alignment, type, name and size. */
Symbol *read_variable(Reader *reader, Token *name);
uint32_t variable_bytes(const Symbol *variable);

/* Gives a variable the next address of a space that has `used` bytes so far. */
void place_variable(Symbol *variable, Space space, uint32_t *used);

/* Reads a declaration inside a function, if there is one. */
bool read_declaration(Reader *reader);

/* ---- operands.c ---- */

Slot new_slot(Reader *reader, int bytes);
Operand read_operand(Reader *reader);
Operand integer(uint64_t value);

/* A register that lasts to the end of the statement; a predicate if `bytes` is 0. */
Operand temporary(Reader *reader, int bytes);

/* An operand of this width, or a predicate if it is 0. */
Slot source_slot(Reader *reader, Operand operand, int bytes);
Slot result_slot(Reader *reader, Operand operand, int bytes);
uint64_t literal_bits(Operand literal, int bytes);

/* ---- body.c ---- */

/* Reads from `{` to `}`. A `ret` goes to whatever is emitted next. */
void read_body(Reader *reader);

/* Forgets the last statement, and its guard. */
void start_statement(Reader *reader);

/* The result is valid until the next call. */
Instruction *emit(Reader *reader, Handler *run);

#endif
