/* A map that reads a transposed value. A block reads a tile of it in the order in which it lies,
 * turns it in shared memory, and makes the results in their own order. */
#include "codegen/gpu_kernels/stages.h"

typedef struct Tile {
    KernelBuilder *k;
    Transposition turn;
    Dims outer;
    Dim first_row, first_column;
    Inst *memory;
} Tile;

static void visit(const Tile *t, Dim row, Dim column, bool fills) {
    KernelBuilder *k = t->k;
    LoopFunction *f = k->f;
    const Value *value = t->turn.value;
    DType dtype = register_dtype(value_dtype(value));
    /* An odd length puts the elements of a column in different banks. */
    Access slot = {t->memory, memory_dtype(dtype), dim_add(dim_times(row, k->columns | 1), column),
                   1};
    Dim rows = dims_product(t->turn.rows), columns = dims_product(t->turn.columns);
    row = dim_add(t->first_row, row);
    column = dim_add(t->first_column, column);
    Inst *has_row = loop_less(f, row, rows);
    WHEN (f, loop_and(f, has_row, loop_less(f, column, columns))) {
        Dims index = dims_join(t->outer, dims_unflatten(loop_let(f, row, rows), t->turn.rows));
        index = dims_join(index, dims_unflatten(loop_let(f, column, columns), t->turn.columns));
        k->known.count = 0;
        if (fills) {
            loop_store(f, slot, loop_cast(f, kernel_pull(k, value, index), slot.element));
        } else {
            VEC_PUSH(f->arena, &k->known,
                     (KnownElement){value, index, loop_cast(f, loop_load(f, slot), dtype)});
            kernel_store_results(k, ints_range(0, op_result_count(k->fused)), index);
        }
    }
}

static void sweep(const Tile *t, bool fills) {
    KernelBuilder *k = t->k;
    Dims shape = fills ? DIMS(dim_of(k->columns), dim_of(k->rows))
                       : DIMS(dim_of(k->rows), dim_of(k->columns));
    for (int step = 0; step < tasks_for(k, dims_product(shape)).constant; step++) {
        WITH_ITEM(k, item, dim_of(step), dims_product(shape)) {
            Dims at = loop_let_unflattened(k->f, item, shape);
            visit(t, at.at[fills], at.at[!fills], fills);
        }
    }
    loop_barrier(k->f);
}

Dim emit_gpu_transpose(KernelBuilder *k) {
    LoopFunction *f = k->f;
    Tile t = {k, kernel_transposition(k->fused)};
    int64_t size = dtype_size(register_dtype(value_dtype(t.turn.value)));
    t.memory = loop_shared(f, size * k->rows * (k->columns | 1));
    Dims grid =
        DIMS(dims_product(t.turn.outer), dim_ceil_div(dims_product(t.turn.rows), dim_of(k->rows)),
             dim_ceil_div(dims_product(t.turn.columns), dim_of(k->columns)));
    FOR_EACH_TASK(f, task, dims_product(grid)) {
        Dims at = loop_let_unflattened(f, task, grid);
        t.outer = loop_let_unflattened(f, at.at[0], t.turn.outer);
        t.first_row = dim_times(at.at[1], k->rows);
        t.first_column = dim_times(at.at[2], k->columns);
        sweep(&t, true);
        sweep(&t, false);
    }
    return dims_product(grid);
}
