/* From a scheduled and planned program to files. */
#ifndef PGC_CODEGEN_CODEGEN_H
#define PGC_CODEGEN_CODEGEN_H

#include "ir/ir.h"
#include "ir/support/file.h"

typedef enum Emit { EMIT_SO, EMIT_OBJ, EMIT_LLVM, EMIT_ASM, EMIT_LOOPS, EMIT_PTX } Emit;

/* A program, after the passes for its target. */
typedef struct Version {
    const Program *program;
    Target target;
    const char *tag; /* ends its symbols, to tell them from other versions'; may be NULL */
} Version;

typedef VEC(Version) Versions;

typedef struct CodegenOptions {
    Target target;
    Emit emit;
    const char *name;  /* the prefix of exported symbols: a C identifier */
    const char *cc;    /* the C compiler, for the runtime and for linking; NULL picks one */
    const char *cache; /* a folder in which the compiled runtime is kept; NULL for none */
    /* The initial values of trainable params go into the weights file, as bound params do. */
    bool external_weights;
    /* For processors that cannot run the target's code, the most demanding first. A library or an
     * object holds them all, and picks at load. */
    Versions fallbacks;
} CodegenOptions;

/* Stages `path`. A library or an object also gets a header beside it, and a safetensors file if
 * the program has weights for one: `path` with the extensions .h and .safetensors. */
MUST_USE bool codegen_emit(const Program *program, const CodegenOptions *options, const char *path,
                           Staging *staging, Diag *diag);

#endif
