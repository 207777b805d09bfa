#include "codegen/machine_code.h"

#include "codegen/cpu/cpu.h"
#include "codegen/cuda/cuda.h"

static Bytes print_loops(Arena *arena, const LoopFunctions *functions) {
    Text text = text_create(arena);
    for (int i = 0; i < functions->count; i++) {
        text_printf(&text, "%sfunc @%s {\n", i ? "\n" : "", functions->items[i]->name);
        loop_print_body(&text, functions->items[i]);
        text_puts(&text, "}\n");
    }
    return (Bytes){(const unsigned char *)text.data, text.length};
}

/* A text is that of the kernels alone. */
static bool compile_for_gpu(Arena *arena, const LoopFunctions *functions, const Target *target,
                            Emit emit, MachineCode *code, Diag *diag) {
    LoopFunctions kernels = {0}, hosts = {0};
    for (int i = 0; i < functions->count; i++) {
        LoopFunctions *list = functions->items[i]->threads ? &kernels : &hosts;
        VEC_PUSH(arena, list, functions->items[i]);
    }
    if (!compile_for_cuda(arena, &kernels, target, emit, &code->ptx, diag)) return false;
    if (emit == EMIT_SO || emit == EMIT_OBJ)
        return compile_for_cpu(arena, &hosts, target, emit, code, diag);
    VEC_PUSH(arena, &code->parts, code->ptx);
    return true;
}

bool generate_machine_code(Arena *arena, const Version *version, Emit emit, MachineCode *code,
                           Diag *diag) {
    const Target *target = &version->target;
    *code = (MachineCode){0};
    if (emit == EMIT_PTX && !target->gpu_arch)
        return diag_error(diag, "PTX needs a target with a GPU");
    LoopFunctions functions = {0};
    if (!lower_program(arena, version, &code->manifest, &functions, diag)) return false;
    if (emit != EMIT_LOOPS)
        return (target->gpu_arch ? compile_for_gpu : compile_for_cpu)(arena, &functions, target,
                                                                      emit, code, diag);
    VEC_PUSH(arena, &code->parts, print_loops(arena, &functions));
    return true;
}
