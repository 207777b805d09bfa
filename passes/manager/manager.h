/* What the parts of the pass manager share. */
#ifndef PGC_PASSES_MANAGER_MANAGER_H
#define PGC_PASSES_MANAGER_MANAGER_H

#include "passes/pipeline.h"

/* A pass with a value for each of its options. */
typedef struct Step {
    const Pass *pass;
    const char **options;
    bool is_built_in;
    bool is_shadowed; /* its name alone means a plugin's pass */
} Step;

struct Pipeline {
    VEC(Step) steps;
};

typedef VEC(Op *) OpList;

struct PassContext {
    Step step;
    Program *program;
    const Target *target;
    Builder *builder;
    Arena *scratch;
    bool changed;
    Instruments *instruments; /* never NULL */
    PassRun run;

    /* While rules are being applied: the ops still to visit, and the same as flags by op id. */
    bool rewriting;
    OpList worklist;
    VEC(bool) waiting;
    Map *remarks; /* those made so far; NULL before the first */
};

/* Runs one pass, unobserved and without verifying what it leaves. */
MUST_USE bool run_step(Step step, Program *program, const Target *target, Diag *diag);

/* Whether the next rewrite of this pass would be refused. */
bool limit_is_reached(const PassContext *context);

/* Calls one of the callbacks of every observer that has it. */
#define NOTIFY(instruments, callback, event)                                   \
    do {                                                                       \
        for (int at = 0; at < (instruments)->observers.count; at++) {          \
            const Observer *observer = &(instruments)->observers.items[at];    \
            if (observer->callback) observer->callback(observer->self, event); \
        }                                                                      \
    } while (0)

#endif
