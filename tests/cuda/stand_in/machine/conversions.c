/* `cvt`. Any conversion goes through a long double, which holds every source exactly. The usual
 * ones also have handlers of their own, which are faster. */
#include <float.h>

#include "tests/cuda/stand_in/machine/lanewise.h"

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold a 64-bit integer");
typedef long double Exact;

typedef struct Format {
    int precision, max_exponent;
} Format;

static Format format_of(Type type) {
    if (type.kind == BFLOAT) return (Format){8, 127};
    if (type.kind == TF32) return (Format){11, 127};
    return type.bytes == 2   ? (Format){11, 15}
           : type.bytes == 4 ? (Format){24, 127}
                             : (Format){53, 1023};
}

static Exact value_of(u64 bits, Type type) {
    if (type.kind == SIGNED) return (Exact)(s64)extend(bits, type);
    if (type.kind == UNSIGNED) return (Exact)extend(bits, type);
    if (type.kind == BFLOAT) return float_of_bits((u32)bits << 16);
    if (type.bytes == 2) return float_of_half((u32)bits);
    if (type.bytes == 4) return float_of_bits((u32)bits);
    f64 value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static Exact round_to_integer(Exact value, Rounding rounding) {
    switch (rounding) {
    case TO_ZERO: return truncl(value);
    case DOWN: return floorl(value);
    case UP: return ceill(value);
    case NEAREST_AWAY: return roundl(value);
    default: return rintl(value);
    }
}

static Exact round_to_format(Exact value, Format format, Rounding rounding, bool stays_finite) {
    Exact largest = ldexpl(2 - ldexpl(1, 1 - format.precision), format.max_exponent);
    if (isfinite(value) && value != 0) {
        int exponent = ilogbl(value), lowest = 1 - format.max_exponent;
        int unit = (exponent > lowest ? exponent : lowest) - format.precision + 1;
        value = ldexpl(round_to_integer(ldexpl(value, -unit), rounding), unit);
        stays_finite |= rounding == TO_ZERO || rounding == (value < 0 ? UP : DOWN);
    }
    return fabsl(value) > largest ? copysignl(stays_finite ? largest : INFINITY, value) : value;
}

/* The type holds the value exactly. */
static u64 bits_of(Exact value, Type type) {
    if (isnan(value)) return UINT64_MAX >> (65 - 8 * type.bytes);
    u32 single = bits_of_float((f32)value);
    if (type.kind == BFLOAT) return single >> 16;
    if (type.bytes == 4) return single;
    if (type.bytes == 2)
        return (single >> 16 & 0x8000) |
               (isinf(value) ? 0x7c00 : bits_of_float(fabsf((f32)value) * 0x1p-112f) >> 13);
    f64 wide = (f64)value;
    u64 bits;
    memcpy(&bits, &wide, sizeof bits);
    return bits;
}

/* A NaN gives 0, or the top bit alone if either type has 64 bits. */
static u64 clamp_to_integer(Exact value, Type type, Type from) {
    u64 top = UINT64_C(1) << (8 * type.bytes - 1);
    if (isnan(value)) return type.bytes == 8 || from.bytes == 8 ? top : 0;
    if (type.kind == SIGNED) return (u64)(s64)fminl(fmaxl(value, -(Exact)top), (Exact)(top - 1));
    return (u64)fminl(fmaxl(value, 0), (Exact)(2 * top - 1));
}

static Exact flushed(Exact value, Type type, const Instruction *in) {
    bool applies = in->mode & FLUSH && type.kind == FLOAT && type.bytes == 4;
    return applies && fabsl(value) < FLT_MIN ? value * 0 : value;
}

static u64 convert(u64 bits, const Instruction *in) {
    Type to = in->type, from = in->from;
    if (to.kind < FLOAT && from.kind < FLOAT && !(in->mode & SATURATE))
        return extend(extend(bits, from), to);
    Exact value = flushed(value_of(bits, from), from, in);
    if (in->mode & TO_INTEGRAL) value = round_to_integer(value, in->rounding);
    if (to.kind < FLOAT) return extend(clamp_to_integer(value, to, from), to);
    value = flushed(round_to_format(value, format_of(to), in->rounding, in->mode & FINITE), to, in);
    if (in->mode & SATURATE) value = value > 1 ? 1 : value > 0 ? value : 0;
    if (in->mode & RELU && value < 0) value = 0;
    return bits_of(value, to);
}

void run_convert(Warp *warp, const Instruction *in, Mask mask) {
    FOR_EACH_LANE (lane, mask)
        write_lane(warp, in->at[0], in->is_wide, lane,
                   convert(read_lane(warp, in->at[1], in->from_wide, lane), in));
}

static u32 nearest_bfloat(f32 a) {
    u32 bits = bits_of_float(a);
    return isnan(a) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static s32 truncated(f32 a) {
    return isnan(a) ? 0 : a >= 0x1p31f ? INT32_MAX : a <= -0x1p31f ? INT32_MIN : (s32)a;
}

#define CONVERSION(X, how, T, From, value) \
    X(how##_##T##_##From, "cvt." #how "." #T "." #From, 0, T, From, none, none, value)
#define CAST(X, T, From) X(T##_##From, "cvt." #T "." #From, 0, T, From, none, none, a)

#define OPERATIONS(X)                                                            \
    CAST(X, s64, s32)                                                            \
    CAST(X, u64, u32)                                                            \
    CAST(X, u32, u64)                                                            \
    CAST(X, u32, u16)                                                            \
    CAST(X, s32, s16)                                                            \
    CAST(X, u16, u32)                                                            \
    CAST(X, u16, u64)                                                            \
    CAST(X, u64, u16)                                                            \
    CAST(X, f64, f32)                                                            \
    CONVERSION(X, rn, f32, f64, a)                                               \
    CONVERSION(X, rn, f32, s32, a)                                               \
    CONVERSION(X, rn, f32, u32, a)                                               \
    CONVERSION(X, rn, f32, s64, a)                                               \
    CONVERSION(X, rni, f32, f32, rintf(a))                                       \
    CONVERSION(X, rzi, f32, f32, truncf(a))                                      \
    CONVERSION(X, rmi, f32, f32, floorf(a))                                      \
    CONVERSION(X, rzi, s32, f32, truncated(a))                                   \
    CONVERSION(X, rni, s32, f32, truncated(rintf(a)))                            \
    CONVERSION(X, sat, f32, f32, a > 1 ? 1 : a > 0 ? a : 0)                      \
    X(to_bfloat, "cvt.rn.bf16.f32", 80, u16, f32, none, none, nearest_bfloat(a)) \
    X(to_bfloats, "cvt.rn.bf16x2.f32", 80, u32, f32, f32, none,                  \
      nearest_bfloat(a) << 16 | nearest_bfloat(b))                               \
    X(from_bfloat, "cvt.f32.bf16", 80, u32, u16, none, none, (u32)a << 16)       \
    X(to_tf32, "cvt.rna.tf32.f32", 80, u32, f32, none, none,                     \
      isnan(a) ? 0x7fffffff : (bits_of_float(a) + 0x1000) & 0xffffe000)

OPERATIONS(DEFINE_HANDLER)

const Operation conversion_operations[] = {OPERATIONS(TABLE_ROW){0}};
