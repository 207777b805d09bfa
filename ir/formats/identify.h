/* Telling users what they gave, when it is not what was wanted. */
#ifndef PGC_IR_FORMATS_IDENTIFY_H
#define PGC_IR_FORMATS_IDENTIFY_H

#include "ir/support/file.h"

/* What a file that is no program pgc reads appears to be, as in "a zip archive; unpack it".
 * NULL if it is none of the usual mistakes. */
const char *identify_file(Bytes file);
bool is_lfs_pointer(Bytes file);

#endif
