#include "tests/codegen/random_generator.h"

DType usable(const Generator *g, DType dtype) {
    return g->purpose == FOR_DIFFERENCES && dtype_is_float(dtype) ? F64 : dtype;
}

int64_t largest(Dim size) {
    return dim_evaluate(size, (int64_t[]){LARGEST_OPEN_SIZE, LARGEST_OPEN_SIZE});
}

int64_t elements(Dims shape) {
    int64_t count = 1;
    for (int i = 0; i < shape.count; i++) count *= largest(shape.at[i]) ? largest(shape.at[i]) : 1;
    return count;
}

Dim fixed_size(Generator *g, int64_t most) {
    static const int sizes[] = {1,  1,  2,  2,  3,  3,  4,  5,  6,  7,  8,  9,  12, 13,
                                14, 15, 16, 17, 24, 29, 31, 32, 33, 48, 63, 64, 65, 130};
    if (g->empty && one_in(g->r, 8)) return dim_of(0);
    int size = PICK(g->r, sizes);
    while (size > most && size > 1) size = PICK(g->r, sizes);
    return dim_of(size);
}

static Dim open_size(Generator *g) {
    return program_size_at(builder_program(g->b), random_in(g->r, 0, 1));
}

Dim any_size(Generator *g, int64_t most) {
    bool open = g->open && most >= LARGEST_OPEN_SIZE && one_in(g->r, 2);
    return open ? open_size(g) : fixed_size(g, most);
}

Ints permutation(Generator *g, int count) {
    Ints perm = ints_range(0, count);
    for (int i = 1; i < count; i++) {
        int other = random_in(g->r, 0, i);
        perm.at[i] = perm.at[other];
        perm.at[other] = i;
    }
    return perm;
}

Known new_input(Generator *g, DType dtype, Dims shape) {
    Block *body = builder_block(g->b);
    const char *name = arena_printf(g->arena, "x%d", block_argument_count(body));
    return (Known){block_add_argument(body, (Type){dtype, shape}, name), SAMPLE_BOUND};
}

Known new_operand(Generator *g, DType dtype, Dims shape) {
    if (dims_are_constant(shape) && one_in(g->r, 3) == (g->purpose != FOR_RESULTS)) {
        Ints sizes = {shape.count};
        for (int i = 0; i < shape.count; i++) sizes.at[i] = shape.at[i].constant;
        unsigned seed = (unsigned)random_in(g->r, 0, 1 << 20);
        return (Known){ir_constant(g->b, sample_tensor(g->arena, dtype, sizes, seed)),
                       SAMPLE_BOUND};
    }
    Dims plain = shape;
    for (int i = 0; i < shape.count; i++)
        if (!dim_is_constant(shape.at[i]) && dim_symbol_id(shape.at[i]) < 0)
            plain.at[i] = dim_of(1);
    return (Known){ir_broadcast(g->b, new_input(g, dtype, plain).value, shape), SAMPLE_BOUND};
}

Dims alike(Generator *g, Dims shape) {
    for (int i = 0; i < shape.count; i++) {
        if (dim_is_constant(shape.at[i]) || !one_in(g->r, 12)) continue;
        bool swap = dim_symbol_id(shape.at[i]) >= 0 && one_in(g->r, 2);
        shape.at[i] = swap ? open_size(g) : dim_of(largest(shape.at[i]));
    }
    return shape;
}

Known partner(Generator *g, DType dtype, Dims shape) {
    for (int i = 0; i < g->pool.count; i++)
        if (type_equal(value_type(g->pool.items[i].value), (Type){dtype, shape}) && one_in(g->r, 2))
            return g->pool.items[i];
    return new_operand(g, dtype, alike(g, shape));
}

Dims narrowed(Generator *g, Dims shape) {
    if (one_in(g->r, 2)) return shape;
    for (int i = 0; i < shape.count; i++)
        if (one_in(g->r, 2)) shape.at[i] = dim_of(1);
    return dims_slice(shape, one_in(g->r, 2) ? random_in(g->r, 0, shape.count) : 0, shape.count);
}

Known tame(Generator *g, Known x) {
    if (value_dtype(x.value) == BOOL) return (Known){ir_cast(g->b, x.value, usable(g, F32)), 1};
    if (!dtype_is_float(value_dtype(x.value)) || x.bound <= (double)TAME_BOUND) return x;
    Value *clipped = ir_binary_number(g->b, "max", x.value, -TAME_BOUND);
    return (Known){ir_binary_number(g->b, "min", clipped, TAME_BOUND), TAME_BOUND};
}

Known with_rank(Generator *g, Known x, int least) {
    while (value_rank(x.value) < least)
        x.value = ir_align(g->b, x.value, random_in(g->r, 0, 1), value_rank(x.value) + 1);
    return x;
}

int any_axis(Generator *g, const Value *x) { return random_in(g->r, 0, value_rank(x) - 1); }
