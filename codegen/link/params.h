/* Where a program's params go: into an object file, a weights file, or checkpoints. */
#ifndef PGC_CODEGEN_LINK_PARAMS_H
#define PGC_CODEGEN_LINK_PARAMS_H

#include "codegen/link/constants.h"
#include "ir/ir.h"

typedef struct ParamPlace {
    int64_t offset; /* from CONSTANTS_SYMBOL, a multiple of 64; -1 unless the library holds it */
    bool is_in_file;
    bool is_kept;  /* needed after `prepare` has run */
    bool is_saved; /* in checkpoints */
} ParamPlace;

bool program_has_state(const Program *program);

/* One for each param; those that the library holds are added to `constants`. `external_weights` is
 * as in CodegenOptions. */
const ParamPlace *place_params(Arena *arena, const Program *program, bool external_weights,
                               Constants *constants);

/* Stages nothing if no param belongs there. */
MUST_USE bool stage_weights_file(Arena *arena, const Program *program, const ParamPlace *places,
                                 const char *path, Staging *staging, Diag *diag);

#endif
