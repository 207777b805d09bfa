/* A launcher's part in a group of ranks.
 *
 * A rank whose call has failed still takes part in every collective, with whatever its buffers
 * hold, so that no other waits for ever. The ranks vote when a call begins and before it changes
 * any state: it succeeds on all of them, or on none. */
#ifndef PGC_RUNTIME_GROUP_H
#define PGC_RUNTIME_GROUP_H

#include "runtime/description.h"
#include "runtime/region.h"

typedef struct Launcher Launcher;

typedef struct UnderWay {
    int64_t site;
    void *ticket;
} UnderWay;

typedef struct Membership {
    pgc_group *group; /* NULL for a group of one */
    void *stream;
    bool is_broken; /* by an error of its library, so nothing more is asked of that */
    bool owes_vote; /* the one before the call changes state */
    UnderWay *under_way;
    size_t under_way_count;
    Region ballot; /* on the device */
    Region staged; /* on the host, for a GPU's data in a group that needs it there */
} Membership;

/* The vote at the start of a call in which the group takes part. False if it must not run. */
bool pgc_open_call(Launcher *launcher, const EntryPoint *entry);
/* Lets the library move on with the collectives that are under way. */
void pgc_make_progress(Launcher *launcher);
void pgc_leave_group(Launcher *launcher);

#endif
