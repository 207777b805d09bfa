/* Where a program's params go: constants into an object file, bound ones into a weights file. */
#ifndef PGC_CODEGEN_LINK_PARAMS_H
#define PGC_CODEGEN_LINK_PARAMS_H

#include "ir/ir.h"
#include "ir/support/file.h"

#define CONSTANTS_SYMBOL "pgc_constants"

/* For each param, whether `function` reads it. A NULL function reads none. */
const bool *params_read_by(Arena *arena, const Program *program, const Function *function);

/* For each param, its offset from CONSTANTS_SYMBOL, a multiple of 64; -1 unless it is a constant
 * that something reads. */
const int64_t *constant_offsets(Arena *arena, const Program *program);

MUST_USE bool write_constants_object(Arena *arena, const Program *program, const char *triple,
                                     const char *path, Diag *diag);

/* Stages nothing if the program has no bound params. */
MUST_USE bool stage_bound_params(Arena *arena, const Program *program, const char *path,
                                 Staging *staging, Diag *diag);

#endif
