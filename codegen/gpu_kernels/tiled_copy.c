/* Copying an operand's slabs into shared memory. A slab keeps the lines that its source has, so
 * nothing is transposed on the way. Neighbouring threads take neighbouring runs. */
#include "codegen/gpu_kernels/tiled.h"
#include "ir/core/dim_terms.h"

enum {
    MOST_KEPT_RUNS =
        4, /* each takes registers for its address, its bounds and maybe its elements */
    LEAST_ASYNC_BYTES = 4,
    BANK_VECTORS = 8, /* shared memory serves this many at once, if they lie in different banks */
};

/* An index in two parts: a value that is the same at each step, and a Dim that depends on it. */
typedef struct Moving {
    Inst *start;
    Dim shift;
} Moving;

/* One of the runs that a thread copies at each step. */
struct Run {
    Dim line, run;       /* in the slab */
    Inst *exists;        /* false if the slab has fewer runs than the block has threads */
    Inst *always_inside; /* of the bounds that do not move */
    Moving *indices;     /* for the others */
    Moving address;
    Inst *held; /* a variable for its elements, if they go through registers */
};

static int line_count(const Tiling *t, const Operand *operand) {
    return operand->source.along_depth ? operand->extent : t->tile.depth;
}

static int line_length(const Tiling *t, const Operand *operand) {
    return operand->source.along_depth ? t->tile.depth : operand->extent;
}

static int runs_in_line(const Tiling *t, const Operand *operand) {
    return line_length(t, operand) / operand->source.width;
}

static int runs_of_thread(const Tiling *t, const Operand *operand) {
    int threads = t->k->f->threads;
    return (line_count(t, operand) * runs_in_line(t, operand) + threads - 1) / threads;
}

static Access line_access(const Tiling *t, const Operand *operand, Dim slot, Dim line, Dim along) {
    int bytes = staged_bytes(t->multiplier);
    int padding = operand->source.along_depth ? GPU_VECTOR_BYTES / bytes : LINE_PADDING;
    Dim slab =
        dim_times(slot, block_tile_slot_bytes(t->tile, operand->extent, t->multiplier) / bytes);
    Dim within = dim_add(dim_times(line, line_length(t, operand) + padding), along);
    return (Access){t->shared, memory_dtype(t->staged),
                    dim_plus(dim_add(slab, within), operand->start), 1};
}

Access slab_access(const Tiling *t, const Operand *operand, Dim slot, Dim position, Dim depth) {
    return operand->source.along_depth ? line_access(t, operand, slot, position, depth)
                                       : line_access(t, operand, slot, depth, position);
}

bool copies_asynchronously(const Tiling *t, const Operand *operand) {
    const Source *source = &operand->source;
    return t->k->target->gpu_version >= 80 && source->place.buffer &&
           source->place.dtype == t->staged &&
           source->width * staged_bytes(t->multiplier) >= LEAST_ASYNC_BYTES;
}

/* ---- Aiming ---- */

/* One of the source's Dims, for this run at `t->step`. */
static Dim for_run(const Tiling *t, const Operand *operand, const Run *run, Dim d) {
    const Source *source = &operand->source;
    Dim depth = dim_times(t->step, t->tile.depth);
    Dim line = source->along_depth ? operand->first : depth;
    Dim first = dim_div(source->along_depth ? depth : operand->first, dim_of(source->width));
    d = dim_substitute(d, source->line, dim_add(line, run->line));
    return dim_substitute(d, source->run, dim_add(first, run->run));
}

/* The terms that depend on the step, and the constant, which costs no register there. */
static Dim moving_part(const Tiling *t, Dim d) {
    Dim part = dim_of(d.constant);
    for (int i = 0; i < dim_term_count(d); i++) {
        Dim term = dim_from_term(d.sum->pool, d.sum->terms[i]);
        if (dim_depends_on(term, t->step)) part = dim_add(part, term);
    }
    return part;
}

