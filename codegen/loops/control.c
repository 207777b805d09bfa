/* The loop IR's loops and branches, and the symbols that stand for indices. */
#include <math.h>

#include "codegen/loops/loop.h"
#include "ir/core/dim_terms.h"

/* Names count from 0 in each function, so that equal kernels print alike. */
static Dim new_symbol(LoopFunction *f, int lanes, Dim extent) {
    int number = dim_pool_symbol_count(f->dims) - f->first_symbol;
    while (f->symbol_lanes.count <= number) VEC_PUSH(f->arena, &f->symbol_lanes, lanes);
    return dim_new_index(f->dims, arena_printf(f->arena, "$%d", number), extent);
}

static int max(int a, int b) { return a > b ? a : b; }

static int atom_lanes(const LoopFunction *f, const Atom *atom) {
    if (atom->level <= f->first_symbol) return 1;
    if (atom->name) return f->symbol_lanes.items[atom->id - f->first_symbol];
    return max(loop_dim_lanes(f, atom->left), loop_dim_lanes(f, atom->right));
}

int loop_dim_lanes(const LoopFunction *f, Dim d) {
    int lanes = 1;
    for (int i = 0; i < dim_term_count(d); i++)
        for (int j = 0; j < d.sum->terms[i].product->degree; j++)
            lanes = max(lanes, atom_lanes(f, d.sum->terms[i].product->atoms[j]));
    return lanes;
}

int loop_dim_weight(Dim d) {
    int weight = 0;
    for (int i = 0; i < dim_term_count(d); i++) {
        const Product *product = d.sum->terms[i].product;
        for (int j = 0; j < product->degree; j++) {
            const Atom *atom = product->atoms[j];
            if (atom->level == 0) continue;
            weight += atom->name ? 1 : loop_dim_weight(atom->left) + loop_dim_weight(atom->right);
        }
    }
    return weight;
}

static double largest_magnitude(Dim d);

static double atom_magnitude(const Atom *atom) {
    if (atom->kind == ATOM_SIZE) return MAX_OPEN_SIZE;
    if (atom->kind == ATOM_INDEX) return fmax(largest_magnitude(atom->right) - 1, 0);
    double left = largest_magnitude(atom->left);
    if (atom->kind != ATOM_DIV) return fmax(left, largest_magnitude(atom->right));
    return dim_is_constant(atom->right) ? ceil(left / (double)atom->right.constant) : left;
}

static double largest_magnitude(Dim d) {
    double sum = fabs((double)d.constant);
    for (int i = 0; i < dim_term_count(d); i++) {
        Term term = d.sum->terms[i];
        double product = fabs((double)term.coefficient);
        for (int j = 0; j < term.product->degree; j++)
            product *= atom_magnitude(term.product->atoms[j]);
        sum += product;
    }
    return sum;
}

bool loop_dim_fits_i32(Dim d) { return largest_magnitude(d) <= INT32_MAX; }

int loop_dim_divisor(Dim d, int most) {
    uint64_t bits = (uint64_t)d.constant | (uint64_t)most;
    for (int i = 0; i < dim_term_count(d); i++) bits |= (uint64_t)d.sum->terms[i].coefficient;
    return (int)(bits & -bits);
}

Inst *loop_index(LoopFunction *f, Dim value) {
    return loop_append(f, (Inst){INST_INDEX, I64, loop_dim_lanes(f, value), .dim = value}, NULL, 0);
}

Inst *loop_less(LoopFunction *f, Dim x, Dim y) {
    if (dim_proves_lt(x, y)) return loop_int(f, BOOL, true);
    if (dim_proves_le(y, x)) return loop_int(f, BOOL, false);
    /* With the constants on one side, the other is shared by a tile's many comparisons. */
    Inst *left = loop_index(f, dim_plus(x, -x.constant));
    return loop_binary(f, SCALAR_LT, left, loop_index(f, dim_plus(y, -x.constant)));
}

