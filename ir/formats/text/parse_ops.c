/* Functions and their ops. An op that is unknown or ill-typed is reported and gives poison, so
 * that one reading lists them all. */
#include <string.h>

#include "ir/core/shadowing.h"
#include "ir/formats/text/elements.h"
#include "ir/formats/text/parser.h"
#include "ir/support/suggest.h"

typedef struct Scope {
    Map *values;
    const LoadOptions *options; /* NULL in an op's body */
} Scope;

typedef struct Operand {
    Value *value;   /* NULL for a bare number, until its type is known */
    Scanner source; /* stands at the operand */
} Operand;

typedef struct Statement {
    const char *place;
    VEC(const char *) results;
    const OpDef *def;
    VEC(Value *) operands;
    VEC(const char *) output_names;
    Attrs attrs;
    VEC(Type) types;
    Origin origin;
    Block *body;
} Statement;

static void parse_statements(Parser *p, const Scope *scope);

static void define(Parser *p, const Scope *scope, const char *place, const char *name,
                   Value *value) {
    if (map_get(scope->values, name)) scan_error(p->s, place, "%%%s is already defined", name);
    map_put(scope->values, name, value);
    if (!value_is_poison(value)) value_set_name(value, name);
}

/* ---- Operands ---- */

static Value *parse_value(Parser *p, const Scope *scope) {
    const char *place = p->s->at;
    if (scan_sees(p->s, "@")) {
        const char *name = scan_name(p->s, '@', "a param");
        const Param *param = program_find_param(p->program, name);
        if (param) return ir_param(p->b, param);
        scan_error(p->s, place, "expected a param that is declared above, found @%s", name);
        return ir_poison(p->b);
    }
    const char *name = scan_name(p->s, '%', "an operand");
    Value *value = map_get(scope->values, name);
    if (value) return value;
    scan_error(p->s, place, "expected a value that is defined above in this block, found %%%s",
               name);
    return ir_poison(p->b);
}

static bool sees_operand(const Scanner *s) {
    static const char *const starts[] = {"%", "@", "-", "+", ".", "inf", "nan", "true", "false"};
    for (int i = 0; i < COUNT_OF(starts); i++)
        if (scan_sees(s, starts[i])) return true;
    return scan_sees_digit(s);
}

/* A bare number has the element type of the first operand that is not bool, or else bool. */
static Value *make_number(Parser *p, const Operand *operands, int count, Scanner source) {
    const Value *model = NULL;
    for (int i = 0; i < count; i++)
        if (operands[i].value && (!model || value_dtype(model) == BOOL)) model = operands[i].value;
    if (!model)
        scan_error(p->s, source.at, "a bare number needs another operand to give it a type");
    if (p->s->failed || value_is_poison(model)) return ir_poison(p->b);
    uint64_t bits = 0;
    Tensor number = {.dtype = value_dtype(model), .data = &bits};
    element_parse(&source, &number, 0);
    if (source.failed) scan_stop(p->s);
    return ir_constant(p->b, number);
}

static void parse_operands(Parser *p, const Scope *scope, Statement *st) {
    if (p->s->on_new_line || !sees_operand(p->s)) return;
    bool names_outputs = scope->options && strcmp(st->def->name, "return") == 0;
    VEC(Operand) operands = {0};
    do {
        Operand operand = {.source = *p->s};
        if (sees_operand(p->s) && !scan_sees(p->s, "%") && !scan_sees(p->s, "@"))
            scan_literal(p->s, "a number");
        else
            operand.value = parse_value(p, scope);
        VEC_PUSH(p->scratch, &operands, operand);
        bool is_named = names_outputs && scan_accept(p->s, "as");
        VEC_PUSH(p->scratch, &st->output_names,
                 is_named ? scan_string(p->s, "the output's name in double quotes") : NULL);
    } while (scan_accept(p->s, ","));

    for (int i = 0; i < operands.count; i++) {
        const Operand *operand = &operands.items[i];
        VEC_PUSH(p->scratch, &st->operands,
                 operand->value ? operand->value
                                : make_number(p, operands.items, operands.count, operand->source));
    }
}

