/* The formats of floating-point numbers. */
#ifndef PGC_TESTS_CUDA_STAND_IN_MACHINE_FLOATS_H
#define PGC_TESTS_CUDA_STAND_IN_MACHINE_FLOATS_H

#include <math.h>
#include <string.h>

#include "tests/cuda/stand_in/machine/code.h"

static inline float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float float_of_half(uint32_t bits) {
    uint32_t sign = (bits & 0x8000) << 16, rest = (bits & 0x7fff) << 13;
    float size = (bits & 0x7c00) == 0x7c00 ? float_of_bits(rest | 0x7f800000)
                                           : float_of_bits(rest) * 0x1p112f;
    return float_of_bits(sign | bits_of_float(size));
}

#endif
