/* A convolution whose windows are deformed: a 1 by 1 one, whose channels are their cells. */
#include "ir/ops/axes.h"
#include "ir/ops/sampling.h"
#include "ir/ops/unfold.h"

Value *ir_window_cells(Builder *b, const Value *x, const Window *window, int i) {
    int64_t stride = window->strides.at[i], dilation = window->dilations.at[i];
    Dim padded =
        dim_add(value_dim(x, 2 + i), dim_add(window->pad_low.at[i], window->pad_high.at[i]));
    Dim reach = dim_of(window_span(window, i));
    if (!ir_require(b, padded, RELATION_AT_LEAST, reach, "the padded size of axis %d", 2 + i))
        return ir_poison(b);
    Dim count = dim_plus(dim_div(dim_sub(padded, reach), dim_of(stride)), 1);
    Dims shape = DIMS(dim_of(window->size.at[i]), count);
    Value *within = ir_binary_number(b, "mul", ir_iota(b, shape, 0), (double)dilation);
    return ir_add(b, within, ir_binary_number(b, "mul", ir_iota(b, shape, 1), (double)stride));
}

/* From [n, sets * cells * each, windows...] to [n * sets, windows..., cells, each]. `front` is
 * [n * sets, cells, each]. */
static Value *by_cell(Builder *b, Value *x, const char *name, Dims front, Dims windows) {
    if (value_is_poison(x)) return x;
    if (value_rank(x) != 2 + windows.count)
        return ir_error(b, "expected the %s of rank %d, found %s", name, 2 + windows.count,
                        ir_type_name(b, x));
    for (int i = 0; i < windows.count; i++)
        ir_require(b, value_dim(x, 2 + i), RELATION_EQUAL, windows.at[i],
                   "the size of the %s on axis %d", name, 2 + i);
    x = ir_reshape(b, x, dims_join(front, windows));
    return from_channels_first(b, from_channels_first(b, x, true), true);
}

/* [windows..., cells]: where the cells lie on spatial axis i before they move. */
static Value *regular_places(Builder *b, Value *cells, const Window *window, int i, Dims windows) {
    int axes = windows.count;
    Dims size = dims_of(window->size), spread = dims_repeat(2 * axes, dim_of(1));
    spread.at[i] = windows.at[i];
    spread.at[axes + i] = size.at[i];
    Value *places = ir_sub(b, cells, ir_dim(b, I64, window->pad_low.at[i]));
    places = ir_reshape(b, ir_transpose(b, places, INTS(1, 0)), spread);
    return merge_axes(b, ir_broadcast(b, places, dims_join(windows, size)), axes, 2 * axes);
}

/* [n * sets, windows..., cells, channels / sets]: what each window sees. */
static Value *deformed_windows(Builder *b, Value *x, Deformation by, const Window *window) {
    Value *cells[MOST_SAMPLED_AXES], *positions[MOST_SAMPLED_AXES];
    int axes = window->size.count;
    Dims windows = {axes};
    for (int i = 0; i < axes; i++) {
        cells[i] = ir_window_cells(b, x, window, i);
        windows.at[i] = value_shape(cells[i]).at[1];
    }
    Dim sets = dim_of(by.sets), images = dim_mul(value_dim(x, 0), sets);
    Dims front = DIMS(images, dims_product(dims_of(window->size)), dim_of(axes));
    Value *offsets = by_cell(b, by.offsets, "offsets", front, windows);
    for (int i = 0; i < axes; i++) {
        Value *regular =
            ir_cast(b, regular_places(b, cells[i], window, i, windows), value_dtype(x));
        positions[i] = ir_add(b, regular, take_index(b, offsets, axes + 2, i));
    }
    x = ir_reshape(b, x, spliced_shape(x, 0, 2, DIMS(images, dim_div(value_dim(x, 1), sets))));
    x = ir_sample(b, "sample_linear", from_channels_first(b, x, true), (Values){positions, axes});
    front.at[2] = dim_of(1);
    return by.mask ? ir_mul(b, x, by_cell(b, by.mask, "mask", front, windows)) : x;
}

Value *ir_deformed_conv(Builder *b, Value *x, Value *filter, Deformation by, const Window *window,
                        int64_t groups) {
    if (groups < 1 || by.sets < 1)
        return ir_error(b, "expected positive numbers of groups, found %lld and %lld",
                        (long long)groups, (long long)by.sets);
    int axes = window->size.count, cell = axes + 1;
    Dim in = value_dim(filter, 1), cells = dims_product(dims_of(window->size));
    Value *y = deformed_windows(b, x, by, window);
    y = ir_reshape(b, y, spliced_shape(y, 0, 1, DIMS(value_dim(x, 0), dim_of(by.sets))));
    y = move_axis(b, y, 1, cell + 1);
    y = ir_reshape(b, y, spliced_shape(y, cell + 1, cell + 3, DIMS(dim_of(groups), in)));
    y = merge_axes(b, move_axis(b, y, cell + 1, cell), cell, cell + 3);

    Ints ones = ints_repeat(axes, 1);
    Dims none = dims_repeat(axes, dim_of(0));
    Dims pointwise = dims_join(DIMS(value_dim(filter, 0), dim_mul(cells, in)), dims_of(ones));
    filter = ir_reshape(b, from_channels_first(b, filter, true), pointwise);
    Window point = {ones, ones, ones, none, none};
    return ir_conv(b, to_channels_first(b, y, true), filter, point, groups);
}