Inst *loop_inside(LoopFunction *f, Dim index, Dim size) {
    Inst *not_negative = loop_not(f, loop_less(f, index, dim_of(0)));
    return loop_and(f, not_negative, loop_less(f, index, size));
}

void loop_bind(LoopFunction *f, Dim symbol, Inst *value) {
    LOOP_APPEND(f, ((Inst){INST_LET, NO_VALUE, .symbol = symbol}), value);
}

Dim loop_name(LoopFunction *f, Inst *value, Dim extent) {
    Dim symbol = new_symbol(f, value->lanes, extent);
    loop_bind(f, symbol, value);
    return symbol;
}

Dim loop_let(LoopFunction *f, Dim value, Dim extent) {
    if (dim_is(extent, 1)) return dim_of(0);
    if (dim_is_constant(value) || (dim_symbol_id(value) >= 0 && dim_proves_lt(value, extent)))
        return value;
    return loop_name(f, loop_index(f, value), extent);
}

Dims loop_let_unflattened(LoopFunction *f, Dim position, Dims shape) {
    Dims index = dims_unflatten(position, shape);
    for (int i = 0; i < index.count; i++) index.at[i] = loop_let(f, index.at[i], shape.at[i]);
    return index;
}

Dim loop_lane(LoopFunction *f, int lanes, Dim active) {
    Dim symbol = new_symbol(f, lanes, active);
    loop_append(f, (Inst){INST_LANE, NO_VALUE, lanes, .symbol = symbol}, NULL, 0);
    return symbol;
}

void loop_bind_sizes(LoopFunction *f, const Program *program, Inst *sizes) {
    for (int i = 0; i < program_size_count(program); i++)
        loop_bind(f, program_size_at(program, i), loop_load_item(f, sizes, I64, i));
}

/* A body that always runs once goes straight into the list around it. */
static void open_body(LoopFunction *f, Inst *owner) {
    InstList *list = owner ? &owner->body : f->open.items[f->open.count - 1];
    VEC_PUSH(f->arena, &f->open, list);
}

Dim loop_begin(LoopFunction *f, Dim first, Dim end, Dim extent) {
    if (!dim_is_valid(first) || !dim_is_valid(end)) f->overflowed = true;
    if (f->overflowed || dim_is(extent, 0) || dim_proves_le(end, first)) return dim_invalid();
    if (dim_is(dim_sub(end, first), 1)) {
        open_body(f, NULL);
        return loop_let(f, first, extent);
    }
    Inst loop = {INST_LOOP, NO_VALUE, .symbol = new_symbol(f, 1, extent), .dim = first, .end = end};
    open_body(f, loop_append(f, loop, NULL, 0));
    return loop.symbol;
}

Dim loop_begin_strided(LoopFunction *f, Dim first, Dim end, Dim step) {
    if (!dim_is_valid(first) || !dim_is_valid(end)) f->overflowed = true;
    if (f->overflowed || dim_proves_le(end, first)) return dim_invalid();
    if (dim_proves_le(end, step))
        return when_begin(f, loop_less(f, first, end)) ? loop_let(f, first, end) : dim_invalid();
    Inst *stride = loop_index(f, step);
    Inst loop = {INST_LOOP, NO_VALUE, .symbol = new_symbol(f, 1, end), .dim = first, .end = end};
    open_body(f, LOOP_APPEND(f, loop, stride));
    return loop.symbol;
}

bool when_begin(LoopFunction *f, Inst *condition) {
    if (condition->kind != INST_CONSTANT)
        open_body(f, LOOP_APPEND(f, ((Inst){INST_WHEN, NO_VALUE}), condition));
    else if (condition->integer)
        open_body(f, NULL);
    return condition->kind != INST_CONSTANT || condition->integer;
}

void while_begin(LoopFunction *f, Inst *variable) {
    open_body(f, LOOP_APPEND(f, ((Inst){INST_WHILE, NO_VALUE}), variable));
}

Dim loop_end(LoopFunction *f) {
    f->open.count--;
    return dim_invalid();
}
