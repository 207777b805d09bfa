/* Fused optimizers against unfused ones, bit for bit. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "passes/manager/manager.h"
#include "tests/codegen/session.h"

#define FUSIONS "coalesce_grad_tensor, fuse_adam_op, fuse_sgd_op, fuse_momentum_op"
#define LOWERING                                                                                 \
    "prim_decompose, simplify, constant_folding, cse, dce, hoist_invariants, evaluate_prepare, " \
    "fusion_group, schedule, buffer_shared_inplace, buffer_sharing, runtime_context_cache"

enum { STEPS = 5, WORKSPACE_BYTES = 1 << 20 };

typedef struct Kind {
    const char *op, *attrs, *decay;
    int moments, powers;
} Kind;

static const Kind kinds[] = {
    {"sgd"},
    {"momentum", "mu = 0.9, nesterov = true, rescale = 0.5", "l2", 1},
    {"adam", "beta1 = 0.9, beta2 = 0.99, epsilon = 1e-8", "decay", 2, 2},
};

typedef struct Member {
    const char *shape;
    double rate, decay, power;
} Member;

static const Member members[] = {
    {"", 1, 0, 0.9}, {"10", 0.5, 0.01, 0.81}, {"17", 1, 0.25, 0.5}, {"784,10", 3, 0, 0.9}};

typedef struct Case {
    const char *dtype;
    bool skips; /* the steps whose input is negative */
} Case;

typedef struct Writer {
    Case c;
    Text params, step;
} Writer;

/* Declares a state, and stores the value of the same name. */
static void write_state(Writer *w, const char *kind, const char *name, const char *shape,
                        double start) {
    text_printf(&w->params, "param %s @%s: %s[%s] = %g\n", kind, name, w->c.dtype, shape, start);
    if (w->c.skips)
        text_printf(&w->step, "%%%s.kept = select %%skips, @%s, %%%s\n", name, name, name);
    text_printf(&w->step, "store %%%s%s {name = \"%s\"}\n", name, w->c.skips ? ".kept" : "", name);
}

/* Each element's gradient is its own, and depends on the input, the param and the frozen one. */
static void write_gradient(Writer *w, const char *name, const Member *member) {
    Text *t = &w->step;
    text_printf(t, "%%%s.sum = add @%s, %%shift\n", name, name);
    if (!*member->shape) {
        text_printf(t, "%%%s.grad = sin %%%s.sum\n", name, name);
        return;
    }
    text_printf(t, "%%%s.i = iota {shape = [%s]}\n", name, member->shape);
    text_printf(t, "%%%s.f = cast %%%s.i {to = %s}\n", name, name, w->c.dtype);
    text_printf(t, "%%%s.angle = add %%%s.f, %%%s.sum\n", name, name, name);
    text_printf(t, "%%%s.grad = sin %%%s.angle\n", name, name);
}

static void write_update(Writer *w, const Kind *kind, int index) {
    Arena *arena = w->step.arena;
    const Member *member = &members[index];
    const char *name = arena_printf(arena, "%s%d", kind->op, index);
    int others = kind->moments + kind->powers;
    write_gradient(w, name, member);
    bool clips = kind->moments == 1; /* one optimizer scales all its gradients alike */
    if (clips) text_printf(&w->step, "%%%s.clipped = mul %%%s.grad, %%shift\n", name, name);
    if (member->rate != 1)
        text_printf(&w->step, "%%%s.rate = mul %%rate, %g\n", name, member->rate);
    text_printf(&w->step, "%%%s", name);
    for (int i = 0; i < others; i++) text_printf(&w->step, ", %%%s.%d", name, i);
    text_printf(&w->step, " = %s @%s, %%%s.%s, %%%s", kind->op, name, name,
                clips ? "clipped" : "grad",
                member->rate == 1 ? "rate" : arena_printf(arena, "%s.rate", name));
    for (int i = 0; i < others; i++) text_printf(&w->step, ", @%s.%d", name, i);
    if (kind->attrs)
        text_printf(&w->step, " {%s, %s = %g}", kind->attrs, kind->decay, member->decay);
    text_puts(&w->step, "\n");
    write_state(w, "trainable", name, member->shape, 0.25 * (index + 1));
    for (int i = 0; i < others; i++)
        write_state(w, "state", arena_printf(arena, "%s.%d", name, i),
                    i < kind->moments ? member->shape : "1", i < kind->moments ? 0 : member->power);
}

