/* The body of a function: scopes, labels, branches and calls. A call is replaced by the callee. */
#include "tests/cuda/stand_in/ptx/decode.h"

enum { MAX_CALL_DEPTH = 16 };

typedef struct Branch {
    int at;
    Token label; /* empty for the end of the body */
} Branch;

typedef struct Body {
    Map *labels, *target_lists;
    VEC(Branch) branches;
} Body;

typedef VEC(Symbol *) Arguments;
typedef VEC(Token) Targets;

void start_statement(Reader *reader) {
    reader->temporary_count = 0;
    reader->blank = (Instruction){.line = reader->token.line};
    reader->blank.guard = source_slot(reader, integer(true), 0);
}

Instruction *emit(Reader *reader, Handler *run) {
    VEC_PUSH(reader->arena, &reader->kernel->code, reader->blank);
    Instruction *in = &reader->kernel->code.items[reader->kernel->code.count - 1];
    in->run = run;
    return in;
}

static int emit_branch(Reader *reader) {
    emit(reader, NULL)->flow = FLOW_BRANCH;
    return reader->kernel->code.count - 1;
}

/* Takes the lanes that the guard excludes past what is emitted until end_guard. */
static int begin_guard(Reader *reader) {
    reader->blank.guard_flip ^= ALL_LANES;
    int skip = emit_branch(reader);
    reader->blank.guard_flip ^= ALL_LANES;
    return skip;
}

static void end_guard(Reader *reader, int skip) {
    reader->kernel->code.items[skip].target = reader->kernel->code.count;
}

/* ---- Labels ---- */

static void read_label(Reader *reader, Body *body, Token name) {
    bool is_list = consume(reader, ".branchtargets");
    void **label =
        map_slot(is_list ? body->target_lists : body->labels, name.text, (size_t)name.length);
    if (*label) refuse(reader, "the label '%.*s' is defined twice", name.length, name.text);
    if (!is_list) {
        *label = arena_copy(reader->scratch, &reader->kernel->code.count, sizeof(int));
        return;
    }
    Targets *targets = *label = NEW(reader->scratch, Targets);
    do VEC_PUSH(reader->scratch, targets, expect_name(reader));
    while (consume(reader, ","));
    expect(reader, ";");
}

/* `brx.idx` becomes a comparison and a branch for each target, and a trap for any other index. */
static void read_indexed_branch(Reader *reader, Body *body) {
    Operand index = read_operand(reader), is_chosen = temporary(reader, 0);
    expect(reader, ",");
    Token name = expect_name(reader);
    const Targets *targets = map_find(body->target_lists, name.text, (size_t)name.length);
    if (!targets) refuse(reader, "unknown list of targets '%.*s'", name.length, name.text);
    int skip = begin_guard(reader);
    for (int i = 0; i < targets->count; i++) {
        emit_operation(reader, "setp.eq.u32", (Operand[]){is_chosen, index, integer((uint64_t)i)});
        int at = emit_branch(reader);
        reader->kernel->code.items[at].guard = is_chosen.slot;
        reader->kernel->code.items[at].guard_flip = 0;
        VEC_PUSH(reader->scratch, &body->branches, (Branch){at, targets->items[i]});
    }
    emit(reader, run_trap);
    end_guard(reader, skip);
}

/* ---- Calls ---- */

static void read_arguments(Reader *reader, Arguments *arguments) {
    if (consume(reader, ")")) return;
    do {
        Symbol *argument = find_symbol(reader, expect_name(reader));
        if (!argument || argument->space != LOCAL) refuse(reader, "an argument is not a .param");
        VEC_PUSH(reader->scratch, arguments, argument);
    } while (consume(reader, ","));
    expect(reader, ")");
}

/* Makes the next list of parameters, if there is one, other names for the next arguments. */
static void bind_parameters(Reader *reader, const Arguments *arguments, int *bound) {
    if (!consume(reader, "(") || consume(reader, ")")) return;
    do {
        Token name;
        expect(reader, ".param");
        uint32_t bytes = variable_bytes(read_variable(reader, &name));
        if (*bound == arguments->count || variable_bytes(arguments->items[*bound]) != bytes)
            refuse(reader, "no argument fits '%.*s'", name.length, name.text);
        define(reader, name, arguments->items[(*bound)++]);
    } while (consume(reader, ","));
    expect(reader, ")");
}

