#include "ir/formats/tensors/convert.h"

#include <math.h>

static bool is_same_number(double real, int64_t whole) {
    return real >= -0x1p63 && real < 0x1p63 && real == trunc(real) && (int64_t)real == whole;
}

/* False if the value changed by more than it may. */
static bool convert_element(const Tensor *from, Tensor *to, int64_t i) {
    if (dtype_is_float(from->dtype)) {
        double real = tensor_get_float(from, i);
        tensor_set_float(to, i, real);
        return dtype_is_float(to->dtype) ? !isfinite(real) || isfinite(tensor_get_float(to, i))
                                         : is_same_number(real, tensor_get_int(to, i));
    }
    int64_t whole = tensor_get_int(from, i);
    tensor_set_int(to, i, whole);
    return dtype_is_float(to->dtype) ? is_same_number(tensor_get_float(to, i), whole)
                                     : tensor_get_int(to, i) == whole;
}

static const char *element_string(Arena *arena, const Tensor *tensor, int64_t i) {
    return dtype_is_float(tensor->dtype)
               ? arena_printf(arena, "%.17g", tensor_get_float(tensor, i))
               : arena_printf(arena, "%lld", (long long)tensor_get_int(tensor, i));
}

bool tensor_convert(Arena *arena, Tensor *tensor, DType dtype, const char *what, Diag *notes,
                    Diag *diag) {
    if (tensor->dtype == dtype) return true;
    if (tensor->dtype == BF16)
        return diag_error(
            diag,
            "%s: expected %s, found uint16, which may be numbers or the bits of bf16; "
            "save it in another type",
            what, dtype_name(dtype));
    Tensor result = {dtype, tensor->shape};
    if (!tensor_allocate(arena, &result))
        return diag_error(diag, "%s: no memory to convert it to %s", what, dtype_name(dtype));
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++)
        if (!convert_element(tensor, &result, i))
            return diag_error(
                diag, "%s: expected values that %s can hold, found %s at position %lld", what,
                dtype_name(dtype), element_string(arena, tensor, i), (long long)i);
    if (notes)
        diag_error(notes, "%s: converted from %s to %s", what, dtype_name(tensor->dtype),
                   dtype_name(dtype));
    *tensor = result;
    return true;
}
