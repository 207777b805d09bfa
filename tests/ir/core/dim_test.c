/* Dims against plain integers. An expression is built twice over: as a Dim, and as the table of its
 * values at every point of a small grid. */
#include "tests/ir/harness.h"
#include "tests/ir/random.h"

/* The symbols are two sizes a and b, an index i below a, and an index j below 4. */
enum { SIDE = 6, SYMBOLS = 4, MOST_POINTS = SIDE * SIDE * SIDE * 4, POOLS = 400, STEPS = 40 };

typedef struct Expression {
    Dim dim;
    int64_t at[MOST_POINTS];
} Expression;

typedef struct Grid {
    Arena *arena;
    Random random;
    int64_t points[MOST_POINTS][SYMBOLS];
    int count;
    VEC(const Expression *) known; /* the symbols first */
} Grid;

static Grid *grid_create(Arena *arena, unsigned seed) {
    static const int64_t sizes[SIDE] = {0, 1, 2, 3, 6, 13};
    Grid *g = NEW(arena, Grid);
    g->arena = arena;
    g->random.state = seed;
    for (int p = 0; p < MOST_POINTS; p++) {
        int64_t point[] = {sizes[p % SIDE], sizes[p / SIDE % SIDE], p / SIDE / SIDE % SIDE,
                           p / SIDE / SIDE / SIDE};
        if (point[2] == SIDE - 1 && point[0] > SIDE) point[2] = point[0] - 1;
        for (int s = 0; s < SYMBOLS; s++) g->points[g->count][s] = point[s];
        g->count += point[2] < point[0];
    }
    DimPool *pool = dim_pool_create(arena);
    Dim symbols[SYMBOLS] = {dim_new_size(pool, "a", 1)};
    symbols[1] = dim_new_size(pool, "b", 1);
    symbols[2] = dim_new_index(pool, "i", symbols[0]);
    symbols[3] = dim_new_index(pool, "j", dim_of(4));
    for (int s = 0; s < SYMBOLS; s++) {
        Expression *symbol = NEW(arena, Expression);
        symbol->dim = symbols[s];
        for (int p = 0; p < g->count; p++) symbol->at[p] = g->points[p][s];
        VEC_PUSH(arena, &g->known, symbol);
    }
    return g;
}

static const Expression *any_known(Grid *g) {
    return g->known.items[random_in(&g->random, 0, g->known.count - 1)];
}

static const Expression *any_operand(Grid *g) {
    static const int numbers[] = {1, 2, 2, 3, 4, 4, 6, 8, 12, -1, -2, -5};
    if (one_in(&g->random, 2)) return any_known(g);
    Expression *number = NEW(g->arena, Expression);
    number->dim = dim_of(PICK(&g->random, numbers));
    for (int p = 0; p < g->count; p++) number->at[p] = number->dim.constant;
    return number;
}

static bool is_within(const Grid *g, const Expression *e, int64_t low, int64_t high) {
    for (int p = 0; p < g->count; p++)
        if (e->at[p] < low || e->at[p] > high) return false;
    return true;
}

static int64_t rounded_down(int64_t x, int64_t y) { return (x - (x % y + y) % y) / y; }

static int64_t apply(char operation, int64_t x, int64_t y) {
    switch (operation) {
    case '+': return x + y;
    case '-': return x - y;
    case '*': return x * y;
    case '<': return x < y ? x : y;
    case '>': return x > y ? x : y;
    case '/': return rounded_down(x, y);
    default: return x - y * rounded_down(x, y);
    }
}

static void add_expression(Grid *g) {
    static const struct {
        char sign;
        Dim (*build)(Dim, Dim);
    } operations[] = {{'+', dim_add}, {'+', dim_add}, {'-', dim_sub}, {'*', dim_mul},
                      {'*', dim_mul}, {'<', dim_min}, {'>', dim_max}, {'/', dim_div},
                      {'/', dim_div}, {'%', dim_mod}};
    int which = random_in(&g->random, 0, COUNT_OF(operations) - 1);
    char sign = operations[which].sign;
    const Expression *x = any_known(g), *y = any_operand(g);
    bool is_divisor =
        dim_is_constant(y->dim) ? y->dim.constant != 0 : is_within(g, y, 1, INT64_MAX);
    if ((sign == '/' || sign == '%') && !is_divisor) return;
    Expression *e = NEW(g->arena, Expression);
    e->dim = operations[which].build(x->dim, y->dim);
    assert_true(dim_is_valid(e->dim));
    for (int p = 0; p < g->count; p++) {
        e->at[p] = apply(sign, x->at[p], y->at[p]);
        if (dim_evaluate(e->dim, g->points[p]) != e->at[p])
            fail_msg("(%s) %c (%s) is not %s", dim_string(g->arena, x->dim), sign,
                     dim_string(g->arena, y->dim), dim_string(g->arena, e->dim));
    }
    if (is_within(g, e, -5000, 5000)) VEC_PUSH(g->arena, &g->known, e);
}

