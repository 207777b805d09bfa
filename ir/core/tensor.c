/* Tensor data, and the conversions between element types. */
#include <math.h>
#include <string.h>

#include "ir/core/type.h"

int64_t tensor_count(const Tensor *tensor) {
    int64_t count = 1;
    bool empty = false;
    for (int i = 0; i < tensor->shape.count; i++) {
        int64_t size = tensor->shape.at[i];
        if (size < 0 || size > MAX_ELEMENTS / count) return -1;
        if (size == 0)
            empty = true;
        else
            count *= size;
    }
    return empty ? 0 : count;
}

size_t tensor_bytes(const Tensor *tensor) {
    return (size_t)tensor_count(tensor) * (size_t)dtype_size(tensor->dtype);
}

Type tensor_type(const Tensor *tensor) { return (Type){tensor->dtype, dims_of(tensor->shape)}; }

bool tensor_allocate(Arena *arena, Tensor *tensor) {
    tensor->data = tensor_count(tensor) < 0 ? NULL : arena_try_alloc(arena, tensor_bytes(tensor));
    return tensor->data != NULL;
}

typedef union Element {
    float f32;
    double f64;
    uint16_t half;
    uint32_t bits;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    uint8_t u8;
} Element;

static double from_f16(uint16_t half) {
    int exponent = (half >> 10) & 0x1f, fraction = half & 0x3ff;
    double size = exponent ? ldexp(fraction + 0x400, exponent - 25) : ldexp(fraction, -24);
    if (exponent == 0x1f) size = fraction ? NAN : INFINITY;
    return half & 0x8000 ? -size : size;
}

static uint16_t to_f16(float value) {
    int sign = signbit(value) ? 0x8000 : 0;
    float size = fabsf(value);
    if (!(size < 65520.0F)) return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    int exponent = size < 0x1p-14F ? -14 : ilogbf(size);
    /* A significand that rounds up to 2048 carries into the exponent, as it should. */
    int significand = (int)nearbyintf(ldexpf(size, 10 - exponent));
    return (uint16_t)(sign | (((exponent + 14) << 10) + significand));
}

static uint16_t to_bf16(float value) {
    uint32_t bits = (Element){.f32 = value}.bits;
    if (isnan(value)) return (uint16_t)((bits >> 16) | 0x40);
    return (uint16_t)((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

static int64_t saturate(double value, DType dtype) {
    int64_t highest = dtype == U8 ? UINT8_MAX : INT64_MAX >> (64 - 8 * dtype_size(dtype));
    int64_t lowest = dtype == U8 ? 0 : -highest - 1;
    if (isnan(value)) return 0;
    if (value >= (double)highest) return highest;
    return value <= (double)lowest ? lowest : (int64_t)value;
}

static Element load(const Tensor *tensor, int64_t position) {
    Element element = {.i64 = 0};
    int size = dtype_size(tensor->dtype);
    memcpy(&element, (const char *)tensor->data + position * size, (size_t)size);
    return element;
}

static void store(Tensor *tensor, int64_t position, Element element) {
    int size = dtype_size(tensor->dtype);
    memcpy((char *)tensor->data + position * size, &element, (size_t)size);
}

double tensor_get_float(const Tensor *tensor, int64_t position) {
    Element element = load(tensor, position);
    switch (tensor->dtype) {
    case F32: return element.f32;
    case F64: return element.f64;
    case F16: return from_f16(element.half);
    case BF16: return (Element){.bits = (uint32_t)element.half << 16}.f32;
    default: return (double)tensor_get_int(tensor, position);
    }
}

int64_t tensor_get_int(const Tensor *tensor, int64_t position) {
    Element element = load(tensor, position);
    switch (tensor->dtype) {
    case I8: return element.i8;
    case I16: return element.i16;
    case I32: return element.i32;
    case I64: return element.i64;
    case U8: return element.u8;
    case BOOL: return element.u8 != 0;
    default: return saturate(tensor_get_float(tensor, position), I64);
    }
}

void tensor_set_float(Tensor *tensor, int64_t position, double value) {
    switch (tensor->dtype) {
    case F32: store(tensor, position, (Element){.f32 = (float)value}); break;
    case F64: store(tensor, position, (Element){.f64 = value}); break;
    case F16: store(tensor, position, (Element){.half = to_f16((float)value)}); break;
    case BF16: store(tensor, position, (Element){.half = to_bf16((float)value)}); break;
    case BOOL: tensor_set_int(tensor, position, value != 0); break;
    default: tensor_set_int(tensor, position, saturate(value, tensor->dtype));
    }
}

void tensor_set_int(Tensor *tensor, int64_t position, int64_t value) {
    switch (tensor->dtype) {
    case I8:
    case U8: store(tensor, position, (Element){.u8 = (uint8_t)value}); break;
    case I16: store(tensor, position, (Element){.i16 = (int16_t)value}); break;
    case I32: store(tensor, position, (Element){.i32 = (int32_t)value}); break;
    case I64: store(tensor, position, (Element){.i64 = value}); break;
    case BOOL: store(tensor, position, (Element){.u8 = value != 0}); break;
    case F64: tensor_set_float(tensor, position, (double)value); break;
    default:
        tensor_set_float(tensor, position, (float)value); /* not through f64: that rounds twice */
    }
}
