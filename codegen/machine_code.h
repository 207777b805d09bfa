/* The generated half of a model: its kernels and host functions, as runtime/generated.h declares
 * them. codegen/link joins it to the runtime. */
#ifndef PGC_CODEGEN_MACHINE_CODE_H
#define PGC_CODEGEN_MACHINE_CODE_H

#include "codegen/codegen.h"

/* The plan function and the host function that one of the program's functions became. */
typedef struct HostCode {
    const Function *function;
    const char *suffix; /* they are pgc_plan_SUFFIX and pgc_host_SUFFIX */
    int plan_length, collective_count;
    VEC(const char *) sites; /* a description of each launch */
} HostCode;

/* An `.entry` of the PTX. Its parameters are all 64 bits: the address of the failure record, each
 * of the program's open sizes, and the address of each operand and result. */
typedef struct GpuKernel {
    const char *name;
    int threads;          /* of a block */
    int64_t shared_bytes; /* dynamic */
    int buffer_count;
} GpuKernel;

/* What the runtime's tables must say about the generated code. */
typedef struct Manifest {
    VEC(HostCode) hosts;          /* the first is for `program_entry` */
    int region_count;             /* the most that any of them uses */
    VEC(const char *) checks;     /* the message of each `check`, with its origin */
    VEC(const OpDef *) c_kernels; /* the ops whose C kernels it launches */
    VEC(GpuKernel) gpu_kernels;
} Manifest;

/* With an op's name after it, the Kernel that calls the op's C kernel. */
#define C_KERNEL_PREFIX "pgc_c_kernel_"

/* The number of the check with this message. */
int manifest_add_check(Arena *arena, Manifest *manifest, const char *message);

typedef struct MachineCode {
    Manifest manifest;
    /* For EMIT_SO and EMIT_OBJ, object files to be linked together; else one text. */
    VEC(Bytes) parts;
    /* With those objects, for a GPU: one module with all of `gpu_kernels`. A 0 follows the text. */
    Bytes ptx;
} MachineCode;

MUST_USE bool generate_machine_code(Arena *arena, const Version *version, Emit emit,
                                    MachineCode *code, Diag *diag);

#endif
