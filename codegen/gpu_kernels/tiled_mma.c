/* Multiplying slabs on tensor cores.
 *
 * A *matrix* is 8 positions by 16 bytes of depth, of which a thread holds one word: that at
 * position `quad` and word `member`. A *fragment* is two by two matrices. One of the left operand
 * and half of one of the right give 16 by 8 totals, of which a thread holds those in the rows
 * `quad` and `quad` + 8 and the columns 2 * `member` and the next. */
#include "codegen/gpu_kernels/tiled.h"

enum { MATRIX = 8, FRAGMENT = 2 * MATRIX, WORDS = 4, MOST_FRAGMENTS = 4 };

typedef struct Fragment {
    Inst *words[WORDS];
} Fragment;

typedef struct Spot {
    Dim position, depth;
} Spot;

static int matrix_depth(const Tiling *t) { return GPU_VECTOR_BYTES / staged_bytes(t->multiplier); }

/* The instruction wants the left's matrices position by position first, and the right's in pairs
 * along the depth. */
static Spot matrix_corner(const Tiling *t, const Operand *operand, Spot fragment, Dim number) {
    Dim minor = dim_mod(number, dim_of(2)), major = dim_div(number, dim_of(2));
    return (Spot){
        dim_add(fragment.position, dim_times(operand->is_left ? minor : major, MATRIX)),
        dim_add(fragment.depth, dim_times(operand->is_left ? major : minor, matrix_depth(t)))};
}

static Inst *load_matrices(const Tiling *t, const Operand *operand, Dim slot, Spot fragment) {
    LoopFunction *f = t->k->f;
    Dims lane = dims_unflatten(dim_mod(t->k->thread, dim_of(WARP_SIZE)),
                               DIMS(dim_of(WORDS), dim_of(MATRIX)));
    Spot spot = matrix_corner(t, operand, fragment, lane.at[0]);
    Dim *line = operand->source.along_depth ? &spot.position : &spot.depth;
    *line = dim_add(*line, lane.at[1]);
    Access row = slab_access(t, operand, slot, spot.position, spot.depth);
    return loop_load_matrices(f, loop_address(f, row.base, row.element, row.offset),
                              !operand->source.along_depth);
}

static Inst *load_word(const Tiling *t, const Operand *operand, Dim slot, Spot matrix) {
    return loop_load(t->k->f, slab_access(t, operand, slot, dim_add(matrix.position, t->quad),
                                          dim_add(matrix.depth, t->member)));
}

/* Only elements of 16 bits can be transposed as they are loaded. */
static Fragment load_fragment(const Tiling *t, const Operand *operand, Dim slot, int number,
                              int depth) {
    LoopFunction *f = t->k->f;
    Spot spot = {dim_plus(operand->warp_first, (int64_t)number * FRAGMENT), dim_of(depth)};
    bool at_once = operand->source.along_depth || t->staged == BF16;
    Inst *matrices = at_once ? load_matrices(t, operand, slot, spot) : NULL;
    Fragment fragment;
    for (int i = 0; i < WORDS; i++) {
        Inst *word = at_once
                         ? loop_part(f, matrices, i, 1)
                         : load_word(t, operand, slot, matrix_corner(t, operand, spot, dim_of(i)));
        fragment.words[i] = t->staged == BF16 ? word : loop_to_tf32(f, loop_bitcast(f, word, F32));
    }
    return fragment;
}

static void multiply(const Tiling *t, Dim slot) {
    LoopFunction *f = t->k->f;
    int down = t->tile.warp_rows / FRAGMENT, across = t->tile.warp_columns / MATRIX;
    for (int depth = 0; depth < t->tile.depth; depth += 2 * matrix_depth(t)) {
        Fragment right[MOST_FRAGMENTS] = {0};
        for (int j = 0; j < across / 2; j++) right[j] = load_fragment(t, &t->right, slot, j, depth);
        for (int i = 0; i < down; i++) {
            Fragment left = load_fragment(t, &t->left, slot, i, depth);
            for (int j = 0; j < across; j++) {
                Inst *totals = t->totals[i * across + j];
                Inst *const *half = &right[j / 2].words[j % 2 ? 2 : 0];
                loop_set(f, totals, loop_mma(f, t->staged, left.words, half, loop_get(f, totals)));
            }
        }
    }
}

static void store_totals(const Tiling *t) {
    LoopFunction *f = t->k->f;
    int across = t->tile.warp_columns / MATRIX;
    Dim row = dim_add(t->left.warp_first, t->quad);
    Dim column = dim_add(t->right.warp_first, dim_times(t->member, 2));
    for (int64_t i = 0; i < t->tile.warp_rows / MATRIX; i++) {
        for (int64_t j = 0; j < across; j++) {
            Inst *totals = loop_get(f, t->totals[i / 2 * across + j]);
            loop_store(f,
                       tile_access(t, dim_plus(row, i * MATRIX), dim_plus(column, j * MATRIX), 2),
                       loop_part(f, totals, i % 2 ? 2 : 0, 2));
        }
    }
}

const Multiplier mma_multiplier = {WORDS, multiply, store_totals};
