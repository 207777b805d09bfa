/* The header that a compiled model comes with. */
#ifndef PGC_CODEGEN_LINK_MODEL_HEADER_H
#define PGC_CODEGEN_LINK_MODEL_HEADER_H

#include "ir/ir.h"

void print_model_header(Text *text, const Program *program, const char *prefix);

#endif
