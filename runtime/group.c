#include "runtime/group.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/api.h"
#include "runtime/context.h"
#include "runtime/cpu.h"
#include "runtime/error.h"
#include "runtime/queue.h"

/* For `return FAILS(...)` and as a statement: fails the launcher, unless it has failed already. */
#define FAILS(launcher, status, ...) \
    (!pgc_has_failed(launcher) &&    \
     pgc_succeeds(launcher, FAIL(&(launcher)->error, status, __VA_ARGS__)))

/* ---- The library ---- */

/* For the status of one of the group's functions, or of a copy without which a collective is lost.
 * Whatever failed first, the caller must learn that the other ranks may be left waiting. */
static bool holds(Launcher *launcher, pgc_status status) {
    if (pgc_succeeds(launcher, status)) return true;
    launcher->membership.is_broken = true;
    launcher->status = PGC_GROUP_ERROR;
    return false;
}

static bool exchange(Launcher *launcher, const pgc_collective *collective) {
    pgc_group *group = launcher->membership.group;
    void *ticket = NULL;
    return holds(launcher, group->start(group, collective, &ticket, pgc_first_error(launcher))) &&
           holds(launcher, group->finish(group, ticket, pgc_first_error(launcher)));
}

static size_t collective_bytes(const pgc_collective *collective) {
    return (size_t)collective->count * pgc_dtype_size(collective->dtype);
}

static bool transfer(Launcher *launcher, void *to, const void *from, size_t bytes) {
    return holds(launcher,
                 pgc_device_copy(launcher->device, to, from, bytes, pgc_first_error(launcher)));
}

/* For data that the group cannot reach where it lies: it is exchanged at `place`. */
static bool exchange_at(Launcher *launcher, pgc_collective collective, void *place) {
    void *home = collective.data;
    collective.data = place;
    return transfer(launcher, place, home, collective_bytes(&collective)) &&
           exchange(launcher, &collective) &&
           transfer(launcher, home, place, collective_bytes(&collective));
}

static void start(Launcher *launcher, const pgc_collective *collective, int64_t site) {
    Membership *m = &launcher->membership;
    pgc_queue_submit(launcher);
    if (launcher->description->gpu && !m->group->on_device) {
        if (holds(launcher,
                  pgc_region_reserve(&m->staged, collective_bytes(collective),
                                     "the data of a collective", pgc_first_error(launcher))))
            exchange_at(launcher, *collective, m->staged.data);
        return;
    }
    UnderWay *started = &m->under_way[m->under_way_count];
    started->site = site;
    m->under_way_count += holds(launcher, m->group->start(m->group, collective, &started->ticket,
                                                          pgc_first_error(launcher)));
}

static void finish(Launcher *launcher, size_t index) {
    Membership *m = &launcher->membership;
    UnderWay done = m->under_way[index];
    m->under_way[index] = m->under_way[--m->under_way_count];
    if (m->is_broken) return;
    pgc_queue_submit(launcher);
    int64_t begin = launcher->profile ? pgc_nanoseconds() : 0;
    holds(launcher, m->group->finish(m->group, done.ticket, pgc_first_error(launcher)));
    if (launcher->profile && done.site >= 0)
        pgc_count_launch(launcher, done.site, (double)(pgc_nanoseconds() - begin) * 1e-9, 0, 0);
}

void pgc_make_progress(Launcher *launcher) {
    pgc_group *group = launcher->membership.group;
    if (group->progress && !launcher->membership.is_broken)
        holds(launcher, group->progress(group, pgc_first_error(launcher)));
}

/* ---- Votes ---- */

/* Its sum over the ranks says whether any has failed, and whether all have the same token. */
typedef struct Ballot {
    int64_t failures, failed_rank, token;
} Ballot;

/* Of 40 bits, so that the sum of many cannot overflow. */
static int64_t token_for(uint64_t subject) {
    for (int round = 0; round < 2; round++)
        subject = (subject ^ subject >> 29) * 0xbf58476d1ce4e5b9U;
    return (int64_t)(subject >> 24);
}

/* True if no rank has failed, and all have the same `subject`. Else it has failed the launcher. */
static bool vote(Launcher *launcher, uint64_t subject, const char *difference) {
    Membership *m = &launcher->membership;
    if (m->is_broken) return FAILS(launcher, PGC_GROUP_ERROR, "the group has failed before");
    bool has_failed = pgc_has_failed(launcher);
    int64_t token = token_for(subject);
    Ballot all = {has_failed, has_failed ? m->group->rank : 0, token};
    pgc_collective sum = {PGC_SUM, PGC_I64, &all, sizeof all / sizeof(int64_t),
                          .stream = m->stream};
    if (!(m->group->on_device ? exchange_at(launcher, sum, m->ballot.data)
                              : exchange(launcher, &sum)))
        return false;
    /* On a GPU, a collective that was given up ends like any other. */
    if (m->group->on_device) pgc_make_progress(launcher);
    if (m->is_broken) return false;
    if (all.failures == 1)
        return FAILS(launcher, PGC_RANK_FAILED, "the call failed on rank %" PRId64,
                     all.failed_rank);
    if (all.failures)
        return FAILS(launcher, PGC_RANK_FAILED, "the call failed on %" PRId64 " other ranks",
                     all.failures);
    return all.token == token * m->group->size ||
           FAILS(launcher, PGC_RANKS_DIFFER, "%s", difference);
}

