#include "tools/pgc/train/learner.h"
Learner *interpreted_learner(Job *job, Program *program) {
    (void)program;
    diag_error(job->diag, "--interpret: the interpreter keeps no state between calls");
    return NULL;
}