static void aim_bound(const Tiling *t, Run *run, int number, Bound bound) {
    LoopFunction *f = t->k->f;
    if (!dim_depends_on(bound.index, t->step)) {
        run->always_inside =
            loop_and(f, run->always_inside, loop_inside(f, bound.index, bound.size));
        return;
    }
    Dim shift = moving_part(t, bound.index);
    DType dtype = loop_dim_fits_i32(bound.index) && loop_dim_fits_i32(bound.size) ? I32 : I64;
    run->indices[number] =
        (Moving){loop_cast(f, loop_index(f, dim_sub(bound.index, shift)), dtype), shift};
}

static Run aim_run(const Tiling *t, const Operand *operand, Dim number) {
    LoopFunction *f = t->k->f;
    const Source *source = &operand->source;
    Dim across = dim_of(runs_in_line(t, operand)), skipped = dim_times(number, f->threads);
    Run run = {dim_add(operand->own_line, dim_div(skipped, across)),
               dim_add(operand->own_run, dim_mod(skipped, across)),
               .always_inside = loop_int(f, BOOL, true),
               NEW_ARRAY(f->arena, Moving, source->bounds.count)};
    run.exists = loop_less(f, run.line, dim_of(line_count(t, operand)));
    for (int i = 0; i < source->bounds.count; i++) {
        Bound bound = source->bounds.items[i];
        aim_bound(t, &run, i, (Bound){for_run(t, operand, &run, bound.index), bound.size});
    }
    DType held = source->place.buffer ? memory_dtype(source->place.dtype)
                                      : register_dtype(value_dtype(operand->value));
    if (!copies_asynchronously(t, operand))
        run.held = loop_variable(f, loop_number(f, held, 0), source->width);
    if (!source->place.buffer) return run;
    Dim offset = for_run(t, operand, &run, source->place.offset), shift = moving_part(t, offset);
    run.address =
        (Moving){loop_address(f, source->place.buffer, held, dim_sub(offset, shift)), shift};
    return run;
}

/* The runs of `count`, from number `first` on. */
static Run *aim_runs(const Tiling *t, const Operand *operand, Dim first, int count) {
    Run *runs = NEW_ARRAY(t->k->f->arena, Run, count);
    for (int i = 0; i < count; i++) runs[i] = aim_run(t, operand, dim_plus(first, i));
    return runs;
}

/* Threads that store together take lines so far apart that the padding adds up to a line. */
static Dim spread_over_banks(Dim line, int vectors) {
    Dims parts = dims_unflatten(
        line, DIMS(dim_of(MOST_BLOCK_THREADS), dim_of(vectors), dim_of(BANK_VECTORS / vectors)));
    return dim_add(dim_times(parts.at[0], BANK_VECTORS),
                   dim_add(dim_times(parts.at[2], vectors), parts.at[1]));
}

void plan_copies(const Tiling *t, Operand *operand) {
    LoopFunction *f = t->k->f;
    int across = runs_in_line(t, operand), count = runs_of_thread(t, operand);
    Dim line = dim_div(t->k->thread, dim_of(across));
    if (across < BANK_VECTORS) line = spread_over_banks(line, across);
    operand->own_line = loop_let(f, line, dim_of((f->threads + across - 1) / across));
    operand->own_run = loop_let(f, dim_mod(t->k->thread, dim_of(across)),
                                dim_of(across < f->threads ? across : f->threads));
    operand->runs = count <= MOST_KEPT_RUNS ? aim_runs(t, operand, dim_of(0), count) : NULL;
}

/* ---- Copying ---- */

static Inst *is_inside(const Tiling *t, const Source *source, const Run *run, Dim step) {
    LoopFunction *f = t->k->f;
    Inst *inside = run->always_inside;
    for (int i = 0; i < source->bounds.count; i++) {
        Inst *index = run->indices[i].start;
        if (!index) continue;
        Inst *shift = loop_index(f, dim_substitute(run->indices[i].shift, t->step, step));
        index = loop_binary(f, SCALAR_ADD, index, loop_cast(f, shift, index->dtype));
        Inst *size = loop_cast(f, loop_index(f, source->bounds.items[i].size), index->dtype);
        inside = loop_and(f, inside, loop_not(f, loop_with(f, SCALAR_LT, index, 0)));
        inside = loop_and(f, inside, loop_binary(f, SCALAR_LT, index, size));
    }
    return inside;
}