/* All three optimizers share it. Running `init` twice would show. */
static Program *program_for(Arena *arena, Case c) {
    Writer w = {c, text_create(arena), text_create(arena)};
    text_printf(&w.params, "param frozen @frozen: %s[] = 1.5\n", c.dtype);
    text_printf(&w.params, "param state @learning_rate: %s[1] = 0.125\n", c.dtype);
    text_printf(&w.step, "func @step(%%x: %s[]) {\n%%shift = mul %%x, @frozen\n", c.dtype);
    text_puts(&w.step, "%rate = param {name = \"learning_rate\"}\n%skips = lt %x, 0\n");
    for (int i = 0; i < COUNT_OF(members); i++)
        for (int k = 0; k < COUNT_OF(kinds); k++) write_update(&w, &kinds[k], i);
    text_puts(&w.step,
              "%old = mul @adam1, @sgd1\nreturn %old\n}\n"
              "func @init() {\n%more = add @adam2, 1\nstore %more {name = \"adam2\"}\nreturn\n}\n");
    return program_from_text(arena, arena_printf(arena, "%s%s", w.params.data, w.step.data));
}

static Program *fused_program(Arena *arena, Case c) {
    Program *program = program_for(arena, c);
    run_passes(program, FUSIONS);
    for (int k = 0; k < COUNT_OF(kinds); k++) {
        int count = 0;
        FOR_EACH_OP (op, function_body(program_entry(program))) count += op_is(op, kinds[k].op);
        assert_int_equal(count, 1);
    }
    return program;
}

static const char *input_at(Arena *arena, Case c, int step) {
    return arena_printf(arena, "%s[] %g", c.dtype, step == 2 ? -1 : 0.3 * step);
}

/* ---- Compiled ---- */

static Session *open_session(Arena *arena, Program *program, const char *passes) {
    return session_open(arena, compile_or_fail(arena, program, (Build){.passes = passes}));
}

/* Gives the session a workspace that the test can reach. */
static void *lend_workspace(Session *s) {
    Tensor memory = {U8, INTS(WORKSPACE_BYTES)};
    assert_true(tensor_allocate(s->arena, &memory));
    pgc_context_options options = {sizeof options, .threads = 1, .workspace = memory.data,
                                   .workspace_bytes = WORKSPACE_BYTES};
    s->library->context_free(s->context);
    assert_int_equal(s->library->context_create(s->model, &options, &s->context, NULL), PGC_OK);
    assert_int_equal(s->library->context_bind(s->context, s->state, NULL), PGC_OK);
    return memory.data;
}

static void assert_same(const char *what, Tensor found, Tensor expected) {
    for (int64_t i = 0; i < tensor_count(&expected); i++)
        assert_true(tensor_get_float(&expected, i) < 1e3);
    assert_tensor_near(what, &found, &expected, 0);
}

static void assert_same_state(Session *found, Session *expected) {
    size_t i = 0;
    for (const pgc_state_info *info; (info = expected->library->state_info(i)); i++) {
        const char *name = info->tensor.name;
        assert_same(name, session_tensor(found, name), session_tensor(expected, name));
    }
    assert_int_equal(i, 2 + (COUNT_OF(members) * (1 + 2 + 5)));
    assert_null(found->library->state_info(i));
}

static void step_both(Session *found, Session *expected, const char *input) {
    assert_int_equal(session_call(found, "step", input), PGC_OK);
    assert_int_equal(session_call(expected, "step", input), PGC_OK);
    assert_same("the output", session_output(found, 0), session_output(expected, 0));
    assert_same_state(found, expected);
}

/* `from` gets ahead by a step, and `to` catches up through a checkpoint. */
static void move_checkpoint(Session *from, Session *to, const char *input) {
    const char *path = arena_printf(from->arena, "fused_updates.%d.safetensors", (int)getpid());
    assert_int_equal(session_call(from, "step", input), PGC_OK);
    assert_int_equal(from->library->state_save(from->state, path, NULL), PGC_OK);
    assert_int_equal(to->library->state_load(to->state, path, NULL), PGC_OK);
    assert_int_equal(remove(path), 0);
    step_both(to, from, input);
}

