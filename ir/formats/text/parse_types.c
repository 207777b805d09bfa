/* Dimensions, types and attributes. */
#include <string.h>

#include "ir/formats/text/elements.h"
#include "ir/formats/text/parser.h"

bool enter_nesting(Parser *p) {
    if (++p->nesting > MAX_NESTING)
        scan_error(p->s, p->s->at, "expected at most %d levels of nesting, found more",
                   MAX_NESTING);
    return !p->s->failed;
}

int64_t parse_integer(Parser *p) {
    int64_t value = 0;
    element_parse(p->s, &(Tensor){.dtype = I64, .data = &value}, 0);
    return value;
}

/* ---- Dimensions ---- */

static Dim parse_size_or_call(Parser *p) {
    const char *place = p->s->at, *word = scan_word(p->s, "a size");
    bool is_min = strcmp(word, "min") == 0;
    if ((is_min || strcmp(word, "max") == 0) && scan_accept(p->s, "(")) {
        Dim first = parse_dim(p);
        scan_expect(p->s, ",");
        Dim second = parse_dim(p);
        scan_expect(p->s, ")");
        return is_min ? dim_min(first, second) : dim_max(first, second);
    }
    const Dim *size = map_get(p->sizes, word);
    if (size) return *size;
    scan_error(p->s, place, "expected a number or an open size of an input, found '%s'", word);
    return dim_of(0);
}

static Dim parse_factor(Parser *p) {
    if (scan_sees_digit(p->s)) return dim_of(parse_integer(p));
    if (!scan_accept(p->s, "(")) return parse_size_or_call(p);
    Dim inner = parse_dim(p);
    scan_expect(p->s, ")");
    return inner;
}

/* A sign belongs to the first factor, as in C: -h/2 is (-h)/2. */
static Dim parse_signed_factor(Parser *p) {
    int64_t sign = scan_accept(p->s, "-") ? -1 : 1;
    return dim_times(parse_factor(p), sign);
}

/* An operator must be on its left operand's line, or `%` could be the next statement's. */
static Dim parse_product(Parser *p) {
    Dim product = parse_signed_factor(p);
    for (;;) {
        if (scan_accept_on_line(p->s, "*"))
            product = dim_mul(product, parse_signed_factor(p));
        else if (scan_accept_on_line(p->s, "/"))
            product = dim_div(product, parse_signed_factor(p));
        else if (scan_accept_on_line(p->s, "%"))
            product = dim_mod(product, parse_signed_factor(p));
        else
            return product;
    }
}

static Dim parse_sum(Parser *p) {
    Dim sum = parse_product(p);
    for (;;) {
        if (scan_accept_on_line(p->s, "+"))
            sum = dim_add(sum, parse_product(p));
        else if (scan_accept_on_line(p->s, "-"))
            sum = dim_sub(sum, parse_product(p));
        else
            return sum;
    }
}

Dim parse_dim(Parser *p) {
    const char *place = p->s->at;
    Dim dim = enter_nesting(p) ? parse_sum(p) : dim_of(0);
    p->nesting--;
    if (!dim_is_valid(dim)) scan_error(p->s, place, "this size overflows or divides by zero");
    return p->s->failed ? dim_of(0) : dim;
}

bool axis_list_goes_on(Parser *p, int count) {
    if (count == 0) scan_expect(p->s, "[");
    if (!scan_list_goes_on(p->s, count, "]")) return false;
    if (count == MAX_RANK)
        scan_error(p->s, p->s->at, "expected at most %d items, found more", MAX_RANK);
    return !p->s->failed;
}

static Dims parse_dims(Parser *p) {
    Dims dims = {0};
    for (; axis_list_goes_on(p, dims.count); dims.count++) dims.at[dims.count] = parse_dim(p);
    return dims;
}

static Ints parse_ints(Parser *p) {
    Ints ints = {0};
    for (; axis_list_goes_on(p, ints.count); ints.count++) ints.at[ints.count] = parse_integer(p);
    return ints;
}

/* ---- Types ---- */

DType parse_dtype(Parser *p) {
    for (int i = 0; i < DTYPE_COUNT; i++)
        if (scan_accept(p->s, dtype_name((DType)i))) return (DType)i;
    scan_expected(p->s, "an element type such as f32 or i64");
    return F32;
}

