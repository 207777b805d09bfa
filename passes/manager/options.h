/* The options of passes. A value is kept as the text that it was written in, once checked. */
#ifndef PGC_PASSES_MANAGER_OPTIONS_H
#define PGC_PASSES_MANAGER_OPTIONS_H

#include "passes/pass.h"

/* True if `text` can stand unquoted in a pipeline, as a name. */
bool is_pipeline_word(const char *text);

int pass_option_count(const Pass *pass);
/* -1 on an error, which suggests the nearest name. */
int find_option(const Pass *pass, const char *name, Diag *diag);
MUST_USE bool check_option_value(const Pass *pass, const PassOption *option, const char *value,
                                 Diag *diag);
MUST_USE bool check_declared_options(const Pass *pass, Diag *diag);

/* As in `limit=4096`. */
void print_option(Text *text, const PassOption *option, const char *value);
/* A line of help for each. */
void describe_options(Text *text, const Pass *pass);
bool is_of_kind(OptionKind kind, const char *text);
bool is_true(const char *text);

#endif
