/* The machine that code is made for, as plain data. */
#ifndef PGC_IR_CORE_TARGET_H
#define PGC_IR_CORE_TARGET_H

#include "ir/support/diag.h"

/* What the f32 operands of a GPU's contractions are rounded to. Their sums are always f32. */
typedef enum Precision { PRECISION_FP32, PRECISION_TF32, PRECISION_BF16 } Precision;

enum { TF32_DROPPED_BITS = 13 }; /* of the fraction of an f32 */

enum { WARP_SIZE = 32, MOST_BLOCK_THREADS = 1024, GPU_VECTOR_BYTES = 16 };

typedef struct Target {
    const char *triple;
    /* The instructions that may be used: x86-64, x86-64-v2, -v3, -v4, or "generic" for NEON. */
    const char *isa;
    const char *cpu; /* the processor to tune for */
    int vector_bytes, vector_registers;
    int pointer_registers; /* how many addresses an inner loop can keep in registers */
    bool has_fma;
    int64_t l1_bytes, l2_bytes;
    /* The GPU that runs the kernels, as in "sm_80", or NULL. The fields above are its host's. */
    const char *gpu_arch;
    Precision precision;
    int gpu_version;          /* 80 for sm_80 */
    int gpu_multiprocessors;  /* on the card that schedules are tuned for */
    int64_t gpu_shared_bytes; /* the most that one block may have */
    int64_t gpu_pooled_bytes; /* the shared memory of all the blocks on a multiprocessor */
} Target;

/* A NULL triple is this machine's. A NULL cpu is "native" for this machine's triple, and the
 * baseline for another. */
MUST_USE bool target_find(const char *triple, const char *cpu, Target *target, Diag *diag);

/* Gives the target a GPU. A NULL arch is sm_80. */
MUST_USE bool target_add_gpu(Target *target, const char *arch, Precision precision, Diag *diag);
const char *precision_name(Precision precision);

/* True if this machine can run the target's code. */
bool target_is_runnable(const Target *target);

#endif
