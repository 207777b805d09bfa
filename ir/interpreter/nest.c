#include "ir/interpreter/nest.h"

#include <string.h>

Layout layout_dense(Ints shape) {
    Layout layout = {0};
    if (ints_find(shape, 0) >= 0) return layout; /* the other sizes' product may overflow */
    int64_t stride = 1;
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        layout.strides[axis] = stride;
        stride *= shape.at[axis];
    }
    return layout;
}

Layout layout_broadcast(Ints shape, int rank) {
    Layout dense = layout_dense(shape), layout = {0};
    for (int axis = 0; axis < shape.count; axis++)
        if (shape.at[axis] != 1) layout.strides[rank - shape.count + axis] = dense.strides[axis];
    return layout;
}

static bool continues(const Loop *outer, int64_t extent, const int64_t *step) {
    for (int t = 0; t < NEST_TENSORS; t++)
        if (outer->step[t] != extent * step[t]) return false;
    return true;
}

void nest_add(Nest *nest, int64_t extent, const int64_t step[NEST_TENSORS]) {
    nest->empty |= extent <= 0;
    if (nest->empty || extent == 1) return;
    if (nest->depth == 0 || !continues(&nest->loops[nest->depth - 1], extent, step))
        nest->loops[nest->depth++].extent = 1;
    Loop *loop = &nest->loops[nest->depth - 1];
    loop->extent *= extent;
    memcpy(loop->step, step, sizeof loop->step);
}

Nest nest_over(Ints shape, const Layout layouts[NEST_TENSORS]) {
    Nest nest = {.empty = ints_find(shape, 0) >= 0};
    for (int t = 0; t < NEST_TENSORS; t++) nest.at[t] = layouts[t].offset;
    for (int axis = 0; axis < shape.count; axis++) {
        int64_t step[NEST_TENSORS];
        for (int t = 0; t < NEST_TENSORS; t++) step[t] = layouts[t].strides[axis];
        nest_add(&nest, shape.at[axis], step);
    }
    return nest;
}

static void start(Nest *nest) {
    if (nest->depth == 0) nest->loops[nest->depth++].extent = 1;
    memcpy(nest->step, nest->loops[nest->depth - 1].step, sizeof nest->step);
    nest->started = true;
}

static bool advance(Nest *nest) {
    int64_t count = nest->length;
    for (int depth = nest->depth - 1; depth >= 0; depth--, count = 1) {
        Loop *loop = &nest->loops[depth];
        bool wraps = loop->index + count == loop->extent;
        int64_t move = wraps ? -loop->index : count;
        loop->index += move;
        for (int t = 0; t < NEST_TENSORS; t++) nest->at[t] += move * loop->step[t];
        if (!wraps) return true;
    }
    return false;
}

bool nest_next(Nest *nest) {
    if (nest->empty) return false;
    if (!nest->started) {
        start(nest);
    } else if (!advance(nest)) {
        return false;
    }
    const Loop *row = &nest->loops[nest->depth - 1];
    int64_t left = row->extent - row->index;
    nest->length = left < ROW_LIMIT ? left : ROW_LIMIT;
    return true;
}
