/* `ldmatrix` and `mma`, after the manual's section "Warp Level Matrix Multiply-Accumulate
 * Instructions". There a lane has a groupID, lane / 4, and a threadID_in_group, lane % 4. */
#include "tests/cuda/stand_in/machine/floats.h"
#include "tests/cuda/stand_in/machine/handlers.h"
#include "tests/cuda/stand_in/machine/locate.h"

enum { M = 16, N = 8, MAX_K = 16, GROUPS = 8, GROUP_LANES = 4 };

static void require_whole_warp(const Warp *warp, const Instruction *in, Mask mask) {
    if (mask != ALL_LANES) fault(warp, in, 0, FAULT_OTHER, "the warp has fewer than 32 threads");
}

/* Lanes 8i to 8i + 7 give the rows of matrix i. Each group gets a row, or a column, in pairs. */
void run_load_matrices(Warp *warp, const Instruction *in, Mask mask) {
    require_whole_warp(warp, in, mask);
    char *rows[LANES];
    locate(warp, in, &in->address, ALL_LANES >> (LANES - GROUPS * in->count), MATRIX_ROW_BYTES,
           READ_BY_WARP, rows);
    for (int i = 0; i < in->count; i++) {
        uint16_t matrix[GROUPS][GROUPS], *out = ROW(uint16_t, in->at[i]);
        for (int row = 0; row < GROUPS; row++)
            memcpy(matrix[row], rows[GROUPS * i + row], MATRIX_ROW_BYTES);
        if (!in->mode)
            memcpy(out, matrix, sizeof matrix);
        else
            for (int group = 0; group < GROUPS; group++)
                for (int row = 0; row < GROUPS; row++)
                    out[GROUPS * group + row] = matrix[row][group];
    }
}

/* A register of A or B holds 8 lines, rows of A or columns of B, one for each group. Along K, the
 * lanes of a group have one tf32 each, or two 16-bit numbers. Returns how far along K that is. */
ALWAYS_INLINE int unpack(const Warp *warp, Slot slot, Kind kind, float lines[][MAX_K], int start) {
    int width = kind == TF32 ? GROUP_LANES : 2 * GROUP_LANES;
    for (int group = 0; group < GROUPS; group++)
        for (int k = 0; k < width; k++) {
            int at = group * width + k;
            lines[group][start + k] =
                kind == TF32     ? float_of_bits(ROW(uint32_t, slot)[at] & 0xffffe000)
                : kind == BFLOAT ? float_of_bits((uint32_t)ROW(uint16_t, slot)[at] << 16)
                                 : float_of_half(ROW(uint16_t, slot)[at]);
        }
    return width;
}

typedef float MatrixRow __attribute__((vector_size(N * sizeof(float))));

ALWAYS_INLINE void multiply(Warp *warp, const Instruction *in, Kind kind, int depth) {
    float a[M][MAX_K], columns[N][MAX_K];
    /* A's registers alternate between the upper and the lower eight rows. */
    for (int i = 0, k = 0; k < depth; i++) {
        unpack(warp, in->at[MMA_A + 2 * i], kind, a, k);
        unpack(warp, in->at[MMA_A + 2 * i + 1], kind, a + GROUPS, k);
        k += unpack(warp, in->at[MMA_B + i], kind, columns, k);
    }
    MatrixRow products[M] = {0};
    for (int k = 0; k < depth; k++) {
        MatrixRow b;
        for (int n = 0; n < N; n++) b[n] = columns[n][k];
        for (int m = 0; m < M; m++) products[m] += a[m][k] * b;
    }
    /* Register i of C and D is at row groupID + 8 * (i / 2), column 2 * threadID_in_group + i % 2.
     */
    float d[4][LANES];
    for (int i = 0; i < 4; i++) {
        const float *half = (const float *)&products[i < 2 ? 0 : GROUPS];
        for (int lane = 0; lane < LANES; lane++)
            d[i][lane] = half[2 * lane + i % 2] + ROW(float, in->at[MMA_C + i])[lane];
    }
    for (int i = 0; i < 4; i++) memcpy(ROW(float, in->at[MMA_D + i]), d[i], ROW_BYTES);
}

void run_mma(Warp *warp, const Instruction *in, Mask mask) {
    require_whole_warp(warp, in, mask);
    if (in->from.kind == TF32 && in->count == 8)
        multiply(warp, in, TF32, 8);
    else if (in->from.kind == BFLOAT && in->count == 16)
        multiply(warp, in, BFLOAT, 16);
    else
        multiply(warp, in, in->from.kind, in->count);
}
