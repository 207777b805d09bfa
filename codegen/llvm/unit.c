#include "codegen/llvm/unit.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

enum { INSTS_WORTH_A_MODULE = 2000 };

static void open_unit(Unit *unit, Machine machine) {
    *unit = (Unit){LLVMModuleCreateWithNameInContext("model", LLVMContextCreate()),
                   .passes = machine.passes};
    LLVMTargetRef backend = NULL;
    if (LLVMGetTargetFromTriple(machine.triple, &backend, &unit->error)) return;
    unit->machine =
        LLVMCreateTargetMachine(backend, machine.triple, machine.cpu, machine.features,
                                LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(unit->machine);
    LLVMSetTarget(unit->module, machine.triple);
    LLVMSetModuleDataLayout(unit->module, layout);
    LLVMDisposeTargetData(layout);
}

/* Lowering simplifies Dims, which share one pool, so it stays on this thread. */
void units_open(Units *units, int most, Machine machine, const LoopFunctions *functions,
                const Backend *backend, const Target *target) {
    int size = 0;
    for (int i = 0; i < functions->count; i++) size += functions->items[i]->inst_count;
    units->count = size / INSTS_WORTH_A_MODULE < most ? size / INSTS_WORTH_A_MODULE + 1 : most;
    for (int i = 0; i < units->count; i++) open_unit(&units->at[i], machine);
    for (int i = 0; i < functions->count; i++) {
        Unit *smallest = units->at;
        for (Unit *unit = units->at; unit < units->at + units->count; unit++)
            if (unit->size < smallest->size) smallest = unit;
        lower_to_llvm(smallest->module, functions->items[i], backend, target);
        smallest->size += functions->items[i]->inst_count;
    }
}

static bool optimise(Unit *unit) {
    char *report = NULL;
    if (LLVMVerifyModule(unit->module, LLVMReturnStatusAction, &report))
        unit->error = LLVMCreateMessage(report);
    LLVMDisposeMessage(report);
    if (unit->error) return false;
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMErrorRef failure = LLVMRunPasses(unit->module, unit->passes, unit->machine, options);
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
        bool is_text = unit->emit == EMIT_ASM || unit->emit == EMIT_PTX;
        LLVMCodeGenFileType type = is_text ? LLVMAssemblyFile : LLVMObjectFile;
        LLVMTargetMachineEmitToMemoryBuffer(unit->machine, unit->module, type, &unit->error,
                                            &unit->output);
    }
    return NULL;
}

/* LLVM ends each of its buffers with a 0. */
static Bytes copy_output(Arena *arena, const Unit *unit) {
    size_t size = LLVMGetBufferSize(unit->output);
    return (Bytes){arena_copy(arena, LLVMGetBufferStart(unit->output), size + 1), size};
}

bool units_compile(Arena *arena, Units *units, Emit emit, Bytes *outputs, Diag *diag) {
    for (int i = 0; i < units->count; i++) {
        Unit *unit = &units->at[i];
        unit->emit = emit;
        unit->has_thread = i > 0 && !pthread_create(&unit->thread, NULL, compile_unit, unit);
    }
    bool ok = true;
    for (int i = 0; i < units->count; i++) {
        Unit *unit = &units->at[i];
        if (unit->has_thread)
            pthread_join(unit->thread, NULL);
        else
            compile_unit(unit);
        if (unit->output)
            outputs[i] = copy_output(arena, unit);
        else
            ok = diag_error(diag, "LLVM: %s", unit->error);
    }
    return ok;
}

static void close_unit(Unit *unit) {
    LLVMContextRef context = LLVMGetModuleContext(unit->module);
    LLVMDisposeModule(unit->module);
    LLVMContextDispose(context);
    if (unit->machine) LLVMDisposeTargetMachine(unit->machine);
    if (unit->output) LLVMDisposeMemoryBuffer(unit->output);
    LLVMDisposeMessage(unit->error);
}

void units_close(Units *units) {
    for (int i = 0; i < units->count; i++) close_unit(&units->at[i]);
}
