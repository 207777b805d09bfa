/* The generated half of a model: its kernels and host functions, as runtime/generated.h declares
 * them. codegen/link joins it to the runtime. */
#ifndef PGC_CODEGEN_MACHINE_CODE_H
#define PGC_CODEGEN_MACHINE_CODE_H

#include "codegen/codegen.h"

/* What the runtime's tables must say about the generated code. */
typedef struct Manifest {
    int run_plan_length, prepare_plan_length;
    int region_count;
    VEC(const char *) sites;      /* a description of each launch in the entry function */
    VEC(const char *) checks;     /* the message of each `check`, with its origin */
    VEC(const OpDef *) c_kernels; /* the ops whose C kernels it launches */
} Manifest;

/* With an op's name after it, the Kernel that calls the op's C kernel. */
#define C_KERNEL_PREFIX "pgc_c_kernel_"

/* The number of the check with this message. */
int manifest_add_check(Arena *arena, Manifest *manifest, const char *message);

typedef struct MachineCode {
    Manifest manifest;
    /* For EMIT_SO and EMIT_OBJ, object files to be linked together; else one text. */
    VEC(Bytes) parts;
} MachineCode;

MUST_USE bool generate_machine_code(Arena *arena, const Program *program, const Target *target,
                                    Emit emit, MachineCode *code, Diag *diag);

#endif
