/* Uses the C API as a host would. usage: host PROGRAM */
#include <pgc.h>
#include <stdio.h>

static void show_error(Compiler *compiler) {
    printf("error: %s", compiler_error(compiler) ? compiler_error(compiler) : "none\n");
    compiler_clear_error(compiler);
}

static void build_wrongly(Compiler *compiler) {
    Program *program = compiler_new_program(compiler);
    Block *body = function_body(program_add_function(program, "run"));
    compiler_compile(compiler, program, "never.so");
    show_error(compiler);

    Builder *b = compiler_builder(compiler, program);
    builder_append_to(b, body);
    Value *x = block_add_argument(body, (Type){F32, DIMS(dim_of(2), dim_of(3))}, "x");
    Value *square = ir_matmul(b, x, x);
    ir_return(b, VALUES(square));
    compiler_compile(compiler, program, "never.so");
    show_error(compiler);
}

int main(int argc, char **argv) {
    Compiler *compiler = compiler_create((const char *[]){"--cpuu=x86-64", NULL});
    show_error(compiler);
    compiler_destroy(compiler);

    compiler =
        compiler_create((const char *[]){"--load-pass-plugin", "probe.so", "--name=net", NULL});
    compiler_run_passes(compiler, compiler_load(compiler, "absent.pgir"), "cse");
    show_error(compiler);
    build_wrongly(compiler);

    Program *program = compiler_load(compiler, argv[argc - 1]);
    compiler_run_passes(compiler, program, "probe,probe");
    const char *text = compiler_print(compiler, program);
    puts(text ? text : "nothing");
    compiler_save(compiler, program, "saved.pgir");
    compiler_compile(compiler, program, "net.so");
    show_error(compiler);
    compiler_destroy(compiler);
    return 0;
}
