/* The header that a compiled model comes with. */
#ifndef PGC_CODEGEN_LINK_MODEL_HEADER_H
#define PGC_CODEGEN_LINK_MODEL_HEADER_H

#include "codegen/link/exports.h"

void print_model_header(Text *text, const Program *program, Exports exports, const char *prefix);

#endif
