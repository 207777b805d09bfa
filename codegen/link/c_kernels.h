/* The C kernels of a model's ops, compiled from their text. */
#ifndef PGC_CODEGEN_LINK_C_KERNELS_H
#define PGC_CODEGEN_LINK_C_KERNELS_H

#include "codegen/link/toolchain.h"
#include "codegen/machine_code.h"

/* Adds an object for each that any of the codes launches to `link`. The scratch folder must hold
 * the runtime's headers. */
MUST_USE bool compile_c_kernels(Toolchain *toolchain, const MachineCode *codes, int count,
                                Command *link, Diag *diag);

#endif
