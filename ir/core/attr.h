/* Attributes: the named compile-time arguments of an op. */
#ifndef PGC_IR_CORE_ATTR_H
#define PGC_IR_CORE_ATTR_H

#include "ir/core/type.h"

typedef enum AttrKind {
    ATTR_INT,
    ATTR_FLOAT,
    ATTR_BOOL,
    ATTR_STRING,
    ATTR_DTYPE,
    ATTR_INTS,
    ATTR_DIMS,
    ATTR_TENSOR,
} AttrKind;

typedef struct Attr {
    const char *name;
    AttrKind kind;
    union {
        int64_t integer; /* also a bool, as 0 or 1 */
        double real;
        const char *string;
        DType dtype;
        Ints ints;
        Dims dims;
        Tensor tensor;
    };
} Attr;

/* An op copies the attributes it is given, with their strings and data. */
Attr attr_int(const char *name, int64_t value);
Attr attr_float(const char *name, double value);
Attr attr_bool(const char *name, bool value);
Attr attr_string(const char *name, const char *value);
Attr attr_dtype(const char *name, DType value);
Attr attr_ints(const char *name, Ints value);
Attr attr_dims(const char *name, Dims value);
Attr attr_tensor(const char *name, Tensor value);

const char *attr_kind_name(AttrKind kind);
/* Appends bytes that are the same exactly when two attributes of one kind hold the same value. */
void attr_append_key(Text *key, const Attr *attr);
bool attr_equal(const Attr *a, const Attr *b);

#endif