bool pgc_open_call(Launcher *launcher, const EntryPoint *entry) {
    Membership *m = &launcher->membership;
    m->owes_vote = vote(launcher, (uint64_t)(entry - launcher->description->entries),
                        "the ranks called different entry points");
    return m->owes_vote;
}

void pgc_agree(void *context) {
    Launcher *launcher = context;
    Membership *m = &launcher->membership;
    while (m->under_way_count) finish(launcher, 0);
    if (!m->owes_vote) return;
    m->owes_vote = false;
    pgc_queue_settle(launcher);
    vote(launcher, 0, "the ranks are out of step");
}

/* ---- For the host function ---- */

void pgc_start_collective(void *context, const CollectiveSite *site, void *to, const void *from,
                          int64_t count) {
    Launcher *launcher = context;
    Membership *m = &launcher->membership;
    pgc_collective collective = {site->kind, site->dtype, to, count, site->root, m->stream};
    int32_t size = m->group ? m->group->size : 1;
    if (site->root >= size) {
        (void)FAILS(launcher, PGC_BAD_ARGUMENT,
                    "expected a root below %d, the number of ranks, found %d", size, site->root);
        return;
    }
    if (to != from) pgc_copy(launcher, to, from, (int64_t)collective_bytes(&collective));
    if (launcher->profile)
        pgc_count_launch(launcher, site->number, 0, 0, (int64_t)collective_bytes(&collective));
    if (!m->group || m->is_broken) return;
    const char *difference = "the ranks gave a collective tensors of different sizes";
    if (site->has_open_size && !vote(launcher, (uint64_t)count, difference)) return;
    if (count) start(launcher, &collective, site->number);
}

void pgc_finish_collective(void *context, int64_t site) {
    Launcher *launcher = context;
    for (size_t i = 0; i < launcher->membership.under_way_count; i++)
        if (launcher->membership.under_way[i].site == site) finish(launcher, i);
}

void pgc_write_rank(void *context, int64_t *to) {
    Launcher *launcher = context;
    if (pgc_has_failed(launcher)) return;
    const pgc_group *group = launcher->membership.group;
    int64_t rank = group ? group->rank : 0;
    pgc_queue_submit(launcher);
    pgc_succeeds(launcher, pgc_device_copy(launcher->device, to, &rank, sizeof rank,
                                           pgc_first_error(launcher)));
}

/* ---- Joining ---- */

void pgc_leave_group(Launcher *launcher) {
    Membership *m = &launcher->membership;
    free(m->under_way);
    pgc_release_memory(launcher, &m->ballot);
    pgc_region_release(&m->staged);
    *m = (Membership){.stream = m->stream};
}

static pgc_status check_group(const Description *description, const pgc_group *group,
                              pgc_error *error) {
    if (group->struct_size < sizeof(pgc_group) || !group->start || !group->finish)
        return FAIL(error, PGC_BAD_ARGUMENT,
                    "expected a group with its size and its functions set");
    if (group->rank < 0 || group->rank >= group->size)
        return FAIL(error, PGC_BAD_ARGUMENT, "expected a rank below %d, found %d", group->size,
                    group->rank);
    if (group->on_device && !description->gpu)
        return FAIL(error, PGC_BAD_ARGUMENT, "the group is for a GPU, but the model for the CPU");
    return PGC_OK;
}

static pgc_status enter_group(Launcher *launcher, pgc_group *group, pgc_error *error) {
    Membership *m = &launcher->membership;
    m->under_way = calloc(launcher->description->collective_count + 1, sizeof(UnderWay));
    if (!m->under_way) return OUT_OF_MEMORY(error);
    if (group->on_device)
        TRY(pgc_device_reserve(launcher->device, &m->ballot, sizeof(Ballot), "a vote", error));
    m->group = group;
    return PGC_OK;
}

/* In pieces, since libraries count in 32 bits. */
static void share_state(Launcher *launcher, const pgc_state *state) {
    enum { PIECE = 1 << 28 };
    size_t bytes = launcher->description->state_bytes;
    for (size_t done = 0; done < bytes && !pgc_has_failed(launcher); done += PIECE) {
        int64_t count = bytes - done < PIECE ? (int64_t)(bytes - done) : PIECE;
        start(launcher,
              &(pgc_collective){PGC_BROADCAST, PGC_U8, state->memory.data + done, count,
                                .stream = launcher->membership.stream},
              -1);
        pgc_finish_collective(launcher, -1);
    }
}

pgc_status pgc_context_join(pgc_context *context, pgc_group *group, pgc_error *error) {
    REQUIRE(context, "a context", error);
    Launcher *launcher = &context->launcher;
    const pgc_state *state = context->bound_state;
    if (group) TRY(check_group(launcher->description, group, error));
    pgc_leave_group(launcher);
    if (!group) return PGC_OK;
    /* Without memory it cannot vote, so the other ranks are left waiting. */
    if (enter_group(launcher, group, error) != PGC_OK) return PGC_GROUP_ERROR;

    pgc_launcher_begin(launcher);
    if (vote(launcher, launcher->description->fingerprint,
             "the ranks hold different programs; give each the same model, flags and --cpu") &&
        vote(launcher, state != NULL, "some ranks have bound a state, and others none") && state)
        share_state(launcher, state);
    pgc_status status = pgc_launcher_finish(launcher, error);
    if (status != PGC_OK) pgc_leave_group(launcher);
    return status;
}
