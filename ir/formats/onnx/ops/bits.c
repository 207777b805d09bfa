/* Shifts, and numbers that are packed in bytes. */
#include "ir/formats/onnx/ops/numbers.h"
#include "ir/formats/onnx/ops/tables.h"
#include "ir/ops/axes.h"

enum { BYTE_BITS = 8 };

static Value *with_bits_of(Builder *b, Value *x, DType dtype) {
    /* A cast between integers of one width keeps their bits. */
    bool is_plain = dtype_size(dtype) == 1 && dtype_size(value_dtype(x)) == 1;
    if (is_plain || value_dtype(x) == dtype) return ir_cast(b, x, dtype);
    return ir_op(b, "bit_cast", VALUES(x), ATTRS(attr_dtype("to", dtype)));
}

static Value *bit_cast(Node *n) {
    Value *x = arg_value(n, "x");
    return arg_required(n, "to") ? with_bits_of(n->b, x, arg_dtype(n, "to", value_dtype(x))) : x;
}

/* ---- Shifts ---- */

/* 1 << amount, and 0 if that is negative or too large. */
static Value *single_bit(Builder *b, Value *amount) {
    DType dtype = value_dtype(amount);
    int width = BYTE_BITS * dtype_size(dtype);
    Value *excess = ir_binary(b, "and", amount, ir_integer(b, dtype, -width));
    Value *bit = ir_cast(b, is_zero(b, excess), dtype);
    for (int step = 1; step < width; step *= 2) {
        Value *moved = ir_mul(b, bit, ir_integer(b, dtype, (int64_t)1 << step));
        bit = ir_select(b, is_zero(b, ir_binary_number(b, "and", amount, step)), bit, moved);
    }
    return bit;
}

static Value *shift(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x"), *unit = single_bit(b, arg_value(n, "y"));
    if (!arg_required(n, "direction")) return node_skip(n);
    if (arg_choice(n, "direction", "LEFT|RIGHT") == 0) return ir_mul(b, x, unit);
    Value *quotient = ir_binary(b, "floor_div", x, unit);
    Value *fill = negated(b, cast_like(b, is_negative(b, x), x));
    return ir_select(b, is_above(b, unit, 0), quotient, fill);
}

/* ---- Digits. They lie along the last axis as i64, the least significant first. ---- */

static int last_axis(const Value *x) { return value_rank(x) ? value_rank(x) - 1 : 0; }

static Value *place_values(Builder *b, int64_t radix, int64_t count) {
    int64_t *powers = NEW_ARRAY(builder_arena(b), int64_t, count);
    for (int i = 0; i < count; i++) powers[i] = i ? powers[i - 1] * radix : 1;
    return ir_constant(b, (Tensor){I64, INTS(count), powers});
}

/* Each number becomes `count` digits. */
static Value *to_digits(Builder *b, Value *numbers, int64_t radix, int64_t count) {
    int last = last_axis(numbers);
    Value *column = insert_axis(b, ir_cast(b, numbers, I64), last + 1);
    Value *shifted = ir_div(b, column, place_values(b, radix, count));
    return merge_axes(b, ir_binary_number(b, "rem", shifted, (double)radix), last, last + 2);
}

/* Each `count` digits become a number. Zeros fill the last. */
static Value *from_digits(Builder *b, Value *digits, int64_t radix, int64_t count) {
    if (value_is_poison(digits)) return digits;
    int last = last_axis(digits);
    Dim size = value_dim(digits, last), numbers = dim_ceil_div(size, dim_of(count));
    Dims none = dims_repeat(last + 1, dim_of(0)), high = none;
    high.at[last] = dim_sub(dim_times(numbers, count), size);
    digits = ir_cast(b, digits, I64);
    digits = ir_pad(b, digits, ir_integer(b, I64, 0), none, high);
    digits =
        ir_reshape(b, digits, spliced_shape(digits, last, last + 1, DIMS(numbers, dim_of(count))));
    Value *sums = sum_over(b, ir_mul(b, digits, place_values(b, radix, count)), INTS(last + 1));
    return drop_axes(b, sums, INTS(last + 1));
}