static void read_callee(Reader *reader, const Symbol *function, const Arguments *arguments) {
    if (reader->call_depth++ == MAX_CALL_DEPTH) refuse(reader, "recursion is not supported");
    Token resume = reader->token;
    Scope *caller = reader->scope;
    reader->token = function->definition;
    reader->scope = reader->module_scope;
    open_scope(reader);
    int bound = 0;
    bind_parameters(reader, arguments, &bound);
    expect_name(reader);
    bind_parameters(reader, arguments, &bound);
    if (bound != arguments->count) refuse(reader, "a call has too many arguments");
    consume(reader, ".noreturn");
    read_body(reader);
    reader->scope = caller;
    reader->token = resume;
    reader->call_depth--;
}

static void read_call(Reader *reader) {
    Arguments arguments = {0};
    if (consume(reader, "(")) {
        read_arguments(reader, &arguments);
        expect(reader, ",");
    }
    Token name = expect_name(reader);
    const Symbol *function = find_symbol(reader, name);
    if (!function || function->kind != FUNCTION)
        refuse(reader, "the function '%.*s' is not defined", name.length, name.text);
    if (consume(reader, ",")) {
        expect(reader, "(");
        read_arguments(reader, &arguments);
    }
    int skip = begin_guard(reader);
    read_callee(reader, function, &arguments);
    end_guard(reader, skip);
}

/* ---- Statements ---- */

static void read_guard(Reader *reader) {
    if (!consume(reader, "@")) return;
    reader->blank.guard_flip = consume(reader, "!") ? ALL_LANES : 0;
    reader->statement.opcode = (Token){"@", 1};
    reader->blank.guard = source_slot(reader, read_operand(reader), 0);
}

static void read_statement(Reader *reader, Body *body) {
    read_guard(reader);
    Token word = expect_name(reader);
    if (consume(reader, ":")) {
        read_label(reader, body, word);
        return;
    }
    if (token_is(word, "bra") || token_is(word, "bra.uni")) {
        Token label = expect_name(reader);
        VEC_PUSH(reader->scratch, &body->branches, (Branch){emit_branch(reader), label});
    } else if (token_is(word, "brx.idx") || token_is(word, "brx.idx.uni")) {
        reader->statement.opcode = word;
        read_indexed_branch(reader, body);
    } else if (token_is(word, "exit") || (token_is(word, "ret") && !reader->call_depth)) {
        emit(reader, NULL)->flow = FLOW_EXIT;
    } else if (token_is(word, "ret")) {
        VEC_PUSH(reader->scratch, &body->branches, (Branch){emit_branch(reader)});
    } else if (token_is(word, "call") || token_is(word, "call.uni")) {
        read_call(reader);
    } else {
        read_instruction(reader, word);
    }
    expect(reader, ";");
}

static void read_scope(Reader *reader, Body *body) {
    expect(reader, "{");
    open_scope(reader);
    while (!consume(reader, "}")) {
        start_statement(reader);
        if (token_is(reader->token, "{"))
            read_scope(reader, body);
        else if (token_is(reader->token, ".loc") || token_is(reader->token, ".pragma"))
            skip_line(reader);
        else if (!read_declaration(reader))
            read_statement(reader, body);
    }
    reader->scope = reader->scope->outer;
}

void read_body(Reader *reader) {
    Body body = {map_create(reader->scratch), map_create(reader->scratch)};
    read_scope(reader, &body);
    for (int i = 0; i < body.branches.count; i++) {
        Token label = body.branches.items[i].label;
        Instruction *branch = &reader->kernel->code.items[body.branches.items[i].at];
        const int *target = label.length ? map_find(body.labels, label.text, (size_t)label.length)
                                         : &reader->kernel->code.count;
        reader->blank.line = branch->line;
        if (!target) refuse(reader, "unknown label '%.*s'", label.length, label.text);
        branch->target = *target;
    }
}
