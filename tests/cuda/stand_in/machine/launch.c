/* Blocks run one after another, and their warps take turns between barriers. */
#include "tests/cuda/stand_in/machine/heap.h"
#include "tests/cuda/stand_in/machine/shadow.h"

static void fill_row(Warp *warp, Slot slot, bool is_wide, uint64_t value) {
    for (uint32_t lane = 0; lane < LANES; lane++) write_lane(warp, slot, is_wide, lane, value);
}

void *allocate(Block *block, size_t bytes) {
    char *data = arena_try_alloc(block->arena, bytes + 1);
    if (!data) {
        *block->fault = (Fault){FAULT_OTHER, "the stand-in is out of memory"};
        longjmp(block->on_fault, 1);
    }
    return data;
}

static char *make_garbage(Block *block, size_t bytes) {
    return memset(allocate(block, bytes), GARBAGE, bytes);
}

static void number_threads(Warp *warp) {
    const Launch *launch = warp->block->launch;
    for (uint32_t axis = 0; axis < 3; axis++) {
        fill_row(warp, (SPECIAL_NTID + axis) * ROW_BYTES, false, launch->block[axis]);
        fill_row(warp, (SPECIAL_NCTAID + axis) * ROW_BYTES, false, launch->grid[axis]);
    }
    fill_row(warp, SPECIAL_WARPID * ROW_BYTES, false, warp->index);
    for (uint32_t lane = 0; lane < LANES; lane++) {
        uint32_t rest = warp->index * LANES + lane;
        for (uint32_t axis = 0; axis < 3; axis++) {
            write_lane(warp, (SPECIAL_TID + axis) * ROW_BYTES, false, lane,
                       rest % launch->block[axis]);
            rest /= launch->block[axis];
        }
        write_lane(warp, SPECIAL_LANEID * ROW_BYTES, false, lane, lane);
        if (!rest) warp->threads |= lane_bit[lane];
    }
}

static void make_block(Block *block) {
    const Launch *launch = block->launch;
    const Kernel *kernel = launch->kernel;
    block->warp_count = (launch->block[0] * launch->block[1] * launch->block[2] - 1) / LANES + 1;
    block->warps = NEW_ARRAY(block->arena, Warp, block->warp_count);
    block->shared_bytes = kernel->shared_bytes + launch->dynamic_bytes;
    block->shared = make_garbage(block, block->shared_bytes);
    block->shadow = make_shadow(block);
    for (uint32_t i = 0; i < block->warp_count; i++) {
        Warp *warp = &block->warps[i];
        warp->block = block;
        warp->index = i;
        warp->registers = make_garbage(block, kernel->register_bytes);
        warp->local = make_garbage(block, (size_t)kernel->local_bytes * LANES);
        number_threads(warp);
        for (int k = 0; k < kernel->constants.count; k++) {
            const Constant *constant = &kernel->constants.items[k];
            uint32_t start = constant->is_dynamic ? SHARED_START + kernel->shared_bytes : 0;
            fill_row(warp, constant->slot, constant->is_wide, start + constant->value);
        }
    }
}

static void start_warp(Warp *warp) {
    for (uint32_t axis = 0; axis < 3; axis++)
        fill_row(warp, (SPECIAL_CTAID + axis) * ROW_BYTES, false, warp->block->index[axis]);
    warp->live = warp->threads;
    warp->paths[0] = (Path){0, warp->threads};
    warp->path_count = 1;
    run_warp(warp, true);
}

/* Returns false if every warp has exited instead. */
static bool pass_barrier(Block *block) {
    const Warp *first = NULL;
    for (uint32_t i = 0; i < block->warp_count && !first; i++)
        if (block->warps[i].barrier) first = &block->warps[i];
    if (!first) return false;
    const Instruction *barrier = first->barrier;
    for (uint32_t i = 0; i < block->warp_count; i++) {
        const Instruction *other = block->warps[i].barrier;
        if (!other)
            fault(first, barrier, 0, FAULT_OTHER, "thread %u has exited before this barrier",
                  i * LANES);
        if (other != barrier)
            fault(first, barrier, 0, FAULT_OTHER,
                  "thread %u does not reach this barrier, but the one on line %d", i * LANES,
                  other->line);
        block->warps[i].barrier = NULL;
    }
    if (barrier->run) barrier->run(block->warps, barrier, ALL_LANES);
    order_block(block);
    return true;
}

/* The last block may have exited without waiting for them. */
static void drop_copies(Warp *warp) {
    for (int i = 0; i < warp->copies.count; i++)
        note_arrival(warp, warp->copies.items[i].to, warp->copies.items[i].bytes);
    warp->copies.count = 0;
}

static void run_block(Block *block) {
    for (uint32_t i = 0; i < block->warp_count; i++) drop_copies(&block->warps[i]);
    forget_shared(block);
    /* All warps reach their first branch before any goes on, as if they had started together. */
    for (uint32_t i = 0; i < block->warp_count; i++) start_warp(&block->warps[i]);
    do {
        for (uint32_t i = 0; i < block->warp_count; i++) run_warp(&block->warps[i], false);
    } while (pass_barrier(block));
}

static void run_grid(Block *block) {
    if (setjmp(block->on_fault)) return;
    make_block(block);
    const uint32_t *grid = block->launch->grid;
    uint32_t *index = block->index;
    for (index[2] = 0; index[2] < grid[2]; index[2]++)
        for (index[1] = 0; index[1] < grid[1]; index[1]++)
            for (index[0] = 0; index[0] < grid[0]; index[0]++) run_block(block);
}

Fault run_kernel(const Launch *launch) {
    Fault result = {NO_FAULT};
    Block block = {.launch = launch, .arena = arena_create(), .fault = &result};
    run_grid(&block);
    arena_destroy(block.arena);
    return result;
}
