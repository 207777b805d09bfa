/* The functions that a model exports. */
#ifndef PGC_CODEGEN_LINK_EXPORTS_H
#define PGC_CODEGEN_LINK_EXPORTS_H

#include "ir/ir.h"

typedef struct Export {
    const char *name; /* without the prefix */
    size_t slot;      /* the offset of its pointer in a Library */
    const char *comment, *result, *parameters, *body;
} Export;

typedef struct Exports {
    const Export *at;
    int count;
} Exports;

/* Those of every model; and those followed by the ones for entry points and state. */
Exports basic_exports(void);
Exports all_exports(void);
Exports exports_of(const Program *program);

MUST_USE bool check_export_prefix(const char *prefix, Diag *diag);

void print_export_declarations(Text *text, Exports exports, const char *prefix);
/* The definitions, which refer to the tables' `pgc_description`. */
void print_export_definitions(Text *text, Exports exports, const char *prefix);

#endif
