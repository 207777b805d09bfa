#include "ir/formats/text/elements.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 40 };

/* Whole numbers below this are printed without an exponent. */
static const double largest_plain = 1e9;

static uint64_t get_bits(const Tensor *tensor, int64_t position) {
    int size = dtype_size(tensor->dtype);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)tensor->data + position * size, (size_t)size);
    return bits;
}

static void set_bits(Tensor *tensor, int64_t position, uint64_t bits) {
    int size = dtype_size(tensor->dtype);
    memcpy((char *)tensor->data + position * size, &bits, (size_t)size);
}

/* Each of these reads `literal` into a tensor of one element; false if it does not fit. */

static bool read_bits(const char *literal, Tensor *element) {
    char *end = NULL;
    errno = 0;
    uint64_t bits = strtoull(literal, &end, 16);
    set_bits(element, 0, bits);
    return !*end && !errno && get_bits(element, 0) == bits;
}

static bool read_float(const char *literal, Tensor *element) {
    if (strncmp(literal, "0x", 2) == 0) return read_bits(literal, element);
    char *end = NULL;
    /* Reading an f32 as a double first would round twice. */
    double value = element->dtype == F64 ? strtod(literal, &end) : strtof(literal, &end);
    tensor_set_float(element, 0, value);
    bool overflows = isinf(tensor_get_float(element, 0)) && !strpbrk(literal, "iI");
    return !*end && !overflows && !strpbrk(literal, "xX");
}

static bool read_integer(const char *literal, Tensor *element) {
    if (element->dtype == BOOL && strcmp(literal, "true") == 0) literal = "1";
    if (element->dtype == BOOL && strcmp(literal, "false") == 0) literal = "0";
    char *end = NULL;
    errno = 0;
    int64_t value = strtoll(literal, &end, 10);
    tensor_set_int(element, 0, value);
    return !*end && !errno && tensor_get_int(element, 0) == value;
}

static bool read_element(const char *literal, DType dtype, uint64_t *bits) {
    *bits = 0;
    Tensor element = {.dtype = dtype, .data = bits};
    return dtype_is_float(dtype) ? read_float(literal, &element) : read_integer(literal, &element);
}

static void print_float(Text *text, const Tensor *tensor, int64_t position) {
    double value = tensor_get_float(tensor, position);
    bool is_whole = fabs(value) < largest_plain && value == floor(value);
    for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
        char literal[LONGEST_NUMBER];
        (void)snprintf(literal, sizeof literal, "%.*g", is_whole ? DBL_DECIMAL_DIG : digits, value);
        uint64_t bits = 0;
        if (read_element(literal, tensor->dtype, &bits) && bits == get_bits(tensor, position)) {
            text_puts(text, literal);
            return;
        }
    }
    text_printf(text, "0x%llx", (unsigned long long)get_bits(tensor, position));
}

void element_print(Text *text, const Tensor *tensor, int64_t position) {
    if (dtype_is_float(tensor->dtype))
        print_float(text, tensor, position);
    else if (tensor->dtype == BOOL)
        text_puts(text, tensor_get_int(tensor, position) ? "true" : "false");
    else
        text_printf(text, "%lld", (long long)tensor_get_int(tensor, position));
}

static const char *describe_elements(Arena *arena, DType dtype) {
    if (dtype == BOOL) return "true or false";
    return arena_printf(arena, "%s that fits %s", dtype_is_float(dtype) ? "a number" : "an integer",
                        dtype_name(dtype));
}

void element_parse(Scanner *s, Tensor *tensor, int64_t position) {
    const char *place = s->at;
    const char *literal = scan_literal(s, tensor->dtype == BOOL ? "true or false" : "a number");
    uint64_t bits = 0;
    if (!read_element(literal, tensor->dtype, &bits))
        scan_error(s, place, "expected %s, found '%s'", describe_elements(s->arena, tensor->dtype),
                   literal);
    set_bits(tensor, position, bits);
}

void elements_print(Text *text, const Tensor *tensor) {
    if (tensor->shape.count) text_puts(text, "[");
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        if (i) text_puts(text, ", ");
        element_print(text, tensor, i);
    }
    if (tensor->shape.count) text_puts(text, "]");
}

/* Reads, after its '[', the list of the `count` elements from `first` on, which span the axes from
 * `axis` on. It recurses at most once an axis. */
static void parse_list(Scanner *s, Tensor *tensor, int axis, int64_t first, int64_t count) {
    const char *place = s->at;
    bool is_nested = axis + 1 < tensor->shape.count && scan_sees(s, "[");
    int64_t expected = is_nested ? tensor->shape.at[axis] : count, found = 0;
    for (; scan_list_goes_on(s, found > 0, "]"); found++) {
        if (found >= expected) {
            scan_error(s, s->at, "expected %lld items, found more", (long long)expected);
        } else if (is_nested) {
            scan_expect(s, "[");
            parse_list(s, tensor, axis + 1, first + found * (count / expected), count / expected);
        } else {
            element_parse(s, tensor, first + found);
        }
    }
    if (found != expected)
        scan_error(s, place, "expected %lld items, found %lld", (long long)expected,
                   (long long)found);
}

void elements_parse(Scanner *s, Arena *arena, Tensor *tensor) {
    if (s->failed) return;
    if (!tensor_allocate(arena, tensor)) {
        scan_error(s, s->at, "%s is too large", type_string(s->arena, tensor_type(tensor)));
        return;
    }
    int64_t count = tensor_count(tensor);
    if (scan_accept(s, "[")) {
        parse_list(s, tensor, 0, 0, count);
        return;
    }
    uint64_t bits = 0;
    element_parse(s, &(Tensor){.dtype = tensor->dtype, .data = &bits}, 0);
    for (int64_t i = 0; i < count && !s->failed; i++) set_bits(tensor, i, bits);
}
