#include "codegen/machine_code.h"

#include "codegen/cpu/cpu.h"

static Bytes print_loops(Arena *arena, const LoopFunctions *functions) {
    Text text = text_create(arena);
    for (int i = 0; i < functions->count; i++) {
        text_printf(&text, "%sfunc @%s {\n", i ? "\n" : "", functions->items[i]->name);
        loop_print_body(&text, functions->items[i]);
        text_puts(&text, "}\n");
    }
    return (Bytes){(const unsigned char *)text.data, text.length};
}

bool generate_machine_code(Arena *arena, const Program *program, const Target *target, Emit emit,
                           MachineCode *code, Diag *diag) {
    *code = (MachineCode){0};
    LoopFunctions functions = {0};
    if (!lower_program(arena, program, target, &code->manifest, &functions, diag)) return false;
    if (emit != EMIT_LOOPS) return compile_for_cpu(arena, &functions, target, emit, code, diag);
    VEC_PUSH(arena, &code->parts, print_loops(arena, &functions));
    return true;
}
