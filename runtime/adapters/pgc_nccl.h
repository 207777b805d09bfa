/* Groups of ranks with a GPU each, over NCCL, for `context_join`. Link with -lpgc_nccl, which opens
 * libnccl.so.2 when it is needed. Include the model's header too: it has the statuses and the two
 * structs. */
#ifndef PGC_NCCL_H
#define PGC_NCCL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pgc_group;
struct pgc_error;

/* All ranks of `host`, a group on the host such as MPI's, call it. `host` serves only this call.
 * `device` is the model's option of that name, and no two ranks may share a GPU.
 *
 * After PGC_GROUP_ERROR the other ranks may be waiting for this one, so end the job. Any other
 * failure is one of all ranks, with PGC_RANK_FAILED on those that are not its cause. */
int32_t pgc_nccl_open(struct pgc_group *host, int32_t device, struct pgc_group **group,
                      struct pgc_error *error);

#ifdef __cplusplus
}
#endif

#endif