/* ---- Bodies ---- */

/* An argument's type, if left out, is that of the operand it stands for. */
static void parse_arguments(Parser *p, const Scope *scope, const Statement *st, Block *block) {
    scan_expect(p->s, "(");
    for (int i = 0; scan_list_goes_on(p->s, i, ")"); i++) {
        const char *place = p->s->at, *name = scan_name(p->s, '%', "an argument such as %x");
        if (i >= st->operands.count) {
            scan_error(p->s, place, "expected %d arguments, one for each operand, found more", i);
            return;
        }
        Value *operand = st->operands.items[i];
        Type type = scan_accept(p->s, ":") ? parse_type(p) : value_type(operand);
        define(p, scope, place, name,
               value_is_poison(operand) ? operand : block_add_argument(block, type, name));
    }
}

static Block *parse_body(Parser *p, const Statement *st) {
    Block *outer = builder_block(p->b);
    Scope scope = {map_create(p->scratch)};
    Block *block = block_create(block_function(outer));
    parse_arguments(p, &scope, st, block);
    builder_append_to(p->b, block);
    if (enter_nesting(p)) parse_statements(p, &scope);
    p->nesting--;
    builder_append_to(p->b, outer);
    return block;
}

/* ---- Outputs ---- */

/* The output called `name`, or else the value. */
static Value *find_fetch(Parser *p, const Scope *scope, const Statement *st, const char *name) {
    for (int i = 0; i < st->operands.count; i++) {
        const char *output = st->output_names.items[i];
        if (output && strcmp(output, name) == 0) return st->operands.items[i];
    }
    Value *value = map_get(scope->values, name);
    if (value) return value;
    return ir_error(p->b, "--fetch: expected the name of an output or a value, found '%s'", name);
}

static void apply_fetches(Parser *p, const Scope *scope, Statement *st) {
    Statement written = *st;
    *st = (Statement){.place = written.place, .def = written.def};
    for (int i = 0; i < scope->options->fetches.count; i++) {
        const char *name = scope->options->fetches.items[i];
        VEC_PUSH(p->scratch, &st->operands, find_fetch(p, scope, &written, name));
        VEC_PUSH(p->scratch, &st->output_names, name);
    }
}

static void erase_unused_ops(Block *block) {
    Op *op = op_previous(block_last(block));
    while (op) {
        Op *previous = op_previous(op);
        if (!op_is_used(op)) op_erase(op);
        op = previous;
    }
}

/* ---- Statements ---- */

static void report_unknown_op(Parser *p, const char *place, const char *name) {
    Suggestion nearest = suggestion_for(name);
    const OpSet *ops = program_ops(p->program);
    for (int i = 0; op_set_at(ops, i); i++) suggestion_consider(&nearest, op_set_at(ops, i)->name);
    const char *hint = suggestion_text(p->scratch, &nearest);
    diag_error(builder_diag(p->b), "unsupported op '%s'%s", name,
               *hint ? hint : "; a plugin can define it (--load-pass-plugin)");
    locate_errors(p, place);
    while (!p->s->on_new_line && !scan_at_end(p->s)) scan_skip_group(p->s);
}

/* `def` stays NULL if the op is unknown. */
static Statement parse_statement(Parser *p, const Scope *scope) {
    Statement st = {.place = p->s->at};
    if (scan_sees(p->s, "%")) {
        do VEC_PUSH(p->scratch, &st.results, scan_name(p->s, '%', "a result such as %y"));
        while (scan_accept(p->s, ","));
        scan_expect(p->s, "=");
    }
    const char *place = p->s->at;
    const char *name = scan_word(p->s, st.results.count ? "an op" : "an op, or 'return'");
    st.def = outer_op_set_find(program_ops(p->program), name);
    if (!st.def) {
        if (!p->s->failed) report_unknown_op(p, place, name);
        return st;
    }
    parse_operands(p, scope, &st);
    st.attrs = parse_attrs(p, st.def);
    if (scan_accept(p->s, ":")) {
        do VEC_PUSH(p->scratch, &st.types, parse_type(p));
        while (scan_accept(p->s, ","));
    }
    st.origin = parse_origin(p);
    if (st.def->extra_results == ANY_NUMBER) {
        scan_expect(p->s, "body");
        st.body = parse_body(p, &st);
        if (scan_accept(p->s, "else")) block_set_next(st.body, parse_body(p, &st));
    }
    return st;
}

