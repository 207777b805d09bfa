/* The window stage: each thread takes one tile of codegen/kernels/window.c, and neighbouring
 * threads take what lies side by side in memory. */
#include "codegen/gpu_kernels/stages.h"

Dim emit_gpu_window(KernelBuilder *k) {
    Window window = op_window(k->anchor);
    Dims grid = value_shape(op_result(k->anchor, 0));
    int channel_axis = window_channel_axis(&window);
    int line_axis = window_first_axis(&window) + window.size.count - 1;
    int lanes = window.channels_last ? whole_lanes(k, grid.at[channel_axis]) : 1;
    grid.at[channel_axis] = dim_div(grid.at[channel_axis], dim_of(lanes));
    grid.at[line_axis] = dim_ceil_div(grid.at[line_axis], dim_of(k->rows));
    Dim tiles = dims_product(grid), tasks = tasks_for(k, tiles);
    FOR_EACH_TASK(k->f, task, tasks) {
        WITH_ITEM(k, tile, task, tiles) {
            Dims at = loop_let_unflattened(k->f, tile, grid), line = window_pixels(&window, at);
            line.count--;
            k->span =
                span_create(k->f, dim_times(at.at[channel_axis], lanes), dim_of(lanes), lanes);
            emit_window_tile(k, line, dim_times(at.at[line_axis], k->rows));
        }
    }
    return tasks;
}
