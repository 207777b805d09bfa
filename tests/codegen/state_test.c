/* Entry points, stores and states, in compiled libraries and in the interpreter. */
#include <math.h>
#include <string.h>

#include "tests/codegen/session.h"

/* `step` swaps a and b, keeps its input, returns old values, and fails late if x has a negative
 * element. `init` is not idempotent. */
static const char program_text[] =
    "param trainable @w: f32[2] = [1, 2]\n"
    "param state @a: f32[2] = 0\n"
    "param state @b: f32[2] = [5, 6]\n"
    "param state @last: f32[2] = 0\n"
    "param state @learning_rate: f32[] = 0.5\n"
    "param frozen @unread: i8[3] = [7, 8, 9]\n"
    "param @gain: f32[2] = [10, 100]\n"
    "func @step(%x: f32[2]) {\n"
    "  %move = mul %x, @learning_rate\n"
    "  %w = add @w, %move\n"
    "  store %w {name = \"w\"}\n"
    "  store @a {name = \"b\"}\n"
    "  store @b {name = \"a\"}\n"
    "  store %x {name = \"last\"}\n"
    "  store @learning_rate {name = \"learning_rate\"}\n"
    "  %ok = lt -0.5, %x\n"
    "  %whole = cast %x {to = i32}\n"
    "  %checked = check %whole, %ok {message = \"expected no negative x\"}\n"
    "  %good = cast %checked {to = f32}\n"
    "  %gained = mul %good, @gain\n"
    "  %y = add %gained, @w\n"
    "  return %y, @a\n"
    "}\n"
    "func @init() {\n"
    "  %a = add @a, 100\n"
    "  store %a {name = \"a\"}\n"
    "  return\n"
    "}\n"
    "func @evaluate(%x: f32[n,2]) {\n"
    "  %y = mul %x, @w\n"
    "  return %y\n"
    "}\n"
    "func @\"no state\"(%x: i32[m]) {\n"
    "  %y = neg %x\n"
    "  return %y\n"
    "}\n";

static Session *open_text(Arena *arena, const char *text, Build build) {
    return session_open(arena, compile_or_fail(arena, program_from_text(arena, text), build));
}

static void assert_output_is(const Session *s, int index, const char *expected) {
    Tensor found = session_output(s, index), wanted = tensor_from_text(s->arena, expected);
    assert_tensor_near("output", &found, &wanted, 0);
}

static void take_known_steps(Session *s) {
    assert_state_is(s, "a", "f32[2] [100, 100]");
    assert_int_equal(session_call(s, "step", "f32[2] [2, 4]"), PGC_OK);
    assert_output_is(s, 0, "f32[2] [21, 402]");
    assert_output_is(s, 1, "f32[2] [100, 100]");
    assert_state_is(s, "a", "f32[2] [5, 6]");
    assert_state_is(s, "b", "f32[2] [100, 100]");
    assert_state_is(s, "last", "f32[2] [2, 4]");

    assert_int_equal(s->library->set_learning_rate(s->state, 2, NULL), PGC_OK);
    assert_int_equal(session_call(s, "step", "f32[2] [1, 3]"), PGC_OK);
    assert_output_is(s, 0, "f32[2] [12, 304]");
    assert_state_is(s, "w", "f32[2] [4, 10]");
    assert_int_equal(session_call(s, "evaluate", "f32[2,2] [1, 1, 2, 3]"), PGC_OK);
    assert_output_is(s, 0, "f32[2,2] [4, 10, 8, 30]");

    assert_failure(s, session_call(s, "step", "f32[2] [1, -1]"), PGC_BAD_INPUT, "no negative x");
    assert_state_is(s, "w", "f32[2] [4, 10]");
    assert_state_is(s, "a", "f32[2] [100, 100]");
    assert_state_is(s, "last", "f32[2] [1, 3]");
    assert_state_is(s, "unread", "i8[3] [7, 8, 9]");
}

