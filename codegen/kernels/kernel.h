/* Turning a `fused` op into loops.
 *
 * A stage (map, window or contraction) owns the loops and asks for elements. An element is
 * computed by pulling its index back through the body: views change the index, elementwise ops
 * combine their operands' elements, and arguments are loaded. So fusion needs no code per op. */
#ifndef PGC_CODEGEN_KERNELS_KERNEL_H
#define PGC_CODEGEN_KERNELS_KERNEL_H

#include "codegen/kernels/scalar.h"
#include "codegen/machine_code.h"

/* Consecutive indices along one axis that are computed as one vector. */
typedef struct Span {
    Dim index; /* the first, plus `lane` */
    Dim lane;  /* 0 for a single element */
    int lanes;
    Inst *mask;      /* the lanes in use; NULL for all */
    bool may_be_off; /* the mask may leave no lane in use */
    int active;      /* how many lanes the axis fills, if that is known; else 0 */
} Span;

typedef struct KnownElement {
    const Value *value;
    Dims index;
    Inst *element;
} KnownElement;

typedef VEC(KnownElement) KnownElements;

typedef struct KernelBuilder {
    LoopFunction *f;
    const Target *target;
    Manifest *manifest;
    const Op *fused, *anchor;
    int rows, columns; /* the tile */
    Inst *context;
    Inst **buffers;        /* the operands', then the results' */
    int64_t *ring_lines;   /* in a cascade: how many lines each buffer holds; 0 for all */
    Dim begin, end;        /* the tasks of this call */
    Dim thread;            /* instead, on a GPU: its number in the block */
    Span span;             /* what the lanes mean at the moment */
    KnownElements anchors; /* for an epilogue, which reads them at no other index */
    KnownElements known;   /* what the element being computed has needed so far */
} KernelBuilder;

/* The kernel, and how many tasks it has. Its signature is in runtime/generated.h or, if the target
 * has a GPU, that of a GpuKernel. */
LoopFunction *emit_kernel(Arena *arena, const Op *fused, const Target *target, Manifest *manifest,
                          Dim *tasks);

/* Stages. Each emits tasks [begin, end) and returns how many there are in all. */
Dim emit_map(KernelBuilder *k);
Dim emit_window(KernelBuilder *k);
Dim emit_contraction(KernelBuilder *k);
Dim emit_winograd(KernelBuilder *k);
Dim emit_cascade(KernelBuilder *k);

/* For the stages of a cascade: the line [n, y] of the result. */
void emit_map_line(KernelBuilder *k, Dims line);
void emit_window_line(KernelBuilder *k, Dims line);
void emit_contraction_line(KernelBuilder *k, Dims line);
/* Turns to the op `fused`, whose buffers are then to be filled in. */
void kernel_begin_op(KernelBuilder *k, const Op *fused);

/* SCRATCH_BYTES (runtime/generated.h) that no other thread uses until they are returned. */
Inst *kernel_borrow_scratch(KernelBuilder *k);
void kernel_return_scratch(KernelBuilder *k, Inst *scratch);

/* ---- Spans (span.c) ---- */

#define SCALAR_SPAN ((Span){.lanes = 1})

/* `count` indices from `first`: at least 1 and at most `lanes`. */
Span span_create(LoopFunction *f, Dim first, Dim count, int lanes);
static inline Dim span_first(Span span) { return dim_sub(span.index, span.lane); }
/* The fewest lanes, a power of two and at most `lanes`, that hold `count`. */
int lanes_for(Dim count, int lanes);

/* Goes over the vectors [first, end) of an axis: the whole ones in a loop, then the last, partial
 * one. Each time that `next_span` returns true, `k->span` is set and the body is to be built. */
typedef struct SpanLoop {
    Dim size;
    int lanes;
    Dim first, end;
    bool same_width; /* do not narrow the partial vector */
    int phase;
    bool open;
} SpanLoop;

SpanLoop all_spans(Dim size, int lanes);
bool next_span(KernelBuilder *k, SpanLoop *loop);

/* ---- Elements (element.c, reduce.c) ---- */

/* The element of `value` at `index`, in registers: a vector if it differs across the span. */
Inst *kernel_element(KernelBuilder *k, const Value *value, Dims index);
/* The same, but it reuses what was computed for the elements since `k->known` was emptied. */
Inst *kernel_pull(KernelBuilder *k, const Value *value, Dims index);
/* A symbol for the position in [0, size) that is nearest to `index`. */
Dim name_index(LoopFunction *f, Inst *index, Dim size);
void kernel_set_anchor(KernelBuilder *k, const Op *anchor, Inst *element);
/* Pulls the results with these numbers, and only then stores them, so that one may overwrite an
 * operand. */
void kernel_store_results(KernelBuilder *k, Ints numbers, Dims index);
/* Computes and stores every result at `index`, given the anchor's element there, if it has one. */
void kernel_finish(KernelBuilder *k, Dims index, Inst *anchor_element);
/* For a concat: copies an element of the operand whose first goes to `corner`. */
void kernel_store_part(KernelBuilder *k, const Value *part, Dims corner, Dims index);
/* For a kernel with reductions: all that belongs to the element of theirs at `index`. */
void emit_row(KernelBuilder *k, Dims index);
const Value *kernel_result(const KernelBuilder *k, int number);

/* ---- Memory (access.c) ---- */

typedef struct Place {
    Inst *buffer;
    DType dtype;
    Dim offset, size; /* in elements */
} Place;

/* Each reshape of a transposed value multiplies the length of an index. Past this, its parts are
 * computed and named instead of being simplified further. */
bool index_is_intricate(Dims index);
/* Where the element lies, if `value` is an argument or a view of one that is not too intricate. */
bool kernel_locate(const KernelBuilder *k, const Value *value, Dims index, Place *place);
Inst *kernel_load(KernelBuilder *k, Place place);
/* In place of a gather; NULL if the elements lie too far apart. */
Inst *load_permuted(KernelBuilder *k, Place place);
void kernel_store(KernelBuilder *k, Place place, Inst *element);
void kernel_store_result(KernelBuilder *k, int number, Dims index, Inst *element);

/* ---- Windows (window.c) ---- */

/* The index into the input or the result of a conv or window op. `pixel` is [n, spatial...]. */
Dims window_index(const Window *window, Dims pixel, Dim channel);
/* The reverse: `shape` without its channels. */
Dims window_pixels(const Window *window, Dims shape);
/* Where `tap` of the window at `position` falls on spatial axis `axis`; maybe in the padding. */
Dim window_source(const Window *window, int axis, Dim position, Dim tap);
/* A tile of the line [n, spatial...], from pixel `first` on, for the current span of channels. */
void emit_window_tile(KernelBuilder *k, Dims line, Dim first);

#endif
