/* Watching a pipeline as it runs, and stopping it short. Nothing here prints: observers do. */
#ifndef PGC_PASSES_INSTRUMENTS_H
#define PGC_PASSES_INSTRUMENTS_H

#include "passes/pass.h"

typedef struct Counter {
    const char *name;
    int64_t value;
} Counter;

/* One run of one pass. It lasts for the callback that is given it; the program lasts longer. */
typedef struct PassRun {
    const Pass *pass;
    const char *text; /* the pass with its options, as a pipeline names it */
    int position;     /* from 1, counted through every pipeline that the instruments have seen */
    bool required;    /* part of the lowering that the limit does not touch */
    bool skipped;     /* the limit had been reached before it */
    Program *program;

    /* Known after the pass. */
    bool changed;
    double seconds;
    int64_t rewrites;      /* those that were applied */
    VEC(Counter) counters; /* one for each rule that applied, and those of `pass_count` */
} PassRun;

/* The strings live in the program's arena, or as long as the pass. */
typedef struct Rewrite {
    int64_t number; /* from 1 */
    const Pass *pass;
    int position;
    const char *rule; /* NULL for a pass that changed the program without asking, as one step */
    const char *op;   /* the op's name; NULL if the rewrite is not of one op */
    Origin origin;
    bool applied; /* false beyond the limit */
} Rewrite;

typedef struct Remark {
    const Pass *pass;
    bool missed;
    const Op *op; /* NULL if it is about the whole program */
    const char *message;
} Remark;

/* Any callback may be NULL. */
typedef struct Observer {
    void *self;
    void (*before_pass)(void *self, const PassRun *run);
    /* Not called for a pass that reports an error. The program has not been verified yet. */
    void (*after_pass)(void *self, const PassRun *run);
    void (*remark)(void *self, const Remark *remark);
    /* Called for the rewrites that are numbered: all but those of required passes. */
    void (*rewrite)(void *self, const Rewrite *rewrite);
} Observer;

/* All zeros but `arena` asks for nothing. */
typedef struct Instruments {
    Arena *arena;
    VEC(Observer) observers;
    bool verify_each;

    /* With `bisect`, only rewrites 1 to `limit` are applied; a negative limit applies all. The
     * passes that come after the last of them are skipped. */
    bool bisect;
    int64_t limit;

    /* What has happened so far. */
    int pass_count;
    int64_t rewrite_count;
    VEC(Rewrite) rewrites; /* with `bisect`, those applied: number N is item N - 1 */
} Instruments;

void instruments_observe(Instruments *instruments, Observer observer);

/* False if a pipeline would run the same without them, unseen. NULL is allowed. */
bool instruments_are_active(const Instruments *instruments);

/* As in `simplify: neutral on mul from scale 'tmp_0'`. Names from the model are not escaped. */
const char *rewrite_string(Arena *arena, const Rewrite *rewrite);

#endif
