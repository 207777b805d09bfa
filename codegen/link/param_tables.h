/* The part of a model's tables that is about its params. */
#ifndef PGC_CODEGEN_LINK_PARAM_TABLES_H
#define PGC_CODEGEN_LINK_PARAM_TABLES_H

#include "codegen/link/params.h"

/* Refuses a program whose functions and params the tables cannot describe. */
MUST_USE bool check_describable(Arena *arena, const Program *program, const ParamPlace *places,
                                Diag *diag);

/* Writes those fields of a Description. Returns how many params the weights file has. */
int print_param_tables(Text *text, const Program *program, const ParamPlace *places);
/* For a GPU. The initial values of state go there only when a state is made. */
void print_uploaded_params(Text *text, const Program *program, const ParamPlace *places);

#endif
