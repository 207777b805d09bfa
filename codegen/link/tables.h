/* Writes the tables that runtime/description.h declares, as C. */
#ifndef PGC_CODEGEN_LINK_TABLES_H
#define PGC_CODEGEN_LINK_TABLES_H

#include "codegen/link/param_tables.h"
#include "codegen/machine_code.h"

/* Defines `pgc_description`. `weights_name` may be NULL, as it may there. */
void print_tables(Text *text, const Program *program, const ParamPlace *places,
                  const MachineCode *code, const Target *target, const char *weights_name);

#endif
