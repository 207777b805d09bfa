/* Driving LLVM. Kernels are dealt out to a fixed number of modules, which are compiled side by
 * side; the result does not depend on how many cores there are. */
#include "codegen/cpu/cpu.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <pthread.h>
#include <string.h>

#include "codegen/cpu/lower.h"

enum { MOST_MODULES = 4, INSTS_WORTH_A_MODULE = 2000 };

/* The loops arrive tiled and vectorised, so all that is left is to tidy up. */
static const char passes[] =
    "function(mem2reg,early-cse,instsimplify,simplifycfg,loop-mssa(licm),early-cse,adce)";

typedef struct Unit {
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    Emit emit;
    int size;
    pthread_t thread;
    bool has_thread;
    LLVMMemoryBufferRef output;
    char *error;
} Unit;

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

static void open_unit(Unit *unit, const Target *target) {
    unit->module = LLVMModuleCreateWithNameInContext("model", LLVMContextCreate());
    LLVMTargetRef backend = NULL;
    if (LLVMGetTargetFromTriple(target->triple, &backend, &unit->error)) return;
    unit->machine =
        LLVMCreateTargetMachine(backend, target->triple, "", "", LLVMCodeGenLevelDefault,
                                LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(unit->machine);
    LLVMSetTarget(unit->module, target->triple);
    LLVMSetModuleDataLayout(unit->module, layout);
    LLVMDisposeTargetData(layout);
}

static void close_unit(Unit *unit) {
    LLVMContextRef context = LLVMGetModuleContext(unit->module);
    LLVMDisposeModule(unit->module);
    LLVMContextDispose(context);
    if (unit->machine) LLVMDisposeTargetMachine(unit->machine);
    if (unit->output) LLVMDisposeMemoryBuffer(unit->output);
    LLVMDisposeMessage(unit->error);
}

static bool optimise(Unit *unit) {
    char *report = NULL;
    if (LLVMVerifyModule(unit->module, LLVMReturnStatusAction, &report))
        unit->error = LLVMCreateMessage(report);
    LLVMDisposeMessage(report);
    if (unit->error) return false;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(unit->module, passes, unit->machine, options);
    LLVMDisposePassBuilderOptions(options);
    if (!failure) return true;
    report = LLVMGetErrorMessage(failure);
    unit->error = LLVMCreateMessage(report);
    LLVMDisposeErrorMessage(report);
    return false;
}

static void *compile_unit(void *argument) {
    Unit *unit = argument;
    if (unit->error || !optimise(unit)) return NULL;
    if (unit->emit == EMIT_LLVM) {
        char *text = LLVMPrintModuleToString(unit->module);
        unit->output = LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), "");
        LLVMDisposeMessage(text);
    } else {
        LLVMCodeGenFileType type = unit->emit == EMIT_ASM ? LLVMAssemblyFile : LLVMObjectFile;
        LLVMTargetMachineEmitToMemoryBuffer(unit->machine, unit->module, type, &unit->error,
                                            &unit->output);
    }
    return NULL;
}

static int count_units(const LoopFunctions *functions, Emit emit) {
    int size = 0;
    for (int i = 0; i < functions->count; i++) size += functions->items[i]->inst_count;
    if (emit != EMIT_SO && emit != EMIT_OBJ) return 1;
    return size / INSTS_WORTH_A_MODULE < MOST_MODULES ? size / INSTS_WORTH_A_MODULE + 1
                                                      : MOST_MODULES;
}

/* Lowering simplifies Dims, which share one pool, so it stays on this thread. */
static void deal_out(const LoopFunctions *functions, const Target *target, Unit *units, int count) {
    for (int i = 0; i < functions->count; i++) {
        Unit *smallest = units;
        for (Unit *unit = units; unit < units + count; unit++)
            if (unit->size < smallest->size) smallest = unit;
        lower_to_llvm(smallest->module, functions->items[i], target);
        smallest->size += functions->items[i]->inst_count;
    }
}

bool compile_for_cpu(Arena *arena, const LoopFunctions *functions, const Target *target, Emit emit,
                     MachineCode *code, Diag *diag) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise_llvm);
    Unit units[MOST_MODULES] = {0};
    int count = count_units(functions, emit);
    for (int i = 0; i < count; i++) {
        units[i].emit = emit;
        open_unit(&units[i], target);
    }
    deal_out(functions, target, units, count);
    for (int i = 1; i < count; i++)
        units[i].has_thread = !pthread_create(&units[i].thread, NULL, compile_unit, &units[i]);

    bool ok = true;
    for (Unit *unit = units; unit < units + count; unit++) {
        if (unit->has_thread)
            pthread_join(unit->thread, NULL);
        else
            compile_unit(unit);
        if (unit->output) {
            size_t size = LLVMGetBufferSize(unit->output);
            VEC_PUSH(arena, &code->parts,
                     (Bytes){arena_copy(arena, LLVMGetBufferStart(unit->output), size), size});
        } else {
            ok = diag_error(diag, "LLVM: %s", unit->error);
        }
        close_unit(unit);
    }
    return ok;
}
