#include "ir/ops/grids.h"

#include "ir/ops/axes.h"

bool expect_grid(Builder *b, const Value *x, const Value *grid) {
    int rank = value_rank(x);
    return ir_require(b, value_dim(grid, 0), RELATION_EQUAL, value_dim(x, 0),
                      "the number of grids") &&
           ir_require(b, value_dim(grid, rank - 1), RELATION_EQUAL, dim_of(rank - 2),
                      "a grid's coordinates");
}

/* Folds positions into [0, length]. */
static Value *reflected(Builder *b, Value *position, Dim length) {
    DType dtype = value_dtype(position);
    Value *period = ir_dim(b, dtype, dim_max(dim_times(length, 2), dim_of(1)));
    position = ir_unary(b, "abs", position);
    Value *periods = ir_unary(b, "floor", ir_div(b, position, period));
    position = ir_sub(b, position, ir_mul(b, periods, period));
    return ir_binary(b, "min", position, ir_sub(b, period, position));
}

static Value *clamped(Builder *b, Value *position, Dim size) {
    position = ir_binary_number(b, "max", position, 0);
    return ir_binary(b, "min", position, ir_dim(b, value_dtype(position), dim_plus(size, -1)));
}

/* `position` counts from the first corner, or else from the first element's outer edge. */
static Value *padded(Builder *b, Value *position, Dim size, bool corners, GridPadding padding) {
    if (padding == GRID_REFLECTION) position = reflected(b, position, dim_plus(size, -corners));
    if (!corners) position = ir_binary_number(b, "sub", position, 0.5);
    return padding == GRID_ZEROS ? position : clamped(b, position, size);
}

Value *ir_grid_padding(Builder *b, Value *position, Dim size, bool corners, GridPadding padding) {
    if (!corners) position = ir_binary_number(b, "add", position, 0.5);
    return padded(b, position, size, corners, padding);
}

Value *ir_grid_positions(Builder *b, Value *grid, int axis, Dim size, bool corners,
                         GridPadding padding) {
    int last = value_rank(grid) - 1;
    Value *coordinate = take_index(b, grid, last, last - 2 - axis);
    Value *length = ir_dim(b, value_dtype(grid), dim_plus(size, -corners));
    Value *half = ir_binary_number(b, "mul", length, 0.5);
    return padded(b, ir_mul(b, ir_binary_number(b, "add", coordinate, 1), half), size, corners,
                  padding);
}

static Value *grid_line(Builder *b, DType dtype, Dim size, bool corners) {
    Value *length = ir_dim(b, dtype, dim_max(dim_plus(size, -corners), dim_of(1)));
    Value *step = ir_div(b, ir_scalar(b, dtype, 2), length);
    Value *start = corners ? ir_scalar(b, dtype, -1)
                           : ir_div(b, ir_dim(b, dtype, dim_sub(dim_of(1), size)), length);
    return ir_add(b, ir_mul(b, ir_cast(b, ir_iota(b, DIMS(size), 0), dtype), step), start);
}

Value *ir_affine_grid(Builder *b, Value *theta, Dims shape, bool corners) {
    if (value_is_poison(theta)) return theta;
    int rank = shape.count, axes = rank - 2;
    if (rank != 4 && rank != 5) return ir_error(b, "expected 4 or 5 sizes, found %d", rank);
    if (value_rank(theta) != 3)
        return ir_error(b, "expected matrices of rank 3, found %s", ir_type_name(b, theta));
    Value *grid = NULL;
    ir_require(b, value_dim(theta, 1), RELATION_EQUAL, dim_of(axes), "the rows of a matrix");
    ir_require(b, value_dim(theta, 2), RELATION_EQUAL, dim_of(axes + 1), "the columns of a matrix");
    for (int i = 0; i <= axes; i++) {
        Value *term = take_index(b, theta, 2, i);
        term = ir_reshape(b, term, spliced_shape(term, 1, 1, dims_repeat(axes, dim_of(1))));
        if (i < axes) {
            Value *line = grid_line(b, value_dtype(theta), shape.at[rank - 1 - i], corners);
            term = ir_mul(b, term, ir_align(b, line, axes - i, rank));
        }
        grid = grid ? ir_add(b, grid, term) : term;
    }
    return grid;
}