static void compare_compiled(Arena *arena, Case c, const char *lowering) {
    Session *plain = open_session(arena, program_for(arena, c), lowering);
    Session *fused = open_session(arena, fused_program(arena, c), lowering);
    void *workspace = tested_gpu() ? NULL : lend_workspace(fused);
    assert_state_is(fused, "adam2", arena_printf(arena, "%s[17] 1.75", c.dtype));
    for (int step = 0; step < STEPS; step++) {
        if (workspace) memset(workspace, 0xff, WORKSPACE_BYTES); /* NaN in both types */
        step_both(fused, plain, input_at(arena, c, step));
    }
    assert_state_is(fused, "frozen", arena_printf(arena, "%s[] 1.5", c.dtype));
    move_checkpoint(fused, plain, input_at(arena, c, 1));
    move_checkpoint(plain, fused, input_at(arena, c, 3));
}

static void agree_in_f32(void **state) { compare_compiled(*state, (Case){"f32"}, LOWERING); }

static void agree_in_f64_with_skipped_steps(void **state) {
    compare_compiled(*state, (Case){"f64", .skips = true}, LOWERING);
}

static void agree_when_nothing_is_in_place(void **state) {
    compare_compiled(*state, (Case){"f32"}, "prim_decompose, fusion_group");
}

static void double_at_start(PassContext *context, Program *program) {
    Builder *b = pass_builder(context);
    const Param *whole = param_whole(program_find_param(program, "sgd1"));
    builder_insert_before(b, block_last(function_body(program_find_function(program, "init"))));
    ir_store(b, whole, ir_binary_number(b, "mul", ir_param(b, whole), 2));
    pass_changed(context);
}

static void what_a_pass_adds_to_init_runs_once(void **state) {
    Program *program = fused_program(*state, (Case){"f32", .skips = true});
    Pass pass = {.name = "double", .run_on_program = double_at_start};
    Diag diag = {0};
    assert_true(run_step((Step){&pass, NULL}, program, NULL, &diag));
    Session *s = open_session(*state, program, "default");
    for (int i = 0; i < 2; i++) {
        assert_state_is(s, "sgd1", "f32[10] 1");
        assert_state_is(s, "sgd2", "f32[17] 1.5");
        assert_int_equal(session_call(s, "step", "f32[] -1"), PGC_OK); /* which is skipped */
    }
}

/* ---- Interpreted ---- */

static InterpreterState *interpret_steps(Arena *arena, Program *program, Case c) {
    Diag diag = {0};
    run_passes(program, "prim_decompose");
    InterpreterState *state = interpreter_state_create(arena, program, &diag);
    assert_non_null(state);
    for (int step = 0; step < STEPS; step++) {
        Tensor x = tensor_from_text(arena, input_at(arena, c, step)), output;
        assert_true(interpret_with_state(arena, state, program_entry(program), &x, &output, &diag));
    }
    return state;
}

static void compare_interpreted(Arena *arena, Program *changed, Case c) {
    Program *plain = program_for(arena, c);
    const InterpreterState *expected = interpret_steps(arena, plain, c);
    const InterpreterState *found = interpret_steps(arena, changed, c);
    for (int i = 0; i < program_param_count(plain); i++) {
        const Param *param = program_param(plain, i);
        const Param *same = program_find_param(changed, param_name(param));
        assert_same(param_name(param), *interpreter_state_tensor(found, same),
                    *interpreter_state_tensor(expected, param));
    }
}

static void agree_in_the_interpreter(void **state) {
    Case c = {"f32", .skips = true};
    compare_interpreted(*state, fused_program(*state, c), c);
    Program *coalesced = program_for(*state, c);
    run_passes(coalesced, "coalesce_grad_tensor");
    compare_interpreted(*state, coalesced, c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(agree_in_f32),
        ARENA_TEST(agree_in_f64_with_skipped_steps),
        ARENA_TEST(agree_when_nothing_is_in_place),
        ARENA_TEST(what_a_pass_adds_to_init_runs_once),
        ARENA_TEST(agree_in_the_interpreter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