static Value *stretch_of(Builder *b, Value *x, int64_t start, Dim size) {
    return ir_slice_axis(b, x, last_axis(x), dim_of(start), 1, size);
}

/* ---- Codes ---- */

/* `group_size` codes are the digits of a number below `limit`, which takes `width` bits. */
typedef struct Packing {
    int64_t radix, group_size, limit, width;
} Packing;

static bool read_packing(Node *n, Packing *p) {
    int64_t bits = arg_int(n, "bits", 0);
    *p = (Packing){arg_int(n, "radix", 0), arg_int(n, "group_size", 0), 1};
    if (bits >= 1 && bits <= BYTE_BITS && !p->radix && !p->group_size)
        *p = (Packing){(int64_t)1 << bits, 1, 1};
    else if (bits)
        p->radix = 0;
    bool ok = p->radix >= 2 && p->radix <= UINT8_MAX + 1 && p->group_size >= 1;
    for (int64_t i = 0; ok && i < p->group_size; i++)
        ok = !__builtin_mul_overflow(p->limit, p->radix, &p->limit);
    while (ok && (p->limit - 1) >> p->width) p->width++;
    if (!ok)
        node_refuse(n,
                    "expected either 1 to 8 bits, or a radix from 2 to 256 and a group_size whose "
                    "groups fit in 63 bits");
    return ok;
}

static bool check_bytes(Node *n, const Value *x, int most_axes) {
    if (value_dtype(x) == U8) return node_check_rank(n, x, 1, most_axes);
    node_error(n, "expected bytes, found %s", ir_type_name(n->b, x));
    return false;
}

static Value *pack(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Packing p;
    if (!check_bytes(n, x, MAX_RANK - 1) || !read_packing(n, &p)) return node_skip(n);
    int axis = arg_axis(n, "axis", -1, value_rank(x)), last = last_axis(x);
    if (arg_dtype(n, "output_type", U8) != U8)
        return node_refuse(n, "expected bytes as the result");
    Value *codes = ir_cast(b, move_axis(b, x, axis, last), I64);
    codes = checked_below(b, codes, dim_of(p.radix), "expected a code below the radix");
    Value *bits = to_digits(b, from_digits(b, codes, p.radix, p.group_size), 2, p.width);
    return move_axis(b, ir_cast(b, from_digits(b, bits, 2, BYTE_BITS), U8), last, axis);
}

static Value *unpack(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    Dims count = arg_dims(n, "count");
    Packing p;
    if (!check_bytes(n, x, MAX_RANK - 1) || !read_packing(n, &p)) return node_skip(n);
    int axis = arg_axis(n, "axis", -1, value_rank(x)), last = last_axis(x);
    if (count.count != 1) return node_error(n, "expected one number as its count");
    Dim used = dim_times(dim_ceil_div(count.at[0], dim_of(p.group_size)), p.width);
    if (!ir_require(b, value_dim(x, axis), RELATION_EQUAL, dim_ceil_div(used, dim_of(BYTE_BITS)),
                    "the bytes that hold so many codes"))
        return ir_poison(b);
    Value *bits = stretch_of(b, to_digits(b, move_axis(b, x, axis, last), 2, BYTE_BITS), 0, used);
    Value *groups = checked_below(b, from_digits(b, bits, 2, p.width), dim_of(p.limit),
                                  "expected a group of codes");
    Value *codes = stretch_of(b, to_digits(b, groups, p.radix, p.group_size), 0, count.at[0]);
    return move_axis(b, ir_cast(b, codes, U8), last, axis);
}

/* ---- GGUF's blocks of 32 weights. Each is a row of bytes: a header, and then the levels. ---- */

enum { BLOCK_WEIGHTS = 32, LEVEL_BYTES = BLOCK_WEIGHTS / 2 };

static const int8_t uneven_levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                       1,    13,   25,  38,  53,  69,  89,  113};
static const int8_t doubled_fp4_levels[] = {0, 1,  2,  3,  4,  6,  8,  12,
                                            0, -1, -2, -3, -4, -6, -8, -12};

typedef struct BlockFormat {
    int header, bits; /* the header's bytes, and a level's bits */
    int zero;         /* the level that stands for 0 */
    bool has_offset;  /* after the scale */
    const int8_t *levels;
} BlockFormat;

