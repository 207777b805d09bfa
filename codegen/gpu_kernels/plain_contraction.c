/* A matmul or conv with a thread for each element of the result. */
#include "codegen/gpu_kernels/stages.h"
#include "codegen/kernels/contraction.h"

/* Rounding errors grow with the length of a running sum. */
enum { LONGEST_RUN = 256 };

typedef struct Element {
    Contraction c;
    Dims position;
    Dim column;
    Inst *zero, *total;
} Element;

static void add_run(const Element *e, Dims taps, Inst *inside, Dim first, Dim steps) {
    KernelBuilder *k = e->c.k;
    LoopFunction *f = k->f;
    Inst *sum = loop_variable(f, e->zero, 1);
    LOOP_RANGE (f, step, first, dim_min(dim_plus(first, LONGEST_RUN), steps), steps) {
        Dims depth = dims_join(taps, DIMS(step));
        Inst *left = loop_variable(f, e->zero, 1);
        WHEN (f, inside)
            loop_set(f, left, kernel_element(k, e->c.left, left_index(&e->c, e->position, depth)));
        Inst *right = kernel_element(k, e->c.right, right_index(&e->c, depth, e->column));
        Inst *x = as_factor(&e->c, loop_get(f, left));
        right = as_factor(&e->c, right);
        loop_set(f, sum, loop_fma(f, x, right, loop_get(f, sum)));
    }
    Inst *before = loop_get(f, e->total);
    loop_set(f, e->total, loop_binary(f, SCALAR_ADD, before, loop_get(f, sum)));
}

static void emit_element(Element *e) {
    LoopFunction *f = e->c.k->f;
    Dims tap_shape = e->c.depth_shape;
    Dim steps = tap_shape.at[--tap_shape.count];
    e->zero = emit_identity(f, SCALAR_ADD, value_dtype(e->c.left));
    e->total = loop_variable(f, e->zero, 1);
    LOOP (f, tap, dims_product(tap_shape)) {
        Dims taps = loop_let_unflattened(f, tap, tap_shape);
        Inst *inside = left_is_inside(&e->c, e->position, taps);
        LOOP (f, run, dim_ceil_div(steps, dim_of(LONGEST_RUN)))
            add_run(e, taps, inside, dim_times(run, LONGEST_RUN), steps);
    }
    kernel_finish(e->c.k, result_index(&e->c, e->position, e->column), loop_get(f, e->total));
}

Dim emit_gpu_plain_contraction(KernelBuilder *k) {
    LoopFunction *f = k->f;
    Element e = {contraction_describe(k)};
    Dims grid =
        DIMS(dims_product(e.c.outer_shape), dims_product(e.c.row_shape), e.c.groups, e.c.columns);
    Dim elements = dims_product(grid), tasks = tasks_for(k, elements);
    FOR_EACH_TASK(f, task, tasks) {
        WITH_ITEM(k, element, task, elements) {
            Dims at = loop_let_unflattened(f, element, grid);
            e.c.outer = loop_let_unflattened(f, at.at[0], e.c.outer_shape);
            e.c.group = at.at[2];
            e.position = row_position(&e.c, at.at[1]);
            e.column = at.at[3];
            emit_element(&e);
        }
    }
    return tasks;
}
