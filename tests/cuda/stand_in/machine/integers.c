/* Integer arithmetic and comparison. U is a type's unsigned twin, in which nothing overflows. */
#include "tests/cuda/stand_in/machine/lanewise.h"

typedef __int128 s128;
typedef unsigned __int128 u128;

static s64 clamp_s32(s64 a) { return a < INT32_MIN ? INT32_MIN : a > INT32_MAX ? INT32_MAX : a; }

/* The manual leaves division by zero to the machine. */
#define QUOTIENT(T, U) (b == 0 ? (T) - 1 : (T) - 1 < 1 && b == (T) - 1 ? (T)(0 - (U)a) : a / b)
#define REMAINDER(T) (b == 0 ? (T) - 1 : (T) - 1 < 1 && b == (T) - 1 ? 0 : a % b)
#define HIGH_HALF(T, Wide) ((Wide)a * b >> 8 * sizeof(T))

#define ARITHMETIC(X, T, U, Wide)                                                    \
    MOVES(X, T)                                                                      \
    BINARY(X, add, T, (U)a + (U)b)                                                   \
    BINARY(X, sub, T, (U)a - (U)b)                                                   \
    BINARY(X, div, T, QUOTIENT(T, U))                                                \
    BINARY(X, rem, T, REMAINDER(T))                                                  \
    BINARY(X, min, T, a < b ? a : b)                                                 \
    BINARY(X, max, T, a > b ? a : b)                                                 \
    X(mul_lo_##T, "mul.lo." #T, 0, T, T, T, none, (U)a *(U)b)                        \
    X(mul_hi_##T, "mul.hi." #T, 0, T, T, T, none, HIGH_HALF(T, Wide))                \
    X(mad_lo_##T, "mad.lo." #T, 0, T, T, T, T, (U)a *(U)b + (U)c)                    \
    X(mad_hi_##T, "mad.hi." #T, 0, T, T, T, T, (U)HIGH_HALF(T, Wide) + (U)c)         \
    X(sad_##T, "sad." #T, 0, T, T, T, T, (U)c + (a < b ? (U)b - (U)a : (U)a - (U)b)) \
    COMPARISON(X, eq, T, a == b)                                                     \
    COMPARISON(X, ne, T, a != b)                                                     \
    COMPARISON(X, lt, T, a < b)                                                      \
    COMPARISON(X, le, T, a <= b)                                                     \
    COMPARISON(X, gt, T, a > b)                                                      \
    COMPARISON(X, ge, T, a >= b)

#define SIGNED_ARITHMETIC(X, T, U, Wide) \
    ARITHMETIC(X, T, U, Wide)            \
    UNARY(X, neg, T, 0 - (U)a)           \
    UNARY(X, abs, T, a < 0 ? 0 - (U)a : (U)a)

#define UNSIGNED_ARITHMETIC(X, T, U, Wide) \
    ARITHMETIC(X, T, U, Wide)              \
    COMPARISON(X, lo, T, a < b)            \
    COMPARISON(X, ls, T, a <= b)           \
    COMPARISON(X, hi, T, a > b)            \
    COMPARISON(X, hs, T, a >= b)

#define WIDENING(X, T, Wide)                                               \
    X(mul_wide_##T, "mul.wide." #T, 0, Wide, T, T, none, (Wide)a *(Wide)b) \
    X(mad_wide_##T, "mad.wide." #T, 0, Wide, T, T, Wide, (u64)((Wide)a * (Wide)b) + (u64)c)

#define OPERATIONS(X)                                                                        \
    SIGNED_ARITHMETIC(X, s16, u32, s32)                                                      \
    SIGNED_ARITHMETIC(X, s32, u32, s64)                                                      \
    SIGNED_ARITHMETIC(X, s64, u64, s128)                                                     \
    UNSIGNED_ARITHMETIC(X, u16, u32, u32)                                                    \
    UNSIGNED_ARITHMETIC(X, u32, u32, u64)                                                    \
    UNSIGNED_ARITHMETIC(X, u64, u64, u128)                                                   \
    WIDENING(X, s16, s32)                                                                    \
    WIDENING(X, u16, u32)                                                                    \
    WIDENING(X, s32, s64)                                                                    \
    WIDENING(X, u32, u64)                                                                    \
    X(add_sat, "add.sat.s32", 0, s32, s32, s32, none, clamp_s32((s64)a + b))                 \
    X(sub_sat, "sub.sat.s32", 0, s32, s32, s32, none, clamp_s32((s64)a - b))                 \
    X(min_relu, "min.relu.s32", 90, s32, s32, s32, none, a < 0 || b < 0 ? 0 : a < b ? a : b) \
    X(max_relu, "max.relu.s32", 90, s32, s32, s32, none, a < 0 && b < 0 ? 0 : a > b ? a : b)

OPERATIONS(DEFINE_HANDLER)

const Operation integer_operations[] = {OPERATIONS(TABLE_ROW){0}};

void run_with_carry(Warp *warp, const Instruction *in, Mask mask) {
    u32 *carries = ROW(u32, (size_t)SPECIAL_CARRY * ROW_BYTES);
    FOR_EACH_LANE (lane, mask) {
        u128 a = read_lane(warp, in->at[1], in->is_wide, lane);
        u128 b = read_lane(warp, in->at[2], in->is_wide, lane);
        if (in->mode & CARRY_IN) b += carries[lane] & 1;
        u128 result = in->mode & SUBTRACT ? a - b : a + b;
        write_lane(warp, in->at[0], in->is_wide, lane, (u64)result);
        if (in->mode & CARRY_OUT) carries[lane] = result >> (in->is_wide ? 64 : 32) & 1;
    }
}
