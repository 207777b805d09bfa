/* The machine that code is made for, as plain data. */
#ifndef PGC_IR_CORE_TARGET_H
#define PGC_IR_CORE_TARGET_H

#include "ir/support/diag.h"

typedef struct Target {
    const char *triple;
    /* The instructions that may be used: x86-64, x86-64-v2, -v3, -v4, or "generic" for NEON. */
    const char *isa;
    const char *cpu; /* the processor to tune for */
    int vector_bytes, vector_registers;
    int pointer_registers; /* how many addresses an inner loop can keep in registers */
    bool has_fma;
    int64_t l1_bytes, l2_bytes;
} Target;

/* A NULL triple is this machine's. A NULL cpu is "native" for this machine's triple, and the
 * baseline for another. */
MUST_USE bool target_find(const char *triple, const char *cpu, Target *target, Diag *diag);

/* True if this machine can run the target's code. */
bool target_is_runnable(const Target *target);

#endif
