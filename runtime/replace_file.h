/* Writing a file so that, whatever happens, it is either the old one or all of the new one. */
#ifndef PGC_RUNTIME_REPLACE_FILE_H
#define PGC_RUNTIME_REPLACE_FILE_H

#include <stdbool.h>
#include <stdio.h>

#include "runtime/model.h"

/* Returns false, with errno set, if a write fails. */
typedef bool FileWriter(FILE *out, const void *argument);

/* Writes PATH.partial, and renames it once it is on the disk. The name is fixed, so that what a
 * killed process leaves is taken over by the next attempt rather than piling up. */
pgc_status pgc_replace_file(const char *path, FileWriter *writer, const void *argument,
                            pgc_error *error);

#endif
