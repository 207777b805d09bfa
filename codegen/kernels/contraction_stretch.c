/* A matmul whose depth is taken a stretch at a time, so that what its tiles read stays in the
 * cache.
 *
 * Neighbouring tasks have the same block of rows. A thread that has several takes them as one run,
 * which goes through each stretch of the left operand once. That changes no sum's order. */
#include <assert.h>

#include "codegen/kernels/contraction.h"
#include "runtime/generated.h"

typedef struct Run {
    Dims grid; /* products, blocks, panels */
    Dim line;  /* its product and block, as one number */
    Dim block;
    Dim first, end; /* its panels */
} Run;

int64_t panels_in_run(const KernelBuilder *k) {
    int64_t panels = op_int(k->fused, "run");
    return panels ? panels : 1;
}

static int64_t block_rows(const KernelBuilder *k) { return k->rows * tiles_in_block(k); }

static Dim stretch_of(const Contraction *c) { return dim_of(op_int(c->k->fused, "depth")); }

Inst *is_last_stretch(const Contraction *c) {
    LoopFunction *f = c->k->f;
    return loop_not(f, loop_less(f, dim_add(c->first_step, stretch_of(c)), c->depth_shape.at[0]));
}

/* Returns the scratch memory that it has borrowed. */
static Inst *reserve_memory(Contraction *c) {
    static_assert(SUMS_BYTES + 2 * COPY_BYTES <= SCRATCH_BYTES, "the verifier's limits must fit");
    KernelBuilder *k = c->k;
    Inst *scratch = kernel_borrow_scratch(k);
    if (!dim_proves_le(c->steps, stretch_of(c))) c->sums = scratch;
    if (op_bool(k->fused, "copy_left"))
        c->left_copy = loop_address(k->f, scratch, U8, dim_of(SUMS_BYTES));
    if (!is_packed(c->right))
        c->panel = loop_address(k->f, scratch, U8, dim_of(SUMS_BYTES + COPY_BYTES));
    return scratch;
}

static Dim either(LoopFunction *f, Inst *condition, Dim a, Dim b, Dim extent) {
    if (dim_is(extent, 1)) return dim_of(0);
    return loop_name(f, loop_select(f, condition, loop_index(f, a), loop_index(f, b)), extent);
}

/* What follows the stretch of `panel`: the same of the run's next panel, or the run's next stretch,
 * or the task after the run. */
static Corner next_corner(const Contraction *c, const Run *run, Dim panel) {
    LoopFunction *f = c->k->f;
    Dim panels = run->grid.at[2], lines = dim_mul(run->grid.at[0], run->grid.at[1]);
    Dim depth = c->depth_shape.at[0], next = dim_plus(panel, 1), zero = dim_of(0);
    Inst *in_run = loop_less(f, next, run->end), *in_line = loop_less(f, next, panels);
    Inst *is_last = is_last_stretch(c);
    Corner corner = {.panel = either(f, in_line, next, zero, panels)};
    if (c->sums) {
        Dim step = either(f, is_last, zero, dim_add(c->first_step, stretch_of(c)), depth);
        corner.first_step = either(f, in_run, c->first_step, step, depth);
        corner.panel = either(f, loop_and(f, loop_not(f, in_run), loop_not(f, is_last)), run->first,
                              corner.panel, panels);
    }
    Dim next_line = dim_min(dim_plus(run->line, 1), dim_plus(lines, -1));
    Dim line = either(f, loop_and(f, is_last, loop_not(f, in_line)), next_line, run->line, lines);
    corner.outer = loop_let_unflattened(f, dim_div(line, run->grid.at[1]), c->outer_shape);
    return corner;
}

static void emit_stretch(const Contraction *of_run, const Run *run) {
    KernelBuilder *k = of_run->k;
    LOOP_RANGE (k->f, panel, run->first, run->end, run->grid.at[2]) {
        Contraction c = *of_run;
        Corner ahead = next_corner(&c, run, panel);
        c.ahead = op_bool(k->fused, "prefetch") ? &ahead : NULL;
        c.turn = loop_let(k->f, dim_sub(panel, run->first), dim_of(panels_in_run(k)));
        emit_panel(&c, run->block, panel);
    }
}

/* `is_new` says whether the thread's last run had another block. */
static void emit_run(Contraction c, const Run *run, Inst *is_new) {
    LoopFunction *f = c.k->f;
    Dim depth = c.depth_shape.at[0], stretch = stretch_of(&c);
    if (!c.sums) {
        if (c.left_copy)
            WHEN (f, is_new) copy_left(&c);
        emit_stretch(&c, run);
        return;
    }
    bool even = dim_is(dim_mod(depth, stretch), 0) && dim_proves_le(stretch, depth);
    /* An empty depth still has an epilogue. */
    LOOP (f, number, dim_max(dim_ceil_div(depth, stretch), dim_of(1))) {
        c.first_step = dim_mul(number, stretch);
        c.steps = even ? stretch : dim_min(dim_sub(depth, c.first_step), stretch);
        if (c.left_copy) copy_left(&c);
        emit_stretch(&c, run);
    }
}

void emit_stretches(Contraction c, Dims grid) {
    KernelBuilder *k = c.k;
    LoopFunction *f = k->f;
    Inst *scratch = reserve_memory(&c);
    Dim panels = grid.at[2], lines = dim_mul(grid.at[0], grid.at[1]);
    Dim most = dim_of(panels_in_run(k));
    LOOP_RANGE (f, line, dim_div(k->begin, panels), dim_ceil_div(k->end, panels), lines) {
        Dims at = loop_let_unflattened(f, line, dims_slice(grid, 0, 2));
        c.outer = loop_let_unflattened(f, at.at[0], c.outer_shape);
        c.first_row = dim_times(at.at[1], block_rows(k));
        Dim before = dim_mul(line, panels);
        Dim first = loop_let(f, dim_max(dim_sub(k->begin, before), dim_of(0)), panels);
        Dim end = loop_let(f, dim_min(dim_sub(k->end, before), panels), dim_plus(panels, 1));
        LOOP_RANGE (f, number, dim_of(0), dim_ceil_div(dim_sub(end, first), most),
                    dim_ceil_div(panels, most)) {
            Run run = {grid, line, at.at[1], dim_add(first, dim_mul(number, most))};
            run.end = dim_min(dim_add(run.first, most), end);
            emit_run(c, &run, loop_less(f, number, dim_of(1)));
        }
    }
    kernel_return_scratch(k, scratch);
}
