#include "codegen/cpu/cpu.h"

#include <llvm-c/Target.h>

#include "codegen/llvm/unit.h"

/* The loops arrive tiled and vectorised, so all that is left is to tidy up. */
static const char passes[] =
    "function(mem2reg,early-cse,instsimplify,simplifycfg,loop-mssa(licm),early-cse,adce)";

static void initialise_llvm(void) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
}

static void add_attributes(const Lowering *l) {
    if (l->source->runs_once) {
        llvm_add_flag(l->function, "noinline");
        llvm_add_flag(l->function, "optnone");
        return;
    }
    const char *bits = arena_printf(l->arena, "%d", 8 * l->target->vector_bytes);
    LLVMAddTargetDependentFunctionAttr(l->function, "target-cpu", l->target->isa);
    LLVMAddTargetDependentFunctionAttr(l->function, "tune-cpu", l->target->cpu);
    LLVMAddTargetDependentFunctionAttr(l->function, "prefer-vector-width", bits);
    LLVMAddTargetDependentFunctionAttr(l->function, "min-legal-vector-width", bits);
}

bool compile_for_cpu(Arena *arena, const LoopFunctions *functions, const Target *target, Emit emit,
                     MachineCode *code, Diag *diag) {
    static const Backend backend = {add_attributes, lower_common, ""};
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise_llvm);
    Units units;
    Bytes outputs[MOST_UNITS];
    units_open(&units, emit == EMIT_SO || emit == EMIT_OBJ ? MOST_UNITS : 1,
               (Machine){target->triple, "", "", passes}, functions, &backend, target);
    bool ok = units_compile(arena, &units, emit, outputs, diag);
    for (int i = 0; ok && i < units.count; i++) VEC_PUSH(arena, &code->parts, outputs[i]);
    units_close(&units);
    return ok;
}
