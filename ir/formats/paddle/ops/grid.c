/* Ops that place elements by their index: grids, diagonals, shifts and repeats. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/axes.h"

static Dim arg_size(Node *n, const char *name) {
    Dims sizes = arg_dims(n, name);
    if (sizes.count == 1) return sizes.at[0];
    node_error(n, "expected one number as its %s, found %d", name, sizes.count);
    return dim_of(1);
}

/* ---- Grids ---- */

static Value *meshgrid(Node *n) {
    Builder *b = n->b;
    Values lines = arg_values(n, "x");
    if (lines.count > MAX_RANK)
        return node_error(n, "expected at most %d operands, found %d", MAX_RANK, lines.count);
    Dims shape = {lines.count};
    for (int i = 0; i < lines.count; i++) {
        if (!node_check_rank(n, lines.at[i], 0, 1)) return ir_poison(b);
        shape.at[i] = dims_product(value_shape(lines.at[i]));
    }
    Value **grids = NEW_ARRAY(n->arena, Value *, lines.count);
    for (int i = 0; i < lines.count; i++)
        grids[i] = ir_broadcast(b, ir_align(b, lines.at[i], i, lines.count), shape);
    return node_results(n, (Values){grids, lines.count});
}

/* Each half is measured from its own end, so that both ends are exact. */
static Value *linspace(Node *n) {
    Builder *b = n->b;
    DType dtype = arg_dtype(n, "dtype", F32);
    Value *start = ir_cast(b, arg_scalar(n, "start", dtype, 0), F64);
    Value *stop = ir_cast(b, arg_scalar(n, "stop", dtype, 0), F64);
    Dim count = arg_size(n, "number"), one = dim_of(1);
    Value *steps = ir_dim(b, F64, dim_max(dim_sub(count, one), one));
    Value *step = ir_div(b, ir_sub(b, stop, start), steps);
    Value *index = ir_cast(b, ir_iota(b, DIMS(count), 0), F64);
    Value *rising = ir_add(b, start, ir_mul(b, step, index));
    Value *falling = ir_sub(b, stop, ir_mul(b, step, ir_sub(b, steps, index)));
    Value *half = ir_dim(b, F64, dim_max(dim_div(count, dim_of(2)), one));
    return ir_cast(b, ir_select(b, ir_binary(b, "lt", index, half), rising, falling), dtype);
}

static Value *sequence_mask(Node *n) {
    Builder *b = n->b;
    Value *lengths = arg_value(n, "x");
    Dim longest = arg_size(n, "max_len");
    DType dtype = arg_dtype(n, "out_dtype", I64);
    if (dim_proves_le(longest, dim_of(0)))
        return node_error(n, "unsupported mask without a maxlen, whose size depends on the data");
    Value *index = ir_cast(b, ir_iota(b, DIMS(longest), 0), value_dtype(lengths));
    Value *column = insert_axis(b, lengths, value_rank(lengths));
    return ir_cast(b, ir_binary(b, "lt", index, column), dtype);
}

/* ---- Diagonals. One with a positive offset lies above the main one. ---- */

static Value *is_on_diagonal(Builder *b, Dims shape, int64_t offset) {
    Value *column = ir_iota(b, shape, 1);
    return ir_binary_number(b, "eq", ir_sub(b, column, ir_iota(b, shape, 0)), (double)offset);
}

static Value *eye(Node *n) {
    Dim rows = arg_size(n, "num_rows"), columns = arg_size(n, "num_columns");
    Dims shape = DIMS(rows, dim_is(columns, -1) ? rows : columns);
    return ir_cast(n->b, is_on_diagonal(n->b, shape, 0), arg_dtype(n, "dtype", F32));
}

static int64_t arg_offset(Node *n) { return (int32_t)arg_int(n, "offset", 0); }

/* The two axes give way to a last one. */
static Value *diagonal(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    int64_t offset = arg_offset(n), top = offset < 0 ? -offset : 0, left = top + offset;
    int rank = value_rank(x), down = arg_axis(n, "axis1", 0, rank);
    int across = arg_axis(n, "axis2", 1, rank);
    if (!node_check_rank(n, x, 2, MAX_RANK)) return ir_poison(b);
    if (down == across) return node_error(n, "expected two axes, found %d twice", down);
    Dim rows = value_dim(x, down), columns = value_dim(x, across);
    Dim length = dim_max(dim_min(dim_plus(rows, -top), dim_plus(columns, -left)), dim_of(0));
    x = move_axis(b, move_axis(b, x, down, rank - 1), across - (across > down), rank - 1);
    Value *stride = ir_dim(b, I64, dim_plus(columns, 1));
    Value *first = ir_dim(b, I64, dim_plus(dim_times(columns, top), left));
    Value *index = ir_add(b, first, ir_mul(b, ir_iota(b, DIMS(length), 0), stride));
    return ir_gather(b, merge_axes(b, x, rank - 2, rank), index, rank - 2);
}

static Value *trace(Node *n) {
    Value *line = diagonal(n);
    if (value_is_poison(line)) return line;
    Ints last = INTS(value_rank(line) - 1);
    return drop_axes(n->b, ir_reduce(n->b, "reduce_sum", line, last), last);
}

/* A matrix gives its diagonal, and a vector becomes one. */
static Value *diag(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *fill = arg_scalar(n, "padding_value", value_dtype(x), 0);
    int64_t offset = arg_offset(n), margin = offset < 0 ? -offset : offset;
    if (!node_check_rank(n, x, 1, 2)) return ir_poison(b);
    if (value_rank(x) == 2) return diagonal(n);
    Dim side = dim_plus(value_dim(x, 0), margin);
    Value *padded = ir_pad(b, x, fill, DIMS(dim_of(0)), DIMS(dim_of(margin)));
    Value *line = ir_align(b, padded, offset < 0, 2);
    return ir_select(b, is_on_diagonal(b, DIMS(side, side), offset), line, fill);
}

