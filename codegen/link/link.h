/* Joins generated code, the runtime, the tables and the constants into a library or an object. */
#ifndef PGC_CODEGEN_LINK_LINK_H
#define PGC_CODEGEN_LINK_LINK_H

#include "codegen/machine_code.h"

typedef struct Link Link;

/* Does, or starts in the background, all that does not depend on the machine code. The first
 * version is the options' target, and the other arguments are as for codegen_emit. Scratch files
 * last as long as the arena. NULL on failure. */
Link *link_begin(Arena *arena, Versions versions, const CodegenOptions *options, const char *path,
                 Staging *staging, Diag *diag);

/* Takes the code of each version. */
MUST_USE bool link_finish(Link *link, const MachineCode *codes, Diag *diag);

#endif
