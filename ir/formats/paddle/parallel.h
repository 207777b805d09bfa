/* What a training program needs in order to be one rank of several. */
#ifndef PGC_IR_FORMATS_PADDLE_PARALLEL_H
#define PGC_IR_FORMATS_PADDLE_PARALLEL_H

#include "ir/formats/paddle/import.h"

/* The bits of a legacy op's `op_role`. */
enum { ROLE_BACKWARD = 1, ROLE_OPTIMIZE = 2, ROLE_LOSS = 0x100 };

/* ---- Programs that Paddle's fleet has rewritten: fleet.c ---- */

/* Has the collectives on a buffer of `coalesce_tensor` act on the variables that lie in it. */
void unfuse_buffers(Source *source);
/* Whether a collective follows the first gradient op. */
bool exchanges_gradients(const Source *source);
/* Imports the op if it is the one that divides the seed by the number of ranks. */
bool import_division_by_ranks(Import *im, int position);

/* ---- Other programs: marks.c ---- */

/* Finds the seed and the finished gradients, for `data_parallel`, where it can be sure of them. */
void plan_marks(Source *source);
/* After the op has been imported. */
void mark_results(Import *im, const SourceOp *op);

#endif
