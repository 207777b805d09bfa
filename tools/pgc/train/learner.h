/* A training step with its state, compiled or interpreted. */
#ifndef PGC_TOOLS_PGC_TRAIN_LEARNER_H
#define PGC_TOOLS_PGC_TRAIN_LEARNER_H

#include "tools/pgc/model.h"
#include "tools/pgc/train/ranks.h"

typedef struct Learner Learner;

/* The functions that return false have reported to the job's Diag, or another rank has to its own.
 */
struct Learner {
    Job *job;
    const char *step; /* the entry point that trains */
    bool can_evaluate;

    /* Checks the shapes, and computes nothing. */
    bool (*accepts)(Learner *self, const char *entry, const Tensor *inputs);
    /* Gives the first two outputs, which last until the next call. One that is absent has no data.
     */
    bool (*call)(Learner *self, const char *entry, const Tensor *inputs, Tensor outputs[2]);
    /* The mutable param itself. It has no data if there is none. */
    Tensor (*state)(Learner *self, const char *name);
    /* The only way to read or change that data, which may lie on a GPU. */
    bool (*transfer)(Learner *self, void *to, const void *from, size_t bytes);
    /* `position` is text that is kept in the checkpoint. It is loaded as NULL if there is none.
     * The interpreter has no `load`. */
    bool (*save)(Learner *self, const char *path, const char *position);
    bool (*load)(Learner *self, const char *path, const char **position);
    /* Makes its steps those of all the ranks. The interpreter has no `join`. */
    bool (*join)(Learner *self, Ranks *ranks);
};

/* The key of that text among the checkpoint's notes. */
#define POSITION_NOTE "position"

/* Each returns NULL on an error. The second takes a program of primitives. */
Learner *compiled_learner(Job *job, Model *model);
Learner *interpreted_learner(Job *job, Program *program);

#endif