static bool check_results(Parser *p, const Statement *st, const Op *op) {
    int count = op_result_count(op);
    if (st->results.count != count || (st->types.count && st->types.count != count)) {
        bool in_names = st->results.count != count;
        return diag_error(builder_diag(p->b), "expected %d result %s%s, found %d", count,
                          in_names ? "name" : "type", count == 1 ? "" : "s",
                          in_names ? st->results.count : st->types.count);
    }
    for (int i = 0; i < st->types.count; i++) {
        if (type_equal(st->types.items[i], value_type(op_result(op, i)))) continue;
        return diag_error(builder_diag(p->b), "expected %%%s to be written as %s, found %s",
                          st->results.items[i], ir_type_name(p->b, op_result(op, i)),
                          type_string(p->scratch, st->types.items[i]));
    }
    return true;
}

/* NULL if the op, or anything it needs, is faulty. */
static Op *build(Parser *p, const Statement *st) {
    if (!st->def || p->s->failed) return NULL;
    for (const Block *block = st->body; block; block = block_next(block))
        if (!op_is(block_last(block), "return")) return NULL;
    Values operands = {st->operands.items, st->operands.count};
    builder_set_origin(p->b, st->origin);
    Op *op = ir_create(p->b, st->def->name, operands, st->attrs, st->body);
    builder_set_origin(p->b, (Origin){0});
    return op && check_results(p, st, op) ? op : NULL;
}

/* Returns true if it was the block's `return`. */
static bool parse_op(Parser *p, const Scope *scope) {
    Statement st = parse_statement(p, scope);
    bool is_return = st.def && strcmp(st.def->name, "return") == 0;
    bool is_fetching = is_return && scope->options && scope->options->fetches.count;
    if (is_fetching) apply_fetches(p, scope, &st);
    Op *op = build(p, &st);
    locate_errors(p, st.place);
    for (int i = 0; i < st.results.count; i++)
        define(p, scope, st.place, st.results.items[i], ir_result(p->b, op, i));
    for (int i = 0; op && i < st.output_names.count; i++)
        if (st.output_names.items[i])
            function_set_output_name(block_function(op_parent(op)), i, st.output_names.items[i]);
    if (op && is_fetching) erase_unused_ops(op_parent(op));
    return is_return;
}

static void parse_requirement(Parser *p, const char *place) {
    Dim left = parse_dim(p);
    Relation relation = scan_accept(p->s, "==") ? RELATION_EQUAL : RELATION_AT_LEAST;
    if (relation == RELATION_AT_LEAST && !scan_accept(p->s, ">="))
        scan_expected(p->s, "'==' or '>='");
    Dim right = parse_dim(p);
    const char *reason = "the program has a requirement";
    if (scan_accept(p->s, ",")) reason = scan_string(p->s, "a reason in double quotes");
    builder_set_origin(p->b, parse_origin(p));
    if (!p->s->failed) ir_require(p->b, left, relation, right, "%s", reason);
    builder_set_origin(p->b, (Origin){0});
    locate_errors(p, place);
}

static void parse_statements(Parser *p, const Scope *scope) {
    scan_expect(p->s, "{");
    bool has_returned = false;
    while (!has_returned && !p->s->failed) {
        const char *place = p->s->at;
        if (scan_accept(p->s, "require"))
            parse_requirement(p, place);
        else
            has_returned = parse_op(p, scope);
    }
    scan_expect(p->s, "}");
}

void parse_function(Parser *p, Function *function, const LoadOptions *options) {
    Scope scope = {map_create(p->scratch), options};
    p->sizes = map_create(p->scratch);
    builder_append_to(p->b, function_body(function));
    parse_inputs(p, options, scope.values);
    parse_statements(p, &scope);
}
