/* The gradients of random programs against finite differences, in the interpreter.
 *
 * usage: random_gradients_test [LAST_SEED] */
#include <stdlib.h>

#include "tests/codegen/random_program.h"
#include "tests/ir/autodiff/differences.h"
#include "tests/ir/random.h"

enum { DEFAULT_SEEDS = 150 };

/* Whole numbers lie on the kinks of floor, max and the like. */
static void add_fractions(Tensor *x, Random *r) {
    for (int64_t i = 0; x->dtype == F64 && i < tensor_count(x); i++)
        tensor_set_float(x, i, tensor_get_float(x, i) + (random_in(r, 1, 999999936) / 999999937.0));
}

/* Returns whether any probe changed an output. */
static bool check_seed(unsigned seed) {
    Arena *arena = arena_create();
    Program *program = random_program_in_f64(arena, seed);
    Program *differentiated = random_program_in_f64(arena, seed);
    append_gradients(differentiated, seed % 2);
    Tensor *inputs = random_inputs(arena, program, seed, 0);
    Random r = {seed};
    for (int i = 0; i < block_argument_count(function_body(program_entry(program))); i++)
        add_fractions(&inputs[i], &r);
    int changed = compare_with_differences(arena_printf(arena, "seed %u", seed), program,
                                           differentiated, inputs, (Probing){1, 1e-7, 1e-5});
    arena_destroy(arena);
    return changed > 0;
}

static void gradients_agree_with_finite_differences(void **state) {
    unsigned last = *(const unsigned *)*state, telling = 0;
    for (unsigned seed = 1; seed <= last; seed++) telling += check_seed(seed);
    assert_in_range(telling, last * 2 / 3, last);
}

int main(int argc, char **argv) {
    unsigned last = argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : DEFAULT_SEEDS;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(gradients_agree_with_finite_differences, &last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
