/* The stages of the direct convs (ir/ops/direct.h), and what they share.
 *
 * A dense one copies a stretch of one operand to a panel on the stack, multiplies register tiles of
 * the other by it, and adds them to the sums of its task. All the rows of a tile meet the padding
 * at the same taps, which are therefore left out. */
#ifndef PGC_CODEGEN_KERNELS_DIRECT_H
#define PGC_CODEGEN_KERNELS_DIRECT_H

#include "codegen/kernels/kernel.h"
#include "ir/ops/direct.h"

/* Like the other stages. */
Dim emit_direct(KernelBuilder *k);

enum { DIRECT_PANEL_BYTES = 28 << 10, DIRECT_SUMS_BYTES = 48 << 10, MOST_FETCHED = 3 };

/* What a task will soon need from memory: `runs` runs of `length` elements, `stride` apart. */
typedef struct Wanted {
    Inst *buffer;
    Dim first;
    int64_t runs, length, stride;
} Wanted;

/* The inner loop fetches these bit by bit, and is entered some `visits` times until they are due.
 */
typedef struct Lookahead {
    Wanted wanted[MOST_FETCHED];
    int count;
    int64_t visits;
    Inst *visit; /* a variable */
} Lookahead;

typedef struct Direct {
    KernelBuilder *k;
    DirectConv conv;
    DType dtype;
    int lanes;
    int64_t taps;
    Inst *panel, *sums; /* both have rows as wide as the tile */
    /* The task's. */
    Span *spans;
    int span_count;
    Lookahead ahead;
    bool adds_once; /* to each of the sums, which therefore need no clearing */
} Direct;

Dim emit_direct_pixels(Direct *d);
Dim emit_direct_filter(Direct *d);
Dim emit_depthwise_input_grad(Direct *d);
Dim emit_depthwise_filter_grad(Direct *d);

/* ---- Taps ---- */

/* Whether `tap` of spatial axis `axis` joins `position`, on the side of `role`, to a position on
 * the other side, and to which. */
Inst *direct_partner(const Direct *d, DirectRole role, int axis, Dim position, Dim tap, Dim *other);
/* How many pairs of a pixel and a tap an image is expected to have, at least 1. */
int64_t direct_pair_count(const Direct *d);
/* The pixels of dy in one part of a filter's gradient. */
void direct_part(const Direct *d, Dim part, Dims *first, Dims *end);

/* ---- Tiles ---- */

/* Calls `emit` with the spans of panel `number`, of so many `columns` in all. */
void direct_with_panel(Direct *d, Dim number, int64_t columns, void (*emit)(void *), void *context);
Access direct_access(const Direct *d, Inst *buffer, Dim row, int span);
void direct_clear_sums(const Direct *d, Dim rows);

/* Starts anew, with nothing wanted. */
void direct_look_ahead(Direct *d, int64_t visits);
/* `value` must be an argument, or a reshape of one; else nothing is fetched. */
void direct_want(Direct *d, const Value *value, Wanted wanted);

typedef struct DirectTile {
    const Direct *d;
    int rows;
    Inst **totals;
    Dim fetched[MOST_FETCHED]; /* where this visit's shares of the lookahead begin */
} DirectTile;

DirectTile direct_tile(const Direct *d, int rows);
/* Before each inner loop, and in it, at `step` of `steps`. */
void direct_visit(DirectTile *t);
void direct_fetch(const DirectTile *t, Dim step, int64_t steps);
/* Adds the first operand's element at each row's index, times a row of the panel. */
void direct_multiply(const DirectTile *t, const Dims *indices, Dim panel_row);
/* To the rows `first`, `first + stride`... of the sums. */
void direct_add_to_sums(const DirectTile *t, Dim first, int64_t stride);

static inline int64_t fewer(int64_t a, int64_t b) { return a < b ? a : b; }
/* How much of `size`, from `first` on, a piece of at most `length` has. */
Dim piece_size(Dim size, Dim first, int64_t length);
/* The longest of equal pieces, of at most `most`, into which `size` can be cut. */
int64_t even_piece(Dim size, int64_t most);

#endif
