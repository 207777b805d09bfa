/* Multiplying slabs without tensor cores. The threads of a warp lie 8 down by 4 across its tile,
 * and each reads vectors along the lines of a slab, whichever way those go. */
#include "codegen/gpu_kernels/tiled.h"

enum { VECTOR = GPU_VECTOR_BYTES / sizeof(float), THREADS_DOWN = 8, MOST_POSITIONS = 16 };

/* What a thread has of an operand, for one vector's worth of depth. */
typedef struct Factors {
    Inst *at[MOST_POSITIONS][VECTOR];
} Factors;

static int threads_along(const Operand *operand) {
    return operand->is_left ? THREADS_DOWN : WARP_SIZE / THREADS_DOWN;
}

static int position_count(const Operand *operand) {
    return operand->warp_extent / threads_along(operand);
}

/* How many of a thread's positions are neighbours. */
static int cluster_size(const Operand *operand) {
    if (operand->source.along_depth) return 1;
    return position_count(operand) < VECTOR ? position_count(operand) : VECTOR;
}

/* The threads' clusters take turns, so that what they read at once lies in different banks. */
static Dim own_position(const Tiling *t, const Operand *operand, int number) {
    int size = cluster_size(operand);
    Dim cluster = dim_plus(operand->is_left ? t->quad : t->member,
                           (int64_t)(number / size) * threads_along(operand));
    return dim_add(operand->warp_first, dim_plus(dim_times(cluster, size), number % size));
}

static void load_factors(const Tiling *t, const Operand *operand, Dim slot, Dim depth,
                         Factors *factors) {
    LoopFunction *f = t->k->f;
    bool along_depth = operand->source.along_depth;
    for (int j = 0; j < VECTOR; j += along_depth ? VECTOR : 1) {
        for (int i = 0; i < position_count(operand); i += cluster_size(operand)) {
            Access access =
                slab_access(t, operand, slot, own_position(t, operand, i), dim_plus(depth, j));
            access.lanes = along_depth ? VECTOR : cluster_size(operand);
            Inst *vector = loop_load(f, access);
            for (int lane = 0; lane < access.lanes; lane++)
                *(along_depth ? &factors->at[i][lane] : &factors->at[i + lane][j]) =
                    loop_part(f, vector, lane, 1);
        }
    }
}

static void multiply(const Tiling *t, Dim slot) {
    LoopFunction *f = t->k->f;
    int rows = position_count(&t->left), columns = position_count(&t->right);
    LOOP (f, vector, dim_of(t->tile.depth / VECTOR)) {
        Factors left = {0}, right = {0};
        load_factors(t, &t->left, slot, dim_times(vector, VECTOR), &left);
        load_factors(t, &t->right, slot, dim_times(vector, VECTOR), &right);
        for (int i = 0; i < rows * columns; i++) {
            Inst *total = loop_get(f, t->totals[i]);
            for (int j = 0; j < VECTOR; j++)
                total = loop_fma(f, left.at[i / columns][j], right.at[i % columns][j], total);
            loop_set(f, t->totals[i], total);
        }
    }
}

static void store_totals(const Tiling *t) {
    int rows = position_count(&t->left), columns = position_count(&t->right);
    for (int i = 0; i < rows * columns; i++) {
        Dim row = own_position(t, &t->left, i / columns);
        Access access = tile_access(t, row, own_position(t, &t->right, i % columns), 1);
        loop_store(t->k->f, access, loop_get(t->k->f, t->totals[i]));
    }
}

const Multiplier fma_multiplier = {1, multiply, store_totals};
