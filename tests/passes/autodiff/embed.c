/* With f(x) = w * x as an op, compiles the gradient of f(1) + twice(f(2)), where `twice` is an op
 * of the host's, with its own rule. */
#include <pgc.h>
#include <stdio.h>

/* It has no gradient of its own, so only the rule can give one. */
static void twice(Builder *b, const Op *op, Value **results) {
    results[0] = ir_binary_number(b, "mul", ir_stop_gradient(b, op_operand(op, 0)), 2);
}

static void twice_grad(Builder *b, const Op *op, const Gradients *g) {
    (void)op;
    g->dx[0] = ir_binary_number(b, "mul", g->dy[0], 2);
}

static Value *call(Builder *b, const Program *f, double x) {
    Value *argument = ir_full(b, (Type){F32, DIMS(dim_of(1))}, x);
    return ir_result(b, ir_run_program(b, program_entry(f), VALUES(argument)), 0);
}

int main(void) {
    Compiler *compiler = compiler_create(NULL);
    op_set_add(registry_ops(compiler_registry(compiler)),
               &(OpDef){"twice", .operands = 1, .decompose = twice, .grad = twice_grad});
    const Program *f = compiler_load(compiler, "scale.pgir");
    if (!f) return puts(compiler_error(compiler));
    Program *program = compiler_new_program(compiler);
    Function *run = program_add_function(program, "run");
    Builder *b = compiler_builder(compiler, program);
    builder_append_to(b, function_body(run));
    Value *first = call(b, f, 1), *second = ir_unary(b, "twice", call(b, f, 2));
    Value *loss = ir_add(b, first, second), *w = ir_param(b, program_find_param(program, "w"));
    ir_return(b, ir_grad(b, VALUES(loss), VALUES(w), NULL));
    function_set_output_name(run, 0, "dw");
    bool ok = compiler_compile(compiler, program, "embedded.so");
    if (!ok) puts(compiler_error(compiler));
    compiler_destroy(compiler);
    return !ok;
}
