/* Finding how an operand is best read: along which of its axes its elements lie side by side, how
 * many of them at a time, and where they are zeros. Each guess is tried by following a symbolic
 * index through the views in front of the operand. */
#include <stdlib.h>

#include "codegen/gpu_kernels/tiled.h"

static Dim position_count(const Tiling *t, const Operand *operand) {
    return operand->is_left ? dims_product(t->c.row_shape) : t->c.columns;
}

static Dim round_up(Dim size, int unit) {
    return dim_times(dim_ceil_div(size, dim_of(unit)), unit);
}

static void add_bound(const Tiling *t, Source *source, Dim index, Dim size) {
    if (!dim_proves_le(dim_of(0), index) || !dim_proves_lt(index, size))
        VEC_PUSH(t->k->f->arena, &source->bounds, (Bound){index, size});
}

static void bound_by_window(const Tiling *t, Source *source) {
    if (!t->c.is_conv || !op_has_padding(t->k->anchor)) return;
    for (int i = 0, axis = window_first_axis(&t->c.window); i < t->c.window.size.count; i++, axis++)
        add_bound(t, source, source->index.at[axis], value_dim(t->c.left, axis));
}

static bool pads_with_zeros(const Op *op) {
    const Tensor *fill = op_is(op, "pad") ? value_constant(op_operand(op, 1)) : NULL;
    return fill && fill->data && tensor_get_float(fill, 0) == 0;
}

static Dims through_pad(const Tiling *t, Source *source, const Op *pad, Dims index) {
    Dims low = op_dims(pad, "low"), high = op_dims(pad, "high");
    for (int i = 0; i < index.count; i++) {
        if (dim_is(low.at[i], 0) && dim_is(high.at[i], 0)) continue;
        index.at[i] = dim_sub(index.at[i], low.at[i]);
        add_bound(t, source, index.at[i], value_dim(op_operand(pad, 0), i));
    }
    return index;
}

/* Finds the place, unless more than views and zeros lie in between. */
static void locate(const Tiling *t, Source *source, const Value *value) {
    Source found = *source;
    Dims index = source->index;
    for (const Op *op = value_op(value); op; op = value_op(value)) {
        bool is_view = op_class(op) == CLASS_VIEW;
        if (index_is_intricate(index) || (!is_view && !pads_with_zeros(op))) return;
        index = is_view ? op_def(op)->index(op, index) : through_pad(t, &found, op, index);
        value = op_operand(op, 0);
    }
    if (kernel_locate(t->k, value, index, &found.place)) *source = found;
}

/* Describes element `lane` of a run. */
static Source describe(const Tiling *t, const Operand *operand, bool along_depth, int width,
                       Dim lane) {
    const Contraction *c = &t->c;
    DimPool *pool = t->k->f->dims;
    Dim positions = round_up(position_count(t, operand), operand->extent);
    Dim depths = dim_times(t->steps, t->tile.depth);
    Source source = {along_depth, width};
    source.line = dim_new_index(pool, "line", along_depth ? positions : depths);
    source.run =
        dim_new_index(pool, "run", dim_div(along_depth ? depths : positions, dim_of(width)));
    Dim along = dim_add(dim_times(source.run, width), lane);
    Dim position = along_depth ? source.line : along, depth = along_depth ? along : source.line;

    Dims inner = dims_unflatten(depth, c->depth_shape);
    source.index = operand->is_left ? left_index(c, row_position(c, position), inner)
                                    : right_index(c, inner, position);
    add_bound(t, &source, depth, dims_product(c->depth_shape));
    if (operand->is_left) bound_by_window(t, &source);
    locate(t, &source, operand->value);
    /* A run that starts in the buffer ends in it, and positions past the last are never stored. */
    if (width > 1 && source.place.buffer && loop_dim_divisor(source.place.size, width) == width)
        position = dim_substitute(position, lane, dim_of(0));
    add_bound(t, &source, position, position_count(t, operand));
    return source;
}

static bool holds_for_whole_run(Bound bound, Dim lane, int width) {
    return !dim_depends_on(bound.index, lane) ||
           (loop_dim_divisor(bound.size, width) == width &&
            !dim_depends_on(dim_div(bound.index, dim_of(width)), lane));
}

/* Whether each run is aligned, lies side by side, and is all zeros or none. */
static bool try_runs(const Tiling *t, const Operand *operand, bool along_depth, int width,
                     Source *source) {
    Dim lane = dim_new_index(t->k->f->dims, "lane", dim_of(width));
    *source = describe(t, operand, along_depth, width, lane);
    Dim first = dim_sub(source->place.offset, lane);
    if (!source->place.buffer || !dim_is_valid(first) || dim_depends_on(first, lane) ||
        loop_dim_divisor(first, width) != width)
        return false;
    source->place.offset = first;
    for (Bound *bound = source->bounds.items;
         bound && bound < source->bounds.items + source->bounds.count; bound++) {
        if (!holds_for_whole_run(*bound, lane, width)) return false;
        bound->index = dim_substitute(bound->index, lane, dim_of(0));
    }
    return true;
}

static Source single_elements(const Tiling *t, const Operand *operand, bool along_depth) {
    return describe(t, operand, along_depth, 1, dim_of(0));
}

/* How far apart the first two elements of a line lie. */
static int64_t first_stride(const Source *source) {
    Dim offset = dim_substitute(source->place.offset, source->line, dim_of(0));
    Dim stride = dim_sub(dim_substitute(offset, source->run, dim_of(1)),
                         dim_substitute(offset, source->run, dim_of(0)));
    int64_t typical = dim_typical(stride);
    return typical == 0 || typical == INT64_MIN ? INT64_MAX : llabs(typical);
}

Source find_source(const Tiling *t, const Operand *operand) {
    Source source;
    for (int width = GPU_VECTOR_BYTES / staged_bytes(t->multiplier); width > 1; width /= 2)
        if (try_runs(t, operand, true, width, &source) ||
            try_runs(t, operand, false, width, &source))
            return source;
    /* Neighbouring threads should still read neighbouring elements. */
    Source usual = single_elements(t, operand, operand->is_left);
    Source other = single_elements(t, operand, !operand->is_left);
    return first_stride(&other) < first_stride(&usual) ? other : usual;
}
