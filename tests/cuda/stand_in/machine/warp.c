/* Divergence. The path that is furthest behind runs first, so paths join where they meet. One that
 * reaches a collective instruction waits there for the other lanes. */
#include "tests/cuda/stand_in/machine/warp.h"

#include <limits.h>
#include <stdio.h>

void fault(const Warp *warp, const Instruction *in, uint32_t lane, FaultKind kind,
           const char *format, ...) {
    Block *block = warp->block;
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    const uint32_t *grid = block->launch->grid, *index = block->index;
    block->fault->kind = kind;
    (void)snprintf(block->fault->message, sizeof block->fault->message,
                   "kernel %s, line %d, block %u, thread %u: %s", block->launch->kernel->name,
                   in->line, index[0] + grid[0] * (index[1] + grid[1] * index[2]),
                   warp->index * LANES + lane, reason);
    longjmp(block->on_fault, 1);
}

static void add_path(Warp *warp, Path path) {
    if (path.lanes) warp->paths[warp->path_count++] = path;
}

/* Removes the paths that are at an instruction, and returns their lanes. */
static Mask take_paths(Warp *warp, int at) {
    Mask lanes = 0;
    for (int i = warp->path_count - 1; i >= 0; i--) {
        if (warp->paths[i].next != at) continue;
        lanes |= warp->paths[i].lanes;
        warp->paths[i] = warp->paths[--warp->path_count];
    }
    return lanes;
}

/* INT_MAX if every path waits. */
static int earliest_path(const Warp *warp) {
    int earliest = INT_MAX;
    for (int i = 0; i < warp->path_count; i++)
        if (!warp->paths[i].is_waiting && warp->paths[i].next < earliest)
            earliest = warp->paths[i].next;
    return earliest;
}

static Mask guarded(const Warp *warp, const Instruction *in, Mask lanes) {
    return lanes & (PREDICATE_AT(in->guard) ^ in->guard_flip);
}

/* The lanes that those in `mask` wait for. */
static Mask awaited(const Warp *warp, const Instruction *in, Mask mask) {
    if (in->flow != FLOW_MEMBERS) return mask ? warp->threads : 0;
    Mask all = 0;
    FOR_EACH_LANE (lane, mask) {
        Mask members = ROW(Mask, in->members)[lane];
        if (!(members & lane_bit[lane]))
            fault(warp, in, lane, FAULT_OTHER, "the member mask %#x leaves this lane out", members);
        all |= members;
    }
    return all & warp->threads;
}

/* Returns whether the lanes go on. */
static bool meet(Warp *warp, const Instruction *in, int at, Mask *lanes) {
    *lanes |= take_paths(warp, at);
    Mask mask = guarded(warp, in, *lanes);
    if (awaited(warp, in, mask) & ~mask) {
        add_path(warp, (Path){at, mask, true});
        add_path(warp, (Path){at + 1, *lanes & ~mask});
        return false;
    }
    if (mask && in->flow == FLOW_BARRIER) {
        warp->barrier = in;
        add_path(warp, (Path){at + 1, *lanes});
        return false;
    }
    if (mask) in->run(warp, in, mask);
    return true;
}

/* Runs lanes until they split, stop, or pass another path. */
static void run_path(Warp *warp, int at, Mask lanes, bool only_start) {
    const Instruction *code = warp->block->launch->kernel->code.items;
    for (int limit = earliest_path(warp); at < limit;) {
        const Instruction *in = &code[at];
        Mask mask = guarded(warp, in, lanes);
        if (__builtin_expect(in->flow == FLOW_NEXT, true)) {
            if (mask) in->run(warp, in, mask);
            at++;
        } else if (only_start) {
            break;
        } else if (in->flow == FLOW_EXIT) {
            warp->live &= ~mask;
            lanes &= ~mask;
            at++;
            if (!lanes) return;
        } else if (in->flow != FLOW_BRANCH) {
            if (!meet(warp, in, at++, &lanes)) return;
        } else if (mask && mask != lanes) {
            add_path(warp, (Path){in->target, mask});
            add_path(warp, (Path){at + 1, lanes & ~mask});
            return;
        } else {
            at = mask ? in->target : at + 1;
        }
    }
    add_path(warp, (Path){at, lanes});
}

static _Noreturn void report_stuck(const Warp *warp) {
    const Path *path = &warp->paths[0];
    const Instruction *in = &warp->block->launch->kernel->code.items[path->next];
    uint32_t missing = first_lane(awaited(warp, in, path->lanes) & ~path->lanes);
    fault(warp, in, first_lane(path->lanes), FAULT_OTHER, "thread %u %s this %s",
          warp->index * LANES + missing,
          warp->live & lane_bit[missing] ? "does not reach" : "has exited before",
          in->flow == FLOW_BARRIER ? "barrier" : "collective instruction");
}

void run_warp(Warp *warp, bool only_start) {
    while (warp->live && !warp->barrier) {
        int at = earliest_path(warp);
        if (at == INT_MAX) report_stuck(warp);
        run_path(warp, at, take_paths(warp, at), only_start);
        if (only_start) return;
    }
}
