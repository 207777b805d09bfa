/* All that a pass may use: the IR's public view, and the means to declare and drive rewrites. */
#ifndef PGC_PASSES_PASS_H
#define PGC_PASSES_PASS_H

#include "ir/ir.h"

/* One run of one pass. */
typedef struct PassContext PassContext;

Program *pass_program(const PassContext *context);
Builder *pass_builder(const PassContext *context); /* errors go through it, or its Diag */
const Target *pass_target(const PassContext *context);
Arena *pass_scratch(const PassContext *context); /* freed when the pass ends */
/* The value of an option that the pass declares. The first is for integers, and bools as 0 or 1. */
int64_t pass_option(const PassContext *context, const char *name);
double pass_option_float(const PassContext *context, const char *name);
const char *pass_option_string(const PassContext *context, const char *name);
/* A string option as the names between its commas, in a list that ends in NULL. */
const char *const *pass_option_list(const PassContext *context, const char *name);
/* Says that the program's ops changed, which drops the memory plan. `pass_replace` and the rule
 * driver say so themselves. */
void pass_changed(PassContext *context);
/* Redirects the users of `op`'s results, then erases it and the ops that only it used. */
void pass_replace(PassContext *context, Op *op, Value *const *results);

/* Ask before each change that can be left out alone. It counts one rewrite of `op`, which may be
 * NULL, under the name `rule`; false, from the bisect limit on, means that it must not be made.
 * The rule driver asks for its rules. A pass that never asks counts as a single rewrite. */
MUST_USE bool pass_may_rewrite(PassContext *context, const Op *op, const char *rule);
/* Say what was done to `op`, or why something was not. `op` may be NULL. */
void pass_remark(PassContext *context, const Op *op, const char *format, ...) PRINTF_LIKE(3, 4);
void pass_missed(PassContext *context, const Op *op, const char *format, ...) PRINTF_LIKE(3, 4);
/* False if nobody listens, so that the work of explaining can be saved. */
bool pass_wants_remarks(const PassContext *context);
/* Adds to one of the pass's statistics. Rewrites are counted without this. */
void pass_count(PassContext *context, const char *counter, int64_t amount);

/* A rule looks at an op with one result, with the builder placed before it. It returns the
 * replacement, or NULL to decline; what it built before declining is removed. */
typedef struct Rule {
    const char *name;
    const char *op; /* the op it starts from; NULL for any */
    Value *(*rewrite)(PassContext *context, Builder *b, Op *op);
    /* In its place, for ops with any number of results: fills `results`, or returns false. */
    bool (*rewrite_all)(PassContext *context, Builder *b, Op *op, Value **results);
} Rule;

/* What is done with a pass's `rules`, for one that has more to do. The list ends in a zeroed item.
 */
void pass_apply_rules(PassContext *context, Function *function, const Rule *rules);

typedef enum OptionKind { OPTION_BOOL, OPTION_INT, OPTION_FLOAT, OPTION_STRING } OptionKind;

typedef struct PassOption {
    const char *name;
    OptionKind kind;
    const char *fallback; /* the default, as it would be written */
    const char *help;
} PassOption;

/* A pass has one of `rules`, `run_on_function` and `run_on_program`. Lists end in a zeroed item. */
typedef struct Pass {
    const char *name;
    const char *help;
    const PassOption *options;
    /* Applied in order to every op, new ones too, until none applies. Fused bodies are left. */
    const Rule *rules;
    void (*run_on_function)(PassContext *context, Function *function);
    void (*run_on_program)(PassContext *context, Program *program);
} Pass;

#endif
