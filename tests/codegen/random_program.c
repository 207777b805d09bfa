#include "tests/codegen/random_program.h"

#include "tests/codegen/random_generator.h"

/* ---- Gradients stay exact too: after each step comes an op that tames them. ---- */

static void pass_on(Builder *b, const Op *op, Value **results) {
    (void)b;
    results[0] = op_operand(op, 0);
}

static void clip_gradient(Builder *b, const Op *op, const Gradients *g) {
    (void)op;
    g->dx[0] =
        ir_binary_number(b, "min", ir_binary_number(b, "max", g->dy[0], -TAME_BOUND), TAME_BOUND);
}

static const OpDef tamer = {"tamer", .operands = 1, .decompose = pass_on, .grad = clip_gradient};

static void remove_tamers(const Function *function) {
    FOR_EACH_OP (op, function_body(function)) {
        if (!op_is(op, tamer.name)) continue;
        value_replace(op_result(op, 0), op_operand(op, 0));
        op_erase(op);
    }
}

/* ---- Programs ---- */

static void add_first_input(Generator *g) {
    Dims shape = {0};
    for (int rank = one_in(g->r, 2) ? 4 : random_in(g->r, 0, 5); shape.count < rank;)
        shape = dims_join(shape, DIMS(any_size(g, MOST_ELEMENTS / 2 / elements(shape))));
    shape = dims_permute(shape, permutation(g, shape.count));
    int last = g->purpose == FOR_RESULTS ? DTYPE_COUNT - 1 : BF16;
    DType dtype = usable(g, one_in(g->r, 2) ? F32 : (DType)random_in(g->r, 0, last));
    VEC_PUSH(g->arena, &g->pool, new_input(g, dtype, shape));
}

/* An input that gives both sizes, whether or not another has them. */
static void add_open_sizes(Generator *g) {
    Dim n = program_size(builder_program(g->b), "n", random_in(g->r, 0, 3));
    new_input(g, U8, DIMS(n, program_size(builder_program(g->b), "m", random_in(g->r, 0, 3))));
}

static void add_step(Generator *g) {
    int last = g->pool.count - 1;
    Known x = g->pool.items[one_in(g->r, 4) ? random_in(g->r, 0, last) : last];
    if (elements(value_shape(x.value)) > MOST_ELEMENTS) x = g->pool.items[0];
    Known result = add_any(g, x);
    if (g->purpose == FOR_GRADIENTS) result.value = ir_unary(g->b, tamer.name, result.value);
    if (value_is_poison(result.value)) fail_msg("%s", builder_diag(g->b)->text);
    VEC_PUSH(g->arena, &g->pool, result);
}

static Program *generate(Arena *arena, unsigned seed, Purpose purpose) {
    Program *program = program_create(arena);
    OpSet *ops = op_set_create(arena, NEW(arena, Diag));
    op_set_add(ops, &tamer);
    program_use_ops(program, ops);
    Generator g = {purpose, &(Random){seed}, arena, builder_create(program, NEW(arena, Diag))};
    builder_append_to(g.b, function_body(program_add_function(program, "run")));
    g.open = one_in(g.r, 3);
    g.empty = one_in(g.r, 8);
    if (g.open) add_open_sizes(&g);
    add_first_input(&g);
    for (int steps = random_in(g.r, 2, MOST_STEPS); steps > 0; steps--) add_step(&g);

    if (one_in(g.r, 4)) add_unary(&g, g.pool.items[0]); /* dead code */

    Value **outputs = NEW_ARRAY(arena, Value *, g.pool.count);
    int count = 0;
    for (int i = 0; i < g.pool.count; i++)
        if (!value_first_use(g.pool.items[i].value) || i == g.pool.count - 1 || one_in(g.r, 6))
            outputs[count++] = g.pool.items[i].value;
    ir_return(g.b, (Values){outputs, count});
    if (!program_verify(program, builder_diag(g.b))) fail_msg("%s", builder_diag(g.b)->text);
    return program;
}

Program *random_program(Arena *arena, unsigned seed) { return generate(arena, seed, FOR_RESULTS); }

Program *random_program_with_gradients(Arena *arena, unsigned seed) {
    Program *program = generate(arena, seed, FOR_GRADIENTS);
    append_gradients(program, one_in(&(Random){seed}, 2));
    remove_tamers(program_entry(program));
    return program;
}

Program *random_program_in_f64(Arena *arena, unsigned seed) {
    return generate(arena, seed, FOR_DIFFERENCES);
}

Tensor *random_inputs(Arena *arena, const Program *program, unsigned seed, unsigned run) {
    Random r = {seed * 1000ULL + run};
    int count = program_size_count(program) > 2 ? program_size_count(program) : 2;
    int64_t *sizes = NEW_ARRAY(arena, int64_t, count);
    for (int i = 0; i < count; i++)
        sizes[i] =
            run ? random_in(&r, 0, one_in(&r, 3) ? 2 : LARGEST_OPEN_SIZE) : LARGEST_OPEN_SIZE;
    const Block *body = function_body(program_entry(program));
    Tensor *inputs = NEW_ARRAY(arena, Tensor, block_argument_count(body));
    for (int i = 0; i < block_argument_count(body); i++) {
        Type type = value_type(block_argument(body, i));
        Ints shape = {type.shape.count};
        for (int axis = 0; axis < shape.count; axis++)
            shape.at[axis] = dim_evaluate(type.shape.at[axis], sizes);
        inputs[i] = sample_tensor(arena, type.dtype, shape, (unsigned)random_in(&r, 0, 1 << 20));
    }
    return inputs;
}
