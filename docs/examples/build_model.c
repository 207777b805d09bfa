/* Builds y = relu(x w) op by op, and compiles it to model.so:
 *
 *   cc build_model.c -lpgc -o build_model && ./build_model */
#include <pgc.h>
#include <stdio.h>

int main(void) {
    static float weights[3][2] = {{1, -1}, {10, -10}, {100, 5}};
    Compiler *compiler = compiler_create(NULL);
    Program *program = compiler_new_program(compiler);
    Block *body = function_body(program_add_function(program, "run"));
    Builder *b = compiler_builder(compiler, program);
    builder_append_to(b, body);

    Dim rows = program_size(program, "n", 0);
    Value *x = block_add_argument(body, (Type){F32, DIMS(rows, dim_of(3))}, "x");
    Value *product = ir_matmul(b, x, ir_constant(b, (Tensor){F32, INTS(3, 2), weights}));
    Value *y = ir_op(b, "relu", VALUES(product), NO_ATTRS);
    ir_return(b, VALUES(y));

    bool ok = compiler_compile(compiler, program, "model.so");
    if (!ok) (void)fputs(compiler_error(compiler), stderr);
    compiler_destroy(compiler);
    return !ok;
}
