/* Writes the tables that runtime/description.h declares, as C. */
#ifndef PGC_CODEGEN_LINK_TABLES_H
#define PGC_CODEGEN_LINK_TABLES_H

#include "codegen/machine_code.h"

/* Refuses a program whose functions and params the tables cannot describe. */
MUST_USE bool check_describable(Arena *arena, const Program *program, Diag *diag);

/* Defines `pgc_description`. `weights_name` may be NULL, as it may there. */
void print_tables(Text *text, const Program *program, const Manifest *manifest,
                  const Target *target, const char *weights_name);

#endif