/* ---- Shifts and repeats ---- */

static Value *rolled(Builder *b, Value *x, int axis, Dim shift) {
    Dim size = value_dim(x, axis);
    Value *index = ir_iota(b, DIMS(size), 0);
    Value *source = ir_sub(b, index, ir_dim(b, I64, shift));
    Value *period = ir_dim(b, I64, dim_max(size, dim_of(1)));
    return ir_gather(b, x, ir_op(b, "mod", VALUES(source, period), NO_ATTRS), axis);
}

/* Without axes, the elements shift as one row. */
static Value *roll(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Dims shape = value_shape(x), shifts = arg_dims(n, "shifts");
    Ints axes = arg_ints(n, "axis");
    if (axes.count == 0 || shape.count == 0) x = merge_axes(b, x, 0, shape.count);
    if (axes.count == 0) axes = INTS(0);
    if (shifts.count != axes.count)
        return node_error(n, "expected %d shifts, found %d", axes.count, shifts.count);
    for (int i = 0; i < axes.count && !value_is_poison(x); i++)
        x = rolled(b, x, node_axis(n, axes.at[i], value_rank(x)), shifts.at[i]);
    return ir_reshape(b, x, shape);
}

static Value *repeat_interleave(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    int axis = arg_axis(n, "axis", 0, value_rank(x));
    Dim times = dim_of(arg_int(n, "repeats", 1));
    if (!node_check_rank(n, x, 1, MAX_RANK - 1)) return ir_poison(b);
    Dims repeated = spliced_shape(x, axis + 1, axis + 1, DIMS(times));
    return merge_axes(b, ir_broadcast(b, insert_axis(b, x, axis + 1), repeated), axis, axis + 2);
}

/* The batch holds clips of `seg_num` frames. One share of the channels comes from the frame
 * before, and another from the frame after. */
static Value *temporal_shift(Node *n) {
    Builder *b = n->b;
    bool channels_last = arg_channels_last(n);
    Value *x = to_channels_first(b, arg_value(n, "x"), channels_last);
    Dim frames = dim_of(arg_int(n, "seg_num", 1)), none = dim_of(0);
    float ratio = (float)arg_float(n, "shift_ratio", 0.25);
    if (!node_check_rank(n, x, 4, 4)) return ir_poison(b);
    Dim channels = value_dim(x, 1);
    if (!dim_is_constant(channels) || !(ratio >= 0 && ratio <= 0.5))
        return node_error(n, "expected a fixed number of channels, and a shift_ratio up to 0.5");
    float share = (float)channels.constant * ratio;
    Dim bounds[] = {none, dim_of((int64_t)share), dim_of((int64_t)(2 * share)), channels};
    Dims margin = DIMS(none, dim_of(1), none, none, none);
    x = ir_reshape(b, x, spliced_shape(x, 0, 1, DIMS(dim_div(value_dim(x, 0), frames), frames)));
    x = ir_pad(b, x, ir_scalar(b, value_dtype(x), 0), margin, margin);
    const int first_frames[] = {0, 2, 1};
    Value *parts[3];
    for (int i = 0; i < 3; i++) {
        Value *part = ir_slice_axis(b, x, 2, bounds[i], 1, dim_sub(bounds[i + 1], bounds[i]));
        parts[i] = ir_slice_axis(b, part, 1, dim_of(first_frames[i]), 1, frames);
    }
    Value *shifted = merge_axes(b, ir_concat(b, (Values){parts, 3}, 2), 0, 2);
    return from_channels_first(b, shifted, channels_last);
}

/* A size of -1 takes the rest of the axis. */
static Value *crop(Node *n) {
    Value *x = arg_value(n, "x");
    Dims shape = arg_dims(n, "shape"), starts = arg_dims(n, "offsets");
    if (!node_check_rank(n, x, shape.count, shape.count) ||
        !node_check_rank(n, x, starts.count, starts.count))
        return ir_poison(n->b);
    for (int i = 0; i < shape.count; i++)
        if (dim_is(shape.at[i], -1)) shape.at[i] = dim_sub(value_dim(x, i), starts.at[i]);
    return ir_slice(n->b, x, starts, (Ints){0}, shape);
}

const Importer grid_importers[] = {
    {crop, NULL,
     "crop_tensor(shape: ShapeTensor|Shape|shape, offsets: OffsetsTensor|Offsets|offsets)",
     "crop(x, shape, offsets)"},
    {diag, NULL, "diag_v2", "diag"},
    {diagonal, NULL, "diagonal(x: Input)", "diagonal"},
    {eye, NULL, "eye", "eye(num_rows, num_columns)"},
    {linspace, NULL, "linspace(start: Start, stop: Stop, number: Num)",
     "linspace(start, stop, number)"},
    {meshgrid, NULL, "meshgrid", "meshgrid"},
    {repeat_interleave, NULL, "repeat_interleave(repeats: Repeats, axis: dim)",
     "repeat_interleave(x, _: output_size)"},
    {roll, NULL, "roll(shifts: ShiftsTensor|shifts)", "roll(x, shifts)"},
    {sequence_mask, NULL, "sequence_mask(max_len: MaxLenTensor|maxlen) -> Y",
     "sequence_mask(x, max_len)"},
    {temporal_shift, NULL, "temporal_shift", "temporal_shift"},
    {trace, NULL, "trace(x: Input)", "trace"},
    {0},
};