#define BLOCK_FORMAT_NAMES \
    "gguf:q4_0|gguf:q4_1|gguf:q5_0|gguf:q5_1|gguf:q8_0|gguf:q8_1|gguf:iq4_nl|gguf:mxfp4"

static const BlockFormat block_formats[] = {
    {2, 4, .zero = 8},
    {4, 4, .has_offset = true},
    {2, 5, .zero = 16},
    {4, 5, .has_offset = true},
    {2, 8},
    {4, 8},
    {2, 4, .levels = uneven_levels},
    {1, 4, .levels = doubled_fp4_levels},
};

static Value *half_at(Builder *b, Value *blocks, int start) {
    Value *word = from_digits(b, stretch_of(b, blocks, start, dim_of(2)), UINT8_MAX + 1, 2);
    return ir_cast(b, with_bits_of(b, ir_cast(b, word, I16), F16), F32);
}

/* A header of one byte is an exponent. */
static Value *block_scales(Builder *b, Value *blocks, const BlockFormat *format) {
    if (format->header > 1) return half_at(b, blocks, 0);
    Value *exponent = plus(b, ir_cast(b, stretch_of(b, blocks, 0, dim_of(1)), F64), INT8_MIN);
    return ir_binary(b, "pow", number_like(b, exponent, 2), exponent);
}

/* Fifth bits come first. Then each byte holds four bits of a weight in either half of the block. */
static Value *block_levels(Builder *b, Value *blocks, const BlockFormat *format) {
    if (format->bits == BYTE_BITS)
        return ir_cast(b, stretch_of(b, blocks, format->header, dim_of(BLOCK_WEIGHTS)), I8);
    int fifths = format->bits == 5 ? BLOCK_WEIGHTS / BYTE_BITS : 0;
    Value *bytes = stretch_of(b, blocks, format->header + fifths, dim_of(LEVEL_BYTES));
    Value *low = ir_binary_number(b, "rem", bytes, 16),
          *high = ir_binary_number(b, "div", bytes, 16);
    Value *levels = ir_cast(b, ir_concat(b, VALUES(low, high), 1), I64);
    if (format->levels) {
        void *table = arena_copy(builder_arena(b), format->levels, sizeof uneven_levels);
        return ir_gather(b, ir_constant(b, (Tensor){I8, INTS(sizeof uneven_levels), table}), levels,
                         0);
    }
    if (fifths) {
        Value *tops = stretch_of(b, blocks, format->header, dim_of(fifths));
        levels = ir_add(b, levels, times(b, to_digits(b, tops, 2, BYTE_BITS), 16));
    }
    return plus(b, levels, -format->zero);
}

static Value *dequantize_blocks(Node *n) {
    Builder *b = n->b;
    Value *x = arg_value(n, "x");
    if (!check_bytes(n, x, 1) || !arg_required(n, "format")) return node_skip(n);
    const BlockFormat *format = &block_formats[arg_choice(n, "format", BLOCK_FORMAT_NAMES)];
    Dims shape = arg_dims(n, "shape");
    DType dtype = arg_dtype(n, "output_dtype", F32);
    if (n->errors.count) return ir_poison(b);
    Dim count = dim_div(dims_product(shape), dim_of(BLOCK_WEIGHTS));
    Dim bytes = dim_of(format->header + (format->bits * BLOCK_WEIGHTS / BYTE_BITS));
    Value *blocks = ir_reshape(b, x, DIMS(count, bytes)), *scales = block_scales(b, blocks, format);
    Value *weights = ir_mul(b, scales, cast_like(b, block_levels(b, blocks, format), scales));
    if (format->has_offset) weights = ir_add(b, weights, half_at(b, blocks, 2));
    return ir_reshape(b, ir_cast(b, ir_cast(b, weights, F32), dtype), shape);
}

const OnnxImporter onnx_bits_importers[] = {
    {"BitCast", 26, bit_cast},
    {"BitShift", 11, shift},
    {"DequantizePacked", 29, dequantize_blocks},
    {"Pack", 29, pack},
    {"Unpack(x, count)", 29, unpack},
    {0},
};