static Access source_access(const Tiling *t, const Source *source, const Run *run, Dim step) {
    return (Access){run->address.start, memory_dtype(source->place.dtype),
                    dim_substitute(run->address.shift, t->step, step), source->width};
}

static Access target_access(const Tiling *t, const Operand *operand, const Run *run, Dim slot) {
    int width = operand->source.width;
    Access access = line_access(t, operand, slot, run->line, dim_times(run->run, width));
    access.lanes = width;
    return access;
}

static Inst *address_of(LoopFunction *f, Access access) {
    return loop_address(f, access.base, access.element, access.offset);
}

static Inst *read_run(const Tiling *t, const Operand *operand, const Run *run, Dim step) {
    const Source *source = &operand->source;
    if (source->place.buffer) return loop_load(t->k->f, source_access(t, source, run, step));
    Dims index = source->index;
    for (int i = 0; i < index.count; i++) {
        Dim at = dim_substitute(for_run(t, operand, run, index.at[i]), t->step, step);
        index.at[i] = loop_let(t->k->f, at, value_dim(operand->value, i));
    }
    return kernel_element(t->k, operand->value, index);
}

static void start_run(const Tiling *t, const Operand *operand, const Run *run, Dim step, Dim slot) {
    LoopFunction *f = t->k->f;
    const Source *source = &operand->source;
    Inst *inside = is_inside(t, source, run, step);
    if (run->held) {
        loop_set(f, run->held, loop_number(f, run->held->dtype, 0));
        WHEN (f, loop_and(f, run->exists, inside))
            loop_set(f, run->held, read_run(t, operand, run, step));
        return;
    }
    WHEN (f, run->exists) {
        Inst *to = address_of(f, target_access(t, operand, run, slot));
        loop_copy_async(f, to, address_of(f, source_access(t, source, run, step)),
                        source->width * staged_bytes(t->multiplier), inside);
    }
}

static Inst *as_staged(const Tiling *t, const Operand *operand, Inst *held) {
    const Place *place = &operand->source.place;
    if (place->buffer && t->staged == BF16) return held;
    if (place->buffer) held = from_memory(t->k->f, held, place->dtype);
    return to_memory(t->k->f, t->multiplier == PRECISION_FP32 ? as_factor(&t->c, held) : held,
                     t->staged);
}

static void finish_runs(const Tiling *t, const Operand *operand, const Run *runs, int count,
                        Dim slot) {
    LoopFunction *f = t->k->f;
    for (const Run *run = runs; run < runs + count && run->held; run++)
        WHEN (f, run->exists) {
            Inst *elements = as_staged(t, operand, loop_get(f, run->held));
            loop_store(f, target_access(t, operand, run, slot), elements);
        }
}

void start_copies(const Tiling *t, const Operand *operand, Dim step, Dim slot) {
    int count = runs_of_thread(t, operand);
    if (operand->runs) {
        for (int i = 0; i < count; i++) start_run(t, operand, &operand->runs[i], step, slot);
        return;
    }
    LOOP (t->k->f, batch, dim_of(count / MOST_KEPT_RUNS)) {
        Run *runs = aim_runs(t, operand, dim_times(batch, MOST_KEPT_RUNS), MOST_KEPT_RUNS);
        for (int i = 0; i < MOST_KEPT_RUNS; i++) start_run(t, operand, &runs[i], step, slot);
        finish_runs(t, operand, runs, MOST_KEPT_RUNS, slot);
    }
}

void finish_copies(const Tiling *t, const Operand *operand, Dim slot) {
    if (operand->runs) finish_runs(t, operand, operand->runs, runs_of_thread(t, operand), slot);
}
