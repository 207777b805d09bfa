/* The loops of a cascade. A task is a line of its result.
 *
 * For each of those, every stage computes the lines that are newly needed of it. A call starts a
 * few steps early, to fill the rings with what its first line shares with the lines before. */
#include "ir/core/cascade.h"

#include "codegen/kernels/kernel.h"
#include "runtime/generated.h"

_Static_assert((size_t)MOST_RING_BYTES <= (size_t)SCRATCH_BYTES,
               "the rings lie in the scratch memory");

typedef struct Flow {
    KernelBuilder *k;
    Cascade cascade;
    Inst *buffers[MOST_CASCADE_STAGES]; /* where each stage's result goes */
} Flow;

static KernelBuilder stage_builder(const Flow *flow, const Op *kernel) {
    KernelBuilder k = *flow->k;
    kernel_begin_op(&k, kernel);
    int operands = op_operand_count(kernel);
    k.ring_lines = NEW_ARRAY(k.f->arena, int64_t, operands + 1);
    for (int i = 0; i <= operands; i++) {
        const Value *value = i < operands ? op_operand(kernel, i) : op_result(kernel, 0);
        const CascadeStage *stage = cascade_stage_of(&flow->cascade, value);
        k.buffers[i] = stage ? flow->buffers[stage - flow->cascade.stages]
                             : flow->k->buffers[value_index(value)];
        k.ring_lines[i] = stage ? stage->ring_lines : 0;
    }
    return k;
}

/* What the result's line `at` newly needs of a stage, in a call that begins with line `first`. */
static void advance(const Flow *flow, const CascadeStage *stage, Dim image, Dim first, Dim at) {
    KernelBuilder k = stage_builder(flow, stage->kernel);
    LineReach reach = stage->reach;
    Dim lines = value_dim(op_result(stage->kernel, 0), 1);
    Dim lowest = dim_max(dim_plus(dim_times(first, reach.stride), reach.low), dim_of(0));
    Dim end = dim_plus(dim_times(at, reach.stride), reach.high + 1);
    LOOP_RANGE (k.f, line, dim_max(dim_plus(end, -reach.stride), lowest), dim_min(end, lines),
                lines) {
        if (kernel_is_dense_conv(stage->kernel))
            emit_contraction_line(&k, DIMS(image, line));
        else if (k.anchor && !op_is(k.anchor, "concat"))
            emit_window_line(&k, DIMS(image, line));
        else
            emit_map_line(&k, DIMS(image, line));
    }
}

static int64_t early_steps(const Cascade *cascade) {
    int64_t most = 0;
    for (int i = 0; i < cascade->count; i++) {
        LineReach reach = cascade->stages[i].reach;
        int64_t steps = (reach.high - reach.low) / reach.stride;
        if (steps > most) most = steps;
    }
    return most;
}

Dim emit_cascade(KernelBuilder *k) {
    LoopFunction *f = k->f;
    Flow flow = {k};
    cascade_read(op_body(k->fused), &flow.cascade);
    const CascadeStage *stages = flow.cascade.stages;
    flow.buffers[0] = k->buffers[op_operand_count(k->fused)];
    Inst *scratch = kernel_borrow_scratch(k);
    for (int64_t i = 1, offset = 0; i < flow.cascade.count;
         offset += stage_ring_bytes(&stages[i++]))
        flow.buffers[i] = loop_address(f, scratch, U8, dim_of(offset));

    Dim images = value_dim(op_result(k->fused, 0), 0), lines = value_dim(op_result(k->fused, 0), 1);
    int64_t early = early_steps(&flow.cascade);
    LOOP_RANGE (f, image, dim_div(k->begin, lines), dim_ceil_div(k->end, lines), images) {
        Dim before = dim_mul(image, lines);
        Dim first = loop_let(f, dim_max(dim_sub(k->begin, before), dim_of(0)), lines);
        Dim end = dim_min(dim_sub(k->end, before), lines);
        LOOP_RANGE (f, step, first, dim_plus(end, early), dim_plus(lines, early))
            for (int i = MOST_CASCADE_STAGES - 1; i >= 0; i--)
                if (i < flow.cascade.count)
                    advance(&flow, &stages[i], image, first, dim_plus(step, -early));
    }
    kernel_return_scratch(k, scratch);
    return dim_mul(images, lines);
}
