/* Walks over a Dim: substitution, evaluation and printing. */
#include <inttypes.h>

#include "ir/core/dim_terms.h"

static const Atom *symbol_atom(Dim symbol) { return symbol.sum->terms[0].product->atoms[0]; }

static bool mentions(Dim d, const Atom *symbol) {
    for (int i = 0; i < dim_term_count(d); i++) {
        const Product *product = d.sum->terms[i].product;
        for (int j = 0; j < product->degree; j++) {
            const Atom *atom = product->atoms[j];
            if (atom == symbol) return true;
            if (!atom->name && (mentions(atom->left, symbol) || mentions(atom->right, symbol)))
                return true;
        }
    }
    return false;
}

bool dim_depends_on(Dim d, Dim symbol) { return mentions(d, symbol_atom(symbol)); }

/* What each symbol turns into: `symbol` becomes `value`; or else all become their entry in
 * `values`; or else their `meaning`; or else their typical value. */
typedef struct Binding {
    const Atom *symbol;
    Dim value;
    const int64_t *values;
    Dim (*meaning)(const void *context, Dim symbol);
    const void *context;
} Binding;

static Dim bind(Dim d, const Binding *binding);

static Dim bind_atom(DimPool *pool, const Atom *atom, const Binding *binding) {
    if (atom->name && binding->symbol)
        return atom == binding->symbol ? binding->value : dim_from_atom(pool, atom);
    if (atom->name && binding->meaning)
        return binding->meaning(binding->context, dim_from_atom(pool, atom));
    if (atom->name) return dim_of(binding->values ? binding->values[atom->id] : atom->typical);
    Dim left = bind(atom->left, binding), right = bind(atom->right, binding);
    if (atom->kind == ATOM_DIV) return dim_div(left, dim_is(right, 0) ? dim_of(1) : right);
    return atom->kind == ATOM_MIN ? dim_min(left, right) : dim_max(left, right);
}

static Dim bind(Dim d, const Binding *binding) {
    if (binding->symbol && !mentions(d, binding->symbol)) return d;
    Dim total = dim_of(d.constant);
    for (int i = 0; i < dim_term_count(d); i++) {
        Term term = d.sum->terms[i];
        Dim product = dim_of(term.coefficient);
        for (int j = 0; j < term.product->degree; j++)
            product = dim_mul(product, bind_atom(d.sum->pool, term.product->atoms[j], binding));
        total = dim_add(total, product);
    }
    return total;
}

Dim dim_substitute(Dim d, Dim symbol, Dim value) {
    return bind(d, &(Binding){.symbol = symbol_atom(symbol), .value = value});
}

Dim dim_translate(Dim d, Dim (*meaning)(const void *context, Dim symbol), const void *context) {
    return bind(d, &(Binding){.meaning = meaning, .context = context});
}

int64_t dim_evaluate(Dim d, const int64_t *values) {
    return bind(d, &(Binding){.values = values}).constant;
}

int64_t dim_typical(Dim d) { return bind(d, &(Binding){0}).constant; }

static void print_operand(Text *text, Dim d) {
    bool bare = dim_is_constant(d) ? d.constant >= 0 : dim_symbol_id(d) >= 0;
    if (!bare) text_puts(text, "(");
    dim_print(text, d);
    if (!bare) text_puts(text, ")");
}

static void print_atom(Text *text, const Atom *atom, bool alone) {
    if (atom->name) {
        text_puts(text, atom->name);
    } else if (atom->kind == ATOM_DIV) {
        if (!alone) text_puts(text, "(");
        print_operand(text, atom->left);
        text_puts(text, "/");
        print_operand(text, atom->right);
        if (!alone) text_puts(text, ")");
    } else {
        text_puts(text, atom->kind == ATOM_MIN ? "min(" : "max(");
        dim_print(text, atom->left);
        text_puts(text, ", ");
        dim_print(text, atom->right);
        text_puts(text, ")");
    }
}

static void print_term(Text *text, Term term, bool first) {
    bool negative = term.coefficient < 0;
    int64_t size = negative ? -term.coefficient : term.coefficient;
    if (!first)
        text_puts(text, negative ? " - " : " + ");
    else if (negative)
        text_puts(text, "-");
    if (size != 1) text_printf(text, "%" PRId64 "*", size);
    bool alone = size == 1 && term.product->degree == 1 && !(first && negative);
    for (int i = 0; i < term.product->degree; i++) {
        if (i) text_puts(text, "*");
        print_atom(text, term.product->atoms[i], alone);
    }
}

void dim_print(Text *text, Dim d) {
    for (int i = 0; i < dim_term_count(d); i++) print_term(text, d.sum->terms[i], i == 0);
    if (!dim_is_valid(d))
        text_puts(text, "?");
    else if (!d.sum)
        text_printf(text, "%" PRId64, d.constant);
    else if (d.constant > 0)
        text_printf(text, " + %" PRId64, d.constant);
    else if (d.constant < 0)
        text_printf(text, " - %" PRId64, -d.constant);
}

const char *dim_string(Arena *arena, Dim d) {
    Text text = text_create(arena);
    dim_print(&text, d);
    return text.data;
}