static void stores_last_only_after_a_call_succeeds(void **state) {
    static const Build builds[] = {
        {.passes = "fusion_group{fuse=false}"},
        {.passes = "default"},
        {.passes = "default", .external_weights = true},
    };
    for (int i = 0; i < COUNT_OF(builds); i++) {
        const Compiled *compiled =
            compile_or_fail(*state, program_from_text(*state, program_text), builds[i]);
        assert_int_equal(compiled->library.info()->external_count,
                         builds[i].external_weights ? 2 : 0);
        take_known_steps(session_open(*state, compiled));
        take_known_steps(session_open(*state, compiled));
    }
}

static void the_interpreter_agrees(void **state) {
    Arena *arena = *state;
    Session *s = open_text(arena, program_text, (Build){0});
    Program *program = program_from_text(arena, program_text);
    InterpreterState *interpreted = interpreter_state_create(arena, program, &(Diag){0});
    assert_non_null(interpreted);
    static const char *const inputs[] = {"f32[2] [2, 4]", "f32[2] [-1, 0]", "f32[2] [3, 1]"};
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        Tensor x = tensor_from_text(arena, inputs[i]), outputs[2];
        bool ok = interpret_with_state(arena, interpreted, program_entry(program), &x, outputs,
                                       &(Diag){0});
        assert_int_equal(ok, i != 1);
        assert_int_equal(session_call(s, "step", inputs[i]) == PGC_OK, ok);
        for (int j = 0; ok && j < COUNT_OF(outputs); j++) {
            Tensor found = session_output(s, j);
            assert_tensor_near("output", &found, &outputs[j], 0);
        }
        for (size_t j = 0; s->library->state_info(j); j++) {
            const char *name = s->library->state_info(j)->tensor.name;
            Tensor found = session_tensor(s, name);
            const Param *param = program_find_param(program, name);
            assert_tensor_near(name, &found, interpreter_state_tensor(interpreted, param), 0);
        }
    }
    Tensor x = tensor_from_text(arena, inputs[0]);
    Tensor initial = tensor_from_text(arena, "f32[2] [100, 100]");
    assert_tensor_near("a", &interpret_or_fail(arena, program_entry(program), &x)[1], &initial, 0);
}

static void describes_its_entry_points_and_state(void **state) {
    Session *s = open_text(*state, program_text, (Build){0});
    const Library *library = s->library;
    assert_string_equal(library->entry_name(0), "step");
    assert_string_equal(library->entry_name(2), "no state");
    assert_null(library->entry_name(3));
    assert_ptr_equal(library->entry_info("step"), library->info());
    assert_null(library->entry_info("init"));
    assert_int_equal(library->state_info(0)->kind, PGC_TRAINABLE);
    assert_int_equal(library->state_info(1)->kind, PGC_STATE);
    assert_int_equal(library->state_info(5)->kind, PGC_FROZEN);
    assert_null(library->state_info(6));

    pgc_tensor x = {PGC_F32, 2, {7, 2}}, y = {0};
    assert_int_equal(library->entry_query(s->model, "evaluate", &x, 1, &y, 1, NULL, NULL), PGC_OK);
    assert_int_equal(y.shape[0], 7);
    assert_int_equal(session_call(s, "step", "f32[2] [1, 1]"), PGC_OK);
    assert_int_equal(session_call(s, "no state", "i32[3] [1, 2, 3]"), PGC_OK);
    assert_output_is(s, 0, "i32[3] [-1, -2, -3]");
    assert_contains(library->profile(s->context, 0)->description, "i32[m]");
    assert_null(library->profile(s->context, 1));
}

