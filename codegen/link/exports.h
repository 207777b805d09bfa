/* The functions that a model exports. */
#ifndef PGC_CODEGEN_LINK_EXPORTS_H
#define PGC_CODEGEN_LINK_EXPORTS_H

#include "ir/core/target.h"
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

/* A model has all of a group, or none. Every model has the first. */
typedef enum ExportGroup {
    EXPORTS_BASIC,
    EXPORTS_STATE,
    EXPORTS_GPU,
    EXPORTS_RANKS,
    EXPORT_GROUPS
} ExportGroup;

Exports export_group(ExportGroup group);
/* Whether the model has EXPORTS_STATE, which is for entry points too. */
bool has_named_entries(const Program *program);
Exports exports_of(Arena *arena, const Program *program, const Target *target);

MUST_USE bool check_export_prefix(const char *prefix, Diag *diag);

void print_export_declarations(Text *text, Exports exports, const char *prefix);
/* The definitions, which refer to the tables' `pgc_versions`. */
void print_export_definitions(Text *text, Exports exports, const char *prefix);

#endif
