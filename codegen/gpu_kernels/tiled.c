/* The loops of a tiled contraction, and its epilogue. */
#include "codegen/gpu_kernels/tiled.h"

enum { QUAD = 4 };

static const Multiplier *multiplier_of(const Tiling *t) {
    return t->multiplier == PRECISION_FP32 ? &fma_multiplier : &mma_multiplier;
}

static void clear_totals(Tiling *t) {
    LoopFunction *f = t->k->f;
    int lanes = multiplier_of(t)->lanes;
    int count = t->tile.warp_rows * t->tile.warp_columns / WARP_SIZE / lanes;
    t->totals = NEW_ARRAY(f->arena, Inst *, count);
    for (int i = 0; i < count; i++) t->totals[i] = loop_variable(f, loop_number(f, F32, 0), lanes);
}

static Dim slot_of(const Tiling *t, Dim turn) {
    Dim stages = dim_of(t->tile.stages);
    return loop_let(t->k->f, dim_mod(turn, stages), stages);
}

/* A turn copies one step, and multiplies the one that is `lag` steps behind it, which lies in the
 * next slot. So one barrier says both that this has arrived, and that the last turn's is free. */
static void emit_turns(const Tiling *t) {
    LoopFunction *f = t->k->f;
    int lag = t->tile.stages - 1;
    bool awaits = copies_asynchronously(t, &t->left) || copies_asynchronously(t, &t->right);
    LOOP (f, turn, dim_plus(t->steps, lag)) {
        if (awaits) loop_await_copies(f, lag - 1);
        loop_barrier(f);
        Dim slot = slot_of(t, turn);
        Inst *copies = loop_less(f, turn, t->steps);
        WHEN (f, copies) {
            Dim step = loop_let(f, turn, t->steps);
            start_copies(t, &t->left, step, slot);
            start_copies(t, &t->right, step, slot);
        }
        if (awaits) loop_commit_copies(f);
        WHEN (f, loop_less(f, dim_of(lag - 1), turn))
            multiplier_of(t)->multiply(t, slot_of(t, dim_plus(turn, 1)));
        WHEN (f, copies) {
            finish_copies(t, &t->left, slot);
            finish_copies(t, &t->right, slot);
        }
    }
}

Access tile_access(const Tiling *t, Dim row, Dim column, int lanes) {
    Dim offset = dim_add(dim_times(row, t->tile.columns + LINE_PADDING), column);
    return (Access){t->shared, F32, offset, lanes};
}

static int vector_lanes(const Op *fused) {
    int widest = 2;
    for (int i = 0; i < op_result_count(fused); i++)
        if (dtype_size(value_dtype(op_result(fused, i))) > widest) widest = sizeof(float);
    return GPU_VECTOR_BYTES / widest;
}

/* Going through shared memory gives neighbouring threads neighbouring columns, whatever their
 * registers held, and lets the epilogue be built once. No vector straddles the last column. */
static void emit_epilogue(const Tiling *t) {
    KernelBuilder *k = t->k;
    LoopFunction *f = k->f;
    int lanes = loop_dim_divisor(t->c.columns, vector_lanes(k->fused));
    Dims vectors = DIMS(dim_of(t->tile.rows), dim_of(t->tile.columns / lanes));
    LOOP (f, round, dim_div(dims_product(vectors), dim_of(f->threads))) {
        Dims at = dims_unflatten(dim_add(dim_times(round, f->threads), k->thread), vectors);
        Dim rows = dims_product(t->c.row_shape), across = dim_div(t->c.columns, dim_of(lanes));
        Dim row = dim_add(t->left.first, at.at[0]);
        Dim vector = dim_add(dim_div(t->right.first, dim_of(lanes)), at.at[1]);
        Inst *has_row = loop_less(f, row, rows);
        WHEN (f, loop_and(f, has_row, loop_less(f, vector, across))) {
            Dims position = row_position(&t->c, loop_let(f, row, rows));
            Dim column = dim_times(loop_let(f, vector, across), lanes);
            k->span = span_create(f, column, dim_of(lanes), lanes);
            Inst *totals =
                loop_load(f, tile_access(t, at.at[0], dim_times(at.at[1], lanes), lanes));
            kernel_finish(k, result_index(&t->c, position, k->span.index), totals);
            k->span = SCALAR_SPAN;
        }
    }
}

/* The next task's first barrier keeps it off the totals. */
static void emit_task(Tiling *t) {
    LoopFunction *f = t->k->f;
    t->left.source = find_source(t, &t->left);
    t->right.source = find_source(t, &t->right);
    plan_copies(t, &t->left);
    plan_copies(t, &t->right);
    clear_totals(t);
    emit_turns(t);
    loop_barrier(f);
    multiplier_of(t)->store_totals(t);
    loop_barrier(f);
    emit_epilogue(t);
}

static Tiling describe_tiling(KernelBuilder *k) {
    BlockTile tile = kernel_block_tile(k->fused);
    Tiling t = {k, contraction_describe(k), tile, multiplier_for(k->anchor, k->target)};
    t.staged = t.multiplier == PRECISION_BF16 ? BF16 : F32;
    t.shared = loop_shared(k->f, block_tile_shared_bytes(tile, t.multiplier));
    t.steps = dim_ceil_div(dims_product(t.c.depth_shape), dim_of(tile.depth));
    t.step = dim_new_index(k->f->dims, "step", t.steps);

    Dims place = loop_let_unflattened(k->f, k->thread,
                                      DIMS(dim_of(tile.rows / tile.warp_rows),
                                           dim_of(tile.columns / tile.warp_columns),
                                           dim_of(WARP_SIZE / QUAD), dim_of(QUAD)));
    t.quad = place.at[2];
    t.member = place.at[3];
    t.left = (Operand){t.c.left, true, tile.rows, tile.warp_rows,
                       .warp_first = dim_times(place.at[0], tile.warp_rows)};
    t.right =
        (Operand){t.c.right,
                  false,
                  tile.columns,
                  tile.warp_columns,
                  .warp_first = dim_times(place.at[1], tile.warp_columns),
                  .start = tile.stages * block_tile_slot_bytes(tile, tile.rows, t.multiplier) /
                           staged_bytes(t.multiplier)};
    return t;
}

bool kernel_is_tiled(const KernelBuilder *k) {
    BlockTile tile = kernel_block_tile(k->fused);
    return tile.rows && !dim_is(contraction_sizes(k->anchor).depth, 0) &&
           block_tile_shared_bytes(tile, multiplier_for(k->anchor, k->target)) <=
               k->target->gpu_shared_bytes - k->f->shared_bytes - SHARED_ALIGNMENT;
}

Dim emit_gpu_tiled_contraction(KernelBuilder *k) {
    LoopFunction *f = k->f;
    Tiling t = describe_tiling(k);
    Dims grid = DIMS(t.c.groups, dims_product(t.c.outer_shape),
                     dim_ceil_div(dims_product(t.c.row_shape), dim_of(t.tile.rows)),
                     dim_ceil_div(t.c.columns, dim_of(t.tile.columns)));
    FOR_EACH_TASK(f, task, dims_product(grid)) {
        Dims at = loop_let_unflattened(f, task, grid);
        t.c.group = at.at[0];
        t.c.outer = loop_let_unflattened(f, at.at[1], t.c.outer_shape);
        t.left.first = dim_times(at.at[2], t.tile.rows);
        t.right.first = dim_times(at.at[3], t.tile.columns);
        emit_task(&t);
    }
    return dims_product(grid);
}
