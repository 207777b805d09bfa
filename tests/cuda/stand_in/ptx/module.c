/* The directives outside functions. */
#include <stdlib.h>

#include "tests/cuda/stand_in/machine/heap.h"
#include "tests/cuda/stand_in/ptx/decode.h"

enum { DYNAMIC_ALIGNMENT = 16, MAX_STATIC_SHARED_BYTES = 48 << 10 };

static void read_header(Reader *reader) {
    expect(reader, ".version");
    next_token(reader);
    expect(reader, ".target");
    Token target = expect_name(reader);
    if (strncmp(target.text, "sm_", 3)) refuse(reader, "expected a target such as sm_80");
    reader->module->target = (int)strtol(target.text + 3, NULL, 10);
    expect(reader, ".address_size");
    expect(reader, "64");
}

static void release_variable(void *allocation, size_t size) {
    (void)size;
    heap_free(allocation);
}

static void read_initial_values(Reader *reader, const Symbol *variable, char *data) {
    size_t bytes = variable->type.bytes;
    bool is_list = consume(reader, "{");
    uint32_t count = 0;
    do {
        uint64_t bits = literal_bits(read_number(reader), (int)bytes);
        if (count == variable->count) refuse(reader, "an array has too many initial values");
        memcpy(data + bytes * count++, &bits, bytes);
    } while (is_list && consume(reader, ","));
    if (is_list) expect(reader, "}");
}

static void read_global(Reader *reader, bool is_constant) {
    Token name;
    Symbol *variable = read_variable(reader, &name);
    Allocation *allocation = heap_allocate(variable_bytes(variable), reader->device);
    if (!allocation) refuse(reader, "there is no room for a variable");
    arena_defer(reader->arena, release_variable, allocation, 0);
    allocation->is_constant = is_constant;
    memset(allocation->data, 0, allocation->bytes);
    variable->space = GLOBAL;
    variable->address = allocation->address;
    define(reader, name, variable);
    if (consume(reader, "=")) read_initial_values(reader, variable, allocation->data);
    expect(reader, ";");
}

static void skip_past(Reader *reader, const char *open, const char *close) {
    for (int depth = 1; depth;) {
        if (!reader->token.length) expect(reader, close);
        Token token = next_token(reader);
        depth += token_is(token, open) - token_is(token, close);
    }
}

/* A function is read where it is called, so this only notes where it is. */
static void note_function(Reader *reader) {
    Symbol *function = NEW(reader->scratch, Symbol);
    *function = (Symbol){FUNCTION, .definition = reader->token};
    if (consume(reader, "(")) skip_past(reader, "(", ")");
    Token name = expect_name(reader);
    if (consume(reader, "(")) skip_past(reader, "(", ")");
    consume(reader, ".noreturn");
    if (consume(reader, ";")) return;
    expect(reader, "{");
    skip_past(reader, "{", "}");
    define(reader, name, function);
}

static void read_parameters(Reader *reader) {
    Kernel *kernel = reader->kernel;
    if (!consume(reader, "(") || consume(reader, ")")) return;
    do {
        Token name;
        expect(reader, ".param");
        Symbol *variable = read_variable(reader, &name);
        place_variable(variable, PARAM, &kernel->parameter_bytes);
        define(reader, name, variable);
        VEC_PUSH(reader->arena, &kernel->parameters,
                 (Parameter){(uint32_t)variable->address, variable_bytes(variable)});
    } while (consume(reader, ","));
    expect(reader, ")");
}

static uint32_t read_thread_count(Reader *reader) {
    uint32_t count = 1;
    do count *= read_count(reader);
    while (consume(reader, ","));
    return count;
}

static void read_limits(Reader *reader) {
    for (;;) {
        if (consume(reader, ".maxntid"))
            reader->kernel->max_threads = read_thread_count(reader);
        else if (consume(reader, ".reqntid"))
            reader->kernel->required_threads = read_thread_count(reader);
        else if (consume(reader, ".minnctapersm") || consume(reader, ".maxnreg"))
            read_count(reader);
        else
            return;
    }
}

static Kernel *read_kernel(Reader *reader) {
    Token name = expect_name(reader);
    Kernel *kernel = reader->kernel = NEW(reader->arena, Kernel);
    kernel->name = arena_strndup(reader->arena, name.text, (size_t)name.length);
    kernel->register_bytes = SPECIAL_COUNT * ROW_BYTES;
    kernel->shared_grain = LARGEST_ACCESS;
    reader->constants = map_create(reader->scratch);
    reader->temporaries = 0;
    start_statement(reader);
    open_scope(reader);
    read_parameters(reader);
    read_limits(reader);
    read_body(reader);
    start_statement(reader);
    emit(reader, NULL)->flow = FLOW_EXIT;
    kernel->shared_bytes =
        (kernel->shared_bytes + DYNAMIC_ALIGNMENT - 1) & -(uint32_t)DYNAMIC_ALIGNMENT;
    if (kernel->shared_bytes > MAX_STATIC_SHARED_BYTES)
        refuse(reader, "%u bytes of static shared memory are too many", kernel->shared_bytes);
    reader->scope = reader->module_scope;
    reader->kernel = NULL;
    return kernel;
}

typedef VEC(Token) Places;

static void read_directive(Reader *reader, Places *kernels) {
    if (consume(reader, ".visible") || consume(reader, ".extern") || consume(reader, ".weak"))
        return;
    if (consume(reader, ".entry")) {
        VEC_PUSH(reader->scratch, kernels, reader->token);
        while (reader->token.length && !consume(reader, "{")) next_token(reader);
        skip_past(reader, "{", "}");
    } else if (consume(reader, ".func")) {
        note_function(reader);
    } else if (consume(reader, ".global")) {
        read_global(reader, false);
    } else if (consume(reader, ".const")) {
        read_global(reader, true);
    } else if (token_is(reader->token, ".file") || token_is(reader->token, ".pragma")) {
        skip_line(reader);
    } else if (!token_is(reader->token, ".shared") || !read_declaration(reader)) {
        refuse(reader, "unknown directive '%.*s'", reader->token.length, reader->token.text);
    }
}

/* Kernels come last, since they may call functions that are defined after them. */
static void read_text(Reader *reader) {
    if (setjmp(reader->on_error)) return;
    next_token(reader);
    read_header(reader);
    Places kernels = {0};
    while (reader->token.length) read_directive(reader, &kernels);
    for (int i = 0; i < kernels.count; i++) {
        reader->token = kernels.items[i];
        VEC_PUSH(reader->arena, &reader->module->kernels, read_kernel(reader));
    }
}

Module *read_module(Arena *arena, const char *text, int device) {
    Reader reader = {arena, arena_create(), NEW(arena, Module), device, {text, 0, 1}};
    open_scope(&reader);
    reader.module_scope = reader.scope;
    list_operations(&reader);
    read_text(&reader);
    arena_destroy(reader.scratch);
    return reader.module;
}