Type parse_type(Parser *p) {
    DType dtype = parse_dtype(p);
    return (Type){dtype, parse_dims(p)};
}

Tensor parse_tensor_type(Parser *p) {
    const char *place = p->s->at;
    DType dtype = parse_dtype(p);
    Tensor tensor = {dtype, parse_ints(p)};
    if (tensor_count(&tensor) < 0)
        scan_error(p->s, place, "expected between 0 and %lld elements, found %s",
                   (long long)MAX_ELEMENTS, type_string(p->scratch, tensor_type(&tensor)));
    return tensor;
}

/* ---- Attributes ---- */

static Attr parse_attr_value(Parser *p, const AttrDef *def) {
    Attr attr = {def->name, def->kind};
    switch (def->kind) {
    case ATTR_INT: attr.integer = parse_integer(p); break;
    case ATTR_FLOAT: element_parse(p->s, &(Tensor){.dtype = F64, .data = &attr.real}, 0); break;
    case ATTR_BOOL: element_parse(p->s, &(Tensor){.dtype = BOOL, .data = &attr.integer}, 0); break;
    case ATTR_STRING: attr.string = scan_string(p->s, "a string in double quotes"); break;
    case ATTR_DTYPE: attr.dtype = parse_dtype(p); break;
    case ATTR_INTS: attr.ints = parse_ints(p); break;
    case ATTR_DIMS: attr.dims = parse_dims(p); break;
    case ATTR_TENSOR:
        attr.tensor = parse_tensor_type(p);
        elements_parse(p->s, p->scratch, &attr.tensor);
        break;
    }
    return attr;
}

static const char *list_attrs(Arena *arena, const OpDef *def) {
    Text text = text_create(arena);
    for (const AttrDef *attr = def->attrs; attr && attr->name; attr++)
        text_printf(&text, "%s%s", text.length ? ", " : "one of the attributes ", attr->name);
    return text.length ? text.data : "no attribute";
}

/* The list declares its names. */
static Attr parse_new_sizes(Parser *p, const AttrDef *def) {
    Dims sizes = {0};
    while (axis_list_goes_on(p, sizes.count)) {
        const char *place = p->s->at, *name = scan_word(p->s, "a name for a new size");
        Dim size = program_named_found_size(p->program, name);
        if (!dim_is_valid(size) || map_get(p->sizes, name))
            scan_error(p->s, place, "expected a name for a new size, found '%s', which is taken",
                       name);
        map_put(p->sizes, name, arena_copy(p->scratch, &size, sizeof size));
        sizes.at[sizes.count++] = size;
    }
    return attr_dims(def->name, sizes);
}

Attrs parse_attrs(Parser *p, const OpDef *def) {
    if (!scan_accept(p->s, "{")) return NO_ATTRS;
    VEC(Attr) attrs = {0};
    while (scan_list_goes_on(p->s, attrs.count, "}")) {
        const char *place = p->s->at, *name = scan_word(p->s, "an attribute's name");
        const AttrDef *attr = opdef_find_attr(def, name);
        if (!attr) {
            scan_error(p->s, place, "%s: expected %s, found '%s'", def->name,
                       list_attrs(p->scratch, def), name);
            break;
        }
        for (int i = 0; i < attrs.count; i++)
            if (attrs.items[i].name == attr->name)
                scan_error(p->s, place, "%s: '%s' is given twice", def->name, name);
        scan_expect(p->s, "=");
        bool binds = def->op_class == CLASS_STRUCTURE && !strcmp(name, "binds");
        VEC_PUSH(p->scratch, &attrs, binds ? parse_new_sizes(p, attr) : parse_attr_value(p, attr));
    }
    return (Attrs){attrs.items, attrs.count};
}

Origin parse_origin(Parser *p) {
    Origin origin = {0};
    if (!scan_accept(p->s, "from")) return origin;
    scan_expect(p->s, "(");
    if (!scan_accept(p->s, "_")) origin.op = scan_string(p->s, "the source op in double quotes");
    if (scan_accept(p->s, ",")) origin.variable = scan_string(p->s, "a name in double quotes");
    scan_expect(p->s, ")");
    return origin;
}
