/* The functions that a model exports, and the header that declares them. */
#ifndef PGC_CODEGEN_LINK_EXPORTS_H
#define PGC_CODEGEN_LINK_EXPORTS_H

#include "ir/ir.h"

typedef struct Export {
    const char *name; /* without the prefix; NULL ends the list */
    size_t slot;      /* the offset of its pointer in a Library */
    const char *comment, *result, *parameters, *body;
} Export;

extern const Export model_exports[];

MUST_USE bool check_export_prefix(const char *prefix, Diag *diag);

/* The definitions, which refer to the tables' `pgc_description`. */
void print_export_definitions(Text *text, const char *prefix);

void print_model_header(Text *text, const Function *entry, const char *prefix);

#endif
