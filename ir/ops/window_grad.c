/* The gradients of pooling. Each position of the input collects from the few windows that hold it,
 * so nothing is scattered. The work is done with channels last. */
#include <math.h>

#include "ir/ops/families.h"
#include "ir/ops/unfold.h"

/* Cells are numbered in row-major order. */
static int64_t cells_in(const Window *window, int from_axis) {
    return dims_product(dims_slice(dims_of(window->size), from_axis, window->size.count)).constant;
}

/* The number of each window's first largest cell. The padding is NaN, which equals nothing. */
static Value *winning_cells(Builder *b, const Window *window, Value *x, Value *y) {
    int axes = window->size.count;
    Dims shape = value_shape(y), cells = dims_of(window->size);
    Dims spread = dims_join(dims_repeat(axes, dim_of(1)), DIMS(shape.at[axes + 1]));
    Value *largest = ir_reshape(b, y, dims_join(dims_slice(shape, 0, axes + 1), spread));
    Value *wins = ir_binary(b, "eq", ir_patches(b, x, window, NAN), largest);
    Value *numbers = ir_cast(b, ir_iota(b, DIMS(dims_product(cells)), 0), I32);
    numbers = ir_reshape(b, numbers, dims_join(cells, DIMS(dim_of(1))));
    numbers = ir_select(b, wins, numbers, ir_integer(b, I32, INT32_MAX));
    return ir_reshape(b, ir_reduce(b, "reduce_min", numbers, ints_range(axes + 1, 2 * axes + 1)),
                      shape);
}

/* The sum of `dy` over the windows that hold each position: with `winners`, those that it wins. */
static Value *collect(Builder *b, const Window *window, Dims shape, Value *dy, Value *winners) {
    int axes = window->size.count, rank = 2 * axes + 2;
    Dims windows = value_shape(dy);
    Value *counts = ir_scalar(b, BOOL, true), *cell = ir_integer(b, I32, 0);
    Ints candidates = {0};
    for (int i = 0; i < axes; i++) {
        int axis = 1 + 2 * i;
        Cover cover = window_cover(b, window, i, shape.at[1 + i], windows.at[1 + i]);
        dy = ir_gather(b, dy, cover.window, axis);
        counts = ir_binary(b, "and", counts, ir_align(b, cover.holds, axis, rank));
        candidates.at[candidates.count++] = axis + 1;
        if (!winners) continue;
        winners = ir_gather(b, winners, cover.window, axis);
        Value *part = ir_binary_number(b, "mul", cover.cell, (double)cells_in(window, i + 1));
        cell = ir_add(b, cell, ir_align(b, ir_cast(b, part, I32), axis, rank));
    }
    if (winners)
        counts = ir_binary(b, "eq", winners, ir_select(b, counts, cell, ir_integer(b, I32, -1)));
    Value *parts = ir_select(b, counts, dy, ir_scalar(b, value_dtype(dy), 0));
    return ir_reshape(b, ir_reduce(b, "reduce_sum", parts, candidates), shape);
}

void window_sum_grad(Builder *b, const Op *op, const Gradients *g) {
    Window window = op_window(op);
    Dims shape = value_shape(with_channels_last(b, op_operand(op, 0), &window));
    Value *dy = with_channels_last(b, g->dy[0], &window);
    g->dx[0] = with_channels_as(b, collect(b, &window, shape, dy, NULL), &window);
}

void window_max_grad(Builder *b, const Op *op, const Gradients *g) {
    Window window = op_window(op);
    Value *x = with_channels_last(b, op_operand(op, 0), &window);
    Value *y = with_channels_last(b, op_result(op, 0), &window);
    Value *winners = winning_cells(b, &window, x, y);
    Value *dy = with_channels_last(b, g->dy[0], &window);
    g->dx[0] = with_channels_as(b, collect(b, &window, value_shape(x), dy, winners), &window);
}
