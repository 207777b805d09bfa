/* One run of `pgc train`. */
#ifndef PGC_TOOLS_PGC_TRAIN_SESSION_H
#define PGC_TOOLS_PGC_TRAIN_SESSION_H

#include "tools/pgc/train/data.h"
#include "tools/pgc/train/learner.h"
#include "tools/pgc/train/progress.h"

typedef struct Score {
    int64_t step;
    double loss;
    double accuracy; /* NaN unless the labels are the classes of the model's scores */
} Score;

typedef struct Session {
    Job *job;
    const TrainOptions *options;
    Ranks ranks;
    Dataset data, held_out;
    Order order;
    Batches *batches, *held_out_batches; /* the second may be NULL */
    Learner *learner;

    Progress progress;
    int64_t step; /* how many have been taken, by earlier runs too */
    int64_t last_step;
    double rate; /* the learning rate that a schedule scales */

    VEC(double) losses;
    VEC(Score) scores;
    int64_t rows, skipped;
    double seconds;
} Session;

/* Reads the data and the program, compiles, and checks that they fit. */
MUST_USE bool session_prepare(Session *s);
/* Calls an entry point, whose first output must be the loss. */
MUST_USE bool session_call(const Session *s, const char *entry, const Tensor *inputs,
                           Tensor outputs[2], double *loss);
/* Appends to the scores. */
MUST_USE bool session_evaluate(Session *s);

/* Only rank 0 reads and writes checkpoints. */
MUST_USE bool session_resume(Session *s);
MUST_USE bool session_save(Session *s);
/* Checks that the ranks agree on the data and the steps, and gives all rank 0's step and state. */
MUST_USE bool session_join(Session *s);
/* So that a mistake in --save does not cost the training. */
MUST_USE bool check_can_save(Job *job);

#endif
