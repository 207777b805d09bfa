/* Writes the tables that runtime/description.h declares, as C. */
#ifndef PGC_CODEGEN_LINK_TABLES_H
#define PGC_CODEGEN_LINK_TABLES_H

#include "codegen/link/param_tables.h"
#include "codegen/machine_code.h"

/* Defines `pgc_versions`, the list of their Descriptions. `places` and `codes` have an item for
 * each. `weights_name` may be NULL, as it may there. */
void print_tables(Text *text, Versions versions, const ParamPlace *const *places,
                  const MachineCode *codes, const char *weights_name);

#endif
