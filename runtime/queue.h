/* How a launcher's work gets done: at once by threads, or later by a GPU. Besides these, each
 * target defines the launches and pgc_copy of generated.h. What fails here fails the launcher. */
#ifndef PGC_RUNTIME_QUEUE_H
#define PGC_RUNTIME_QUEUE_H

#include "runtime/launcher.h"

/* Sets the launcher's queue, which must be freed even if this fails. */
pgc_status pgc_queue_create(Launcher *launcher, const pgc_context_options *options,
                            pgc_error *error);
void pgc_queue_free(Launcher *launcher);

/* The rest of the functions are called only between these two. */
void pgc_queue_begin(Launcher *launcher);
void pgc_queue_end(Launcher *launcher);

/* Gives the addresses at which kernels find the inputs, and then the outputs. */
void pgc_queue_stage(Launcher *launcher, const pgc_info *info, const pgc_tensor *inputs,
                     const pgc_tensor *outputs, void **buffers);
/* A copy into the caller's memory, which may wait until the end. */
void pgc_queue_deliver(Launcher *launcher, void *to, const void *from, size_t bytes);
/* Moves the borrowed outputs into `host`, if the caller expects them there and they are not. */
void pgc_queue_show_loans(Launcher *launcher, pgc_tensor *outputs, size_t count, Region *host);

/* Starts the work so far, as must be done before its memory is released. */
void pgc_queue_submit(Launcher *launcher);
/* Waits for it too, so that the launcher knows whether it has failed. */
void pgc_queue_settle(Launcher *launcher);
/* Where the host can read a scalar that the work so far makes, unless the launcher has failed. */
const void *pgc_queue_read(Launcher *launcher, const void *scalar, size_t bytes);

#endif