static void only_run_makes_a_state_of_its_own(void **state) {
    Session *s = open_text(*state, program_text, (Build){0});
    assert_int_equal(s->library->context_bind(s->context, NULL, NULL), PGC_OK);
    pgc_tensor x = {PGC_F32, 1, {2}, (float[]){2, 4}};
    assert_int_equal(s->library->run(s->context, &x, 1, s->outputs, 2, NULL), PGC_OK);
    assert_int_equal(s->library->run(s->context, &x, 1, s->outputs, 2, NULL), PGC_OK);
    assert_output_is(s, 0, "f32[2] [22, 404]");
    assert_state_is(s, "w", "f32[2] [1, 2]");
    assert_failure(s, s->library->step(s->context, &x, 1, s->outputs, 2, &s->error),
                   PGC_BAD_ARGUMENT, "'step' needs a state");
    assert_int_equal(session_call(s, "no state", "i32[1] [1]"), PGC_OK);
}

static void refuses_misuse(void **state) {
    Session *s = open_text(*state, program_text, (Build){0});
    const Library *library = s->library;
    pgc_error *error = &s->error;
    pgc_tensor w;
    assert_failure(s, library->call(s->context, "init", NULL, 0, NULL, 0, error), PGC_BAD_ARGUMENT,
                   "no entry point 'init'; it has 'step', 'evaluate', 'no state'");
    assert_failure(s, library->state_tensor(s->state, "gain", &w, error), PGC_BAD_ARGUMENT,
                   "no tensor 'gain'");
    assert_int_equal(library->state_tensor(s->state, "w", &w, error), PGC_OK);
    assert_failure(s, library->step(s->context, &w, 1, s->outputs, 2, error), PGC_BAD_ARGUMENT,
                   "input 'x': the data is the state's");

    static const double rates[] = {-1, NAN, INFINITY, 1e300};
    for (int i = 0; i < COUNT_OF(rates); i++)
        assert_failure(s, library->set_learning_rate(s->state, rates[i], error), PGC_BAD_ARGUMENT,
                       "expected a finite learning rate");
    double rate = 0;
    assert_int_equal(library->learning_rate(s->state, &rate, error), PGC_OK);
    assert_true(rate == 0.5);

    pgc_model *model = NULL;
    pgc_state *foreign = NULL;
    assert_int_equal(library->load(NULL, &model, error), PGC_OK);
    assert_int_equal(library->state_create(model, &foreign, error), PGC_OK);
    assert_failure(s, library->context_bind(s->context, foreign, error), PGC_BAD_ARGUMENT,
                   "another model");
    library->state_free(foreign);
    library->free(model);
}

/* The output's size is found, and refused, only after every kernel has run. */
static void an_output_that_does_not_fit_changes_no_state(void **state) {
    Session *s = open_text(*state,
                           "param state @calls: i64[] = 0\n"
                           "func @run(%size: i64[]) {\n"
                           "  %next = add @calls, 1\n"
                           "  store %next {name = \"calls\"}\n"
                           "  bind_size %size {binds = [k]}\n"
                           "  %y = broadcast %size {shape = [k]}\n"
                           "  return %y\n"
                           "}\n",
                           (Build){.passes = "default"});
    int64_t room[2];
    s->outputs[0] = (pgc_tensor){.data = room, .capacity = sizeof room};
    assert_failure(s, session_call(s, "run", "i64[] 3"), PGC_BAD_ARGUMENT, "at least 24 bytes");
    assert_state_is(s, "calls", "i64[] 0");
    assert_int_equal(session_call(s, "run", "i64[] 2"), PGC_OK);
    assert_state_is(s, "calls", "i64[] 1");
    assert_failure(s, s->library->set_learning_rate(s->state, 1, &s->error), PGC_BAD_ARGUMENT,
                   "no learning rate");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(stores_last_only_after_a_call_succeeds),
        ARENA_TEST(the_interpreter_agrees),
        ARENA_TEST(describes_its_entry_points_and_state),
        ARENA_TEST(only_run_makes_a_state_of_its_own),
        ARENA_TEST(refuses_misuse),
        ARENA_TEST(an_output_that_does_not_fit_changes_no_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
