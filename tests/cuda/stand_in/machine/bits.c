/* Logic, shifts and bit fields. */
#include "tests/cuda/stand_in/machine/lanewise.h"

#define WIDTH(T) (8 * (u32)sizeof(T))

static u64 low_bits(u32 count) { return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1; }
static u32 smaller(u32 a, u32 b) { return a < b ? a : b; }
static u32 significant_bits(u64 a) { return a ? 64 - (u32)__builtin_clzll(a) : 0; }
static u64 joined(u32 low, u32 high) { return (u64)high << 32 | low; }

static u64 reversed(u64 a, u32 width) {
    u64 result = 0;
    for (u32 i = 0; i < width; i++) result |= (a >> i & 1) << (width - 1 - i);
    return result;
}

/* What lies past the field, or past the operand, is filled with the field's sign. */
static u64 extract_field(u64 a, u32 start, u32 length, u32 width, bool is_signed) {
    start &= 0xff, length &= 0xff;
    if (!length) return 0;
    u64 kept = start < width ? low_bits(smaller(length, width - start)) : 0;
    bool is_negative = is_signed && a >> smaller(start + length - 1, width - 1) & 1;
    return (a >> (start & 63) & kept) | (is_negative ? ~kept : 0);
}

static u32 permute_bytes(u32 a, u32 b, u32 selectors) {
    u32 result = 0;
    for (u32 i = 0; i < 4; i++, selectors >>= 4) {
        u32 byte = joined(a, b) >> 8 * (selectors & 7) & 0xff;
        result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

#define SHIFT_RIGHT(X, T) X(shr_##T, "shr." #T, 0, T, T, u32, none, b < WIDTH(T) ? a >> b : 0)

#define LOGIC(X, T)                                                             \
    MOVES(X, T)                                                                 \
    BINARY(X, and, T, a &b)                                                     \
    BINARY(X, or, T, a | b)                                                     \
    BINARY(X, xor, T, a ^ b)                                                    \
    UNARY(X, not, T, ~a)                                                        \
    UNARY(X, cnot, T, !a)                                                       \
    COMPARISON(X, eq, T, a == b)                                                \
    COMPARISON(X, ne, T, a != b)                                                \
    X(shl_##T, "shl." #T, 0, T, T, u32, none, b < WIDTH(T) ? (a + 0u) << b : 0) \
    SHIFT_RIGHT(X, T)

#define SHIFTS(X, U, S) \
    SHIFT_RIGHT(X, U)   \
    X(shr_##S, "shr." #S, 0, S, S, u32, none, a >> smaller(b, WIDTH(S) - 1))

#define FIELDS(X, B, U, S)                                                                      \
    UNARY(X, brev, B, reversed(a, WIDTH(B)))                                                    \
    X(popc_##B, "popc." #B, 0, u32, B, none, none, __builtin_popcountll(a))                     \
    X(clz_##B, "clz." #B, 0, u32, B, none, none, WIDTH(B) - significant_bits(a))                \
    X(bfind_##U, "bfind." #U, 0, u32, U, none, none, significant_bits(a) - 1)                   \
    X(bfind_##S, "bfind." #S, 0, u32, S, none, none, significant_bits((U)(a < 0 ? ~a : a)) - 1) \
    X(shiftamt_##U, "bfind.shiftamt." #U, 0, u32, U, none, none,                                \
      a ? WIDTH(U) - significant_bits(a) : UINT32_MAX)                                          \
    X(bfe_##U, "bfe." #U, 0, U, U, u32, u32, extract_field(a, b, c, WIDTH(U), false))           \
    X(bfe_##S, "bfe." #S, 0, U, U, u32, u32, extract_field(a, b, c, WIDTH(U), true))

/* The names that PTX lacks are parts of `mov` with a vector. */
#define OPERATIONS(X)                                                                          \
    LOGIC(X, b16)                                                                              \
    LOGIC(X, b32)                                                                              \
    LOGIC(X, b64)                                                                              \
    SHIFTS(X, u16, s16)                                                                        \
    SHIFTS(X, u32, s32)                                                                        \
    SHIFTS(X, u64, s64)                                                                        \
    FIELDS(X, b32, u32, s32)                                                                   \
    FIELDS(X, b64, u64, s64)                                                                   \
    X(prmt, "prmt.b32", 0, u32, u32, u32, u32, permute_bytes(a, b, c))                         \
    X(l_wrap, "shf.l.wrap.b32", 0, u32, u32, u32, u32, joined(a, b) << (c & 31) >> 32)         \
    X(l_clamp, "shf.l.clamp.b32", 0, u32, u32, u32, u32, joined(a, b) << smaller(c, 32) >> 32) \
    X(r_wrap, "shf.r.wrap.b32", 0, u32, u32, u32, u32, joined(a, b) >> (c & 31))               \
    X(r_clamp, "shf.r.clamp.b32", 0, u32, u32, u32, u32, joined(a, b) >> smaller(c, 32))       \
    X(join_32, "join 4", 0, u32, u16, u16, none, (u32)b << 16 | a)                             \
    X(join_64, "join 8", 0, u64, u32, u32, none, joined(a, b))                                 \
    X(low_32, "low 4", 0, u16, u32, none, none, a)                                             \
    X(low_64, "low 8", 0, u32, u64, none, none, a)                                             \
    X(high_32, "high 4", 0, u16, u32, none, none, a >> 16)                                     \
    X(high_64, "high 8", 0, u32, u64, none, none, a >> 32)

OPERATIONS(DEFINE_HANDLER)

static void run_insert_field(Warp *warp, const Instruction *in, Mask mask, bool is_wide) {
    FOR_EACH_LANE (lane, mask) {
        u64 field = read_lane(warp, in->at[1], is_wide, lane);
        u64 result = read_lane(warp, in->at[2], is_wide, lane);
        u32 start = ROW(u32, in->at[3])[lane] & 0xff, length = ROW(u32, in->at[4])[lane] & 0xff;
        if (start < 64) result ^= (result ^ field << start) & low_bits(length) << start;
        write_lane(warp, in->at[0], is_wide, lane, result);
    }
}

static void run_bfi_32(Warp *warp, const Instruction *in, Mask mask) {
    run_insert_field(warp, in, mask, false);
}

static void run_bfi_64(Warp *warp, const Instruction *in, Mask mask) {
    run_insert_field(warp, in, mask, true);
}

#define PREDICATE_LOGIC(name, value)                                       \
    static void run_##name(Warp *warp, const Instruction *in, Mask mask) { \
        Mask a = PREDICATE_AT(in->at[1]), b = PREDICATE_AT(in->at[2]);     \
        (void)b;                                                           \
        write_predicate(warp, in->at[0], value, mask);                     \
    }

PREDICATE_LOGIC(mov_pred, a)
PREDICATE_LOGIC(not_pred, ~a)
PREDICATE_LOGIC(and_pred, a &b)
PREDICATE_LOGIC(or_pred, a | b)
PREDICATE_LOGIC(xor_pred, a ^ b)

const Operation bit_operations[] = {
    {"bfi.b32", "44444", run_bfi_32},  {"bfi.b64", "88844", run_bfi_64},
    {"mov.pred", "pp", run_mov_pred},  {"not.pred", "pp", run_not_pred},
    {"and.pred", "ppp", run_and_pred}, {"or.pred", "ppp", run_or_pred},
    {"xor.pred", "ppp", run_xor_pred}, OPERATIONS(TABLE_ROW){0},
};
