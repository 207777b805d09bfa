/* One LLVM module, in a context of its own so that it can be compiled on any thread. */
#ifndef PGC_CODEGEN_LLVM_UNIT_H
#define PGC_CODEGEN_LLVM_UNIT_H

#include <llvm-c/TargetMachine.h>
#include <pthread.h>

#include "codegen/host.h"
#include "codegen/llvm/lower.h"

enum { MOST_UNITS = 4 };

typedef struct Unit {
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    const char *passes;
    Emit emit;
    int size;
    pthread_t thread;
    bool has_thread;
    LLVMMemoryBufferRef output;
    char *error;
} Unit;

/* Kernels are dealt out to a number of modules that depends only on them, so the result does not
 * depend on how many cores there are. */
typedef struct Units {
    Unit at[MOST_UNITS];
    int count;
} Units;

/* As LLVM spells them. */
typedef struct Machine {
    const char *triple, *cpu, *features, *passes;
} Machine;

/* Lowers the functions into at most `most` modules. */
void units_open(Units *units, int most, Machine machine, const LoopFunctions *functions,
                const Backend *backend, const Target *target);
/* Compiles them side by side: to LLVM's text, to objects, or else to assembly. */
MUST_USE bool units_compile(Arena *arena, Units *units, Emit emit, Bytes *outputs, Diag *diag);
void units_close(Units *units);

#endif
