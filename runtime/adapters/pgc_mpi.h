/* Groups of ranks over MPI, for `context_join`. Link with -lpgc_mpi, which serves the MPI that it
 * was built against. Include the model's header too: it has the statuses and the two structs. */
#ifndef PGC_MPI_H
#define PGC_MPI_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct pgc_group;
struct pgc_error;

/* All the processes of the job. If MPI has not been started, this does it, and the group's `close`
 * ends it. */
int32_t pgc_mpi_open_world(struct pgc_group **group, struct pgc_error *error);

#ifdef MPI_VERSION
/* For a program that uses MPI itself, and has included mpi.h. The group has a duplicate of
 * `communicator`, so the two never mix their messages. */
int32_t pgc_mpi_open(MPI_Comm communicator, struct pgc_group **group, struct pgc_error *error);
#endif

#ifdef __cplusplus
}
#endif

#endif
