/* Listing folders, and scratch folders that clean up after themselves. */
#ifndef PGC_IR_SUPPORT_FOLDER_H
#define PGC_IR_SUPPORT_FOLDER_H

#include "ir/support/diag.h"

typedef VEC(const char *) Paths;

/* In no particular order; empty if the folder cannot be read. */
Paths folder_list(Arena *arena, const char *folder);

/* Removes it with all that is in it, following no link. */
void folder_remove(const char *folder);

/* A new private folder called pgc-XXXXXX, which is removed when the arena is destroyed. It lies
 * in `parent` or, for NULL, in $TMPDIR or /tmp. */
const char *folder_create_scratch(Arena *arena, const char *parent, Diag *diag);

#endif
