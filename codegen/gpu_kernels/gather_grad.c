/* `gather_grad`, which is otherwise written in C. A thread owns one vector of columns in a few rows
 * of the result, and goes through all the indices for those that fall there. So nothing is shared,
 * and the sums are in the C kernel's order. */
#include "codegen/gpu_kernels/stages.h"

enum { ROWS = 32 };

typedef struct Share {
    LoopFunction *f;
    Inst *dy, *indices, *dx;
    DType dtype;
    int lanes;
    Dim count, size, width; /* of the indices, of the axis that they index, and of all behind it */
    Dim outer, first_row, column;
} Share;

static Access row_access(const Share *s, Inst *buffer, Dim rows, Dim row) {
    Dim offset = dims_flatten(DIMS(s->outer, row, s->column), DIMS(dim_of(1), rows, s->width));
    return (Access){buffer, s->dtype, offset, s->lanes};
}

static void emit_share(const Share *s) {
    LoopFunction *f = s->f;
    LOOP_RANGE (f, row, s->first_row, dim_min(dim_plus(s->first_row, ROWS), s->size), s->size)
        loop_store(f, row_access(s, s->dx, s->size, row), loop_number(f, s->dtype, 0));
    LOOP (f, number, s->count) {
        Dim row = name_index(f, loop_load(f, (Access){s->indices, I64, number, 1}), s->size);
        WHEN (f, loop_inside(f, dim_sub(row, s->first_row), dim_of(ROWS))) {
            Access sum = row_access(s, s->dx, s->size, row);
            Inst *term = loop_load(f, row_access(s, s->dy, s->count, number));
            loop_store(f, sum, loop_binary(f, SCALAR_ADD, loop_load(f, sum), term));
        }
    }
}

Dim emit_gpu_gather_grad(KernelBuilder *k) {
    const Op *op = k->fused;
    Type type = value_type(op_result(op, 0));
    int axis = (int)op_int(op, "axis");
    Dim width = dims_product(dims_slice(type.shape, axis + 1, type.shape.count));
    Share s = {k->f,
               k->buffers[0],
               k->buffers[1],
               k->buffers[2],
               type.dtype,
               loop_dim_divisor(width, GPU_VECTOR_BYTES / dtype_size(type.dtype)),
               dims_product(value_shape(op_operand(op, 1))),
               type.shape.at[axis],
               width};
    Dims grid = DIMS(dims_product(dims_slice(type.shape, 0, axis)),
                     dim_ceil_div(s.size, dim_of(ROWS)), dim_div(width, dim_of(s.lanes)));
    Dim shares = dims_product(grid), tasks = tasks_for(k, shares);
    FOR_EACH_TASK(k->f, task, tasks) {
        WITH_ITEM(k, share, task, shares) {
            Dims at = loop_let_unflattened(k->f, share, grid);
            s.outer = at.at[0];
            s.first_row = dim_times(at.at[1], ROWS);
            s.column = dim_times(at.at[2], s.lanes);
            emit_share(&s);
        }
    }
    return tasks;
}