/* The prover must not claim x + gap <= y for the least gap at which that is false. Returns
 * whether it proves the gap before that one. */
static bool check_proof(const Grid *g, const Expression *x, const Expression *y) {
    int64_t least = INT64_MAX;
    for (int p = 0; p < g->count; p++)
        if (y->at[p] - x->at[p] < least) least = y->at[p] - x->at[p];
    if (dim_proves_le(dim_plus(x->dim, least + 1), y->dim))
        fail_msg("wrongly proved: %s <= %s", dim_string(g->arena, dim_plus(x->dim, least + 1)),
                 dim_string(g->arena, y->dim));
    return dim_proves_le(dim_plus(x->dim, least), y->dim);
}

static void check_substitution(const Grid *g, const Expression *e) {
    Dim fixed = dim_substitute(e->dim, g->known.items[1]->dim, dim_of(6));
    assert_false(dim_depends_on(fixed, g->known.items[1]->dim));
    for (int p = 0; p < g->count; p++)
        if (g->points[p][1] == 6) assert_int_equal(dim_evaluate(fixed, g->points[p]), e->at[p]);
}

static void random_expressions_keep_their_values(void **state) {
    (void)state;
    int proofs = 0;
    for (unsigned seed = 0; seed < POOLS; seed++) {
        Grid *g = grid_create(arena_create(), seed);
        for (int i = 0; i < STEPS; i++) add_expression(g);
        for (int i = 0; i < g->known.count; i++) {
            proofs += check_proof(g, g->known.items[i], any_operand(g));
            proofs += check_proof(g, any_operand(g), g->known.items[i]);
            check_substitution(g, g->known.items[i]);
        }
        arena_destroy(g->arena);
    }
    assert_true(proofs > POOLS * STEPS / 4);
}

static void equal_sizes_have_one_form(void **state) {
    DimPool *pool = dim_pool_create(*state);
    Dim h = dim_new_size(pool, "h", 1), w = dim_new_size(pool, "w", 1), two = dim_of(2);
    assert_true(dim_equal(dim_div(dim_div(h, two), two), dim_div(h, dim_of(4))));
    assert_true(dim_equal(dim_ceil_div(dim_ceil_div(h, two), two), dim_ceil_div(h, dim_of(4))));
    assert_true(dim_equal(dim_mul(dim_plus(h, 1), w), dim_add(dim_mul(w, h), w)));
    assert_string_equal(dim_string(*state, dim_mod(h, two)), "h - 2*(h/2)");

    Dims shape = DIMS(h, dim_of(3), w), index = shape;
    for (int i = 0; i < shape.count; i++) index.at[i] = dim_new_index(pool, "i", shape.at[i]);
    assert_true(dims_equal(dims_unflatten(dims_flatten(index, shape), shape), index));
}

static void overflow_is_passed_on(void **state) {
    Dim n = dim_new_size(dim_pool_create(*state), "n", 1);
    Dim invalid = dim_times(dim_times(n, INT64_MAX), 2);
    assert_false(dim_is_valid(invalid));
    assert_false(dim_is_valid(dim_plus(dim_of(INT64_MAX), 1)));
    assert_false(dim_is_valid(dim_div(n, dim_of(0))));
    Dim (*const operations[])(Dim, Dim) = {dim_add, dim_sub, dim_mul, dim_div,
                                           dim_mod, dim_min, dim_max};
    for (int i = 0; i < COUNT_OF(operations); i++) {
        assert_false(dim_is_valid(operations[i](invalid, n)));
        assert_false(dim_is_valid(operations[i](n, invalid)));
    }
    assert_false(dim_proves_le(invalid, n) || dim_proves_le(n, invalid));
    assert_false(dim_proves_le(invalid, dim_of(0)) || dim_proves_le(dim_of(0), invalid));
    assert_true(dim_evaluate(dim_mul(n, dim_mul(n, n)), (int64_t[]){MAX_OPEN_SIZE}) == INT64_MIN);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_expressions_keep_their_values),
        ARENA_TEST(equal_sizes_have_one_form),
        ARENA_TEST(overflow_is_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
