#include "ir/formats/inputs.h"

#include <string.h>

#include "ir/formats/tensors/convert.h"

static bool check_name(const char *name, const char *const *names, int count, Diag *diag) {
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0) return true;

    Arena *arena = arena_create();
    Text known = text_create(arena);
    for (int i = 0; i < count; i++) text_printf(&known, "%s'%s'", i ? ", " : "", names[i]);
    diag_error(diag, "no input is called '%s'; the program has %s", name,
               count ? known.data : "none");
    arena_destroy(arena);
    return false;
}

bool check_input_names(const LoadOptions *options, const char *const *names, int count,
                       Diag *diag) {
    bool ok = true;
    for (int i = 0; i < options->shapes.count; i++)
        ok &= check_name(options->shapes.items[i].name, names, count, diag);
    for (int i = 0; i < options->values.count; i++)
        ok &= check_name(options->values.items[i].name, names, count, diag);
    return ok;
}

const Ints *given_shape(const LoadOptions *options, const char *name) {
    for (int i = 0; i < options->shapes.count; i++)
        if (strcmp(options->shapes.items[i].name, name) == 0)
            return &options->shapes.items[i].shape;
    return NULL;
}

const Tensor *given_value(const LoadOptions *options, const char *name) {
    for (int i = 0; i < options->values.count; i++)
        if (strcmp(options->values.items[i].name, name) == 0)
            return &options->values.items[i].value;
    return NULL;
}

const char *declared_shape_string(Arena *arena, Ints shape) {
    Text text = text_create(arena);
    for (int i = 0; i < shape.count; i++) {
        text_puts(&text, i ? "," : "");
        if (shape.at[i] < 0)
            text_puts(&text, "?");
        else
            text_printf(&text, "%lld", (long long)shape.at[i]);
    }
    return arena_printf(arena, "[%s]", text.data);
}

bool resolve_input_shape(Arena *arena, const LoadOptions *options, const char *name, Ints *shape,
                         Diag *diag) {
    const Tensor *value = given_value(options, name);
    const Ints *given = value ? &value->shape : given_shape(options, name);
    if (!given) return true;
    if (given->count != shape->count)
        return diag_error(diag, "input '%s': expected rank %d, as in %s, found %s", name,
                          shape->count, declared_shape_string(arena, *shape),
                          declared_shape_string(arena, *given));
    *shape = *given;
    return true;
}

static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

/* The name as an identifier. Different names can give the same one. */
static const char *identifier(Arena *arena, const char *name) {
    Text text = text_create(arena);
    for (const char *at = name; *at; at++) {
        bool separated = !text.length || text.data[text.length - 1] == '_';
        if (is_letter(*at) || (text.length && *at >= '0' && *at <= '9'))
            text_append(&text, at, 1);
        else if (!separated)
            text_puts(&text, "_");
    }
    if (!text.length) return "input";
    if (text.data[text.length - 1] == '_') text.data[text.length - 1] = '\0';
    return text.data;
}

static Dim new_size(Program *program, const char *name, int axis) {
    Arena *arena = program_arena(program);
    int before = program_size_count(program);
    Dim size = program_size(program, name, axis);
    for (int suffix = before; program_size_count(program) == before; suffix++)
        size = program_size(program, arena_printf(arena, "%s_%d", name, suffix), axis);
    return size;
}

static Dim open_size(Program *program, const char *input, int axis, const SizeNames *sizes) {
    Arena *arena = program_arena(program);
    const char *name = sizes->at[axis];
    if (!name)
        return new_size(program, arena_printf(arena, "%s_%d", identifier(arena, input), axis),
                        axis);
    const Dim *known = map_get(sizes->known, name);
    if (known) return *known;
    Dim size = new_size(program, identifier(arena, name), axis);
    map_put(sizes->known, name, arena_copy(arena, &size, sizeof size));
    return size;
}

void fix_named_sizes(Arena *arena, const LoadOptions *options, const char *name, int rank,
                     const SizeNames *sizes) {
    const Tensor *value = given_value(options, name);
    const Ints *given = value ? &value->shape : given_shape(options, name);
    for (int axis = 0; given && given->count == rank && axis < rank; axis++) {
        Dim size = dim_of(given->at[axis]);
        if (sizes->at[axis] && given->at[axis] >= 0)
            map_put(sizes->known, sizes->at[axis], arena_copy(arena, &size, sizeof size));
    }
}

static Value *constant_input(Builder *b, const LoadOptions *options, const char *name, DType dtype,
                             Tensor value) {
    const char *what = arena_printf(builder_arena(b), "input '%s'", name);
    return tensor_convert(builder_arena(b), &value, dtype, what, options->notes, builder_diag(b))
               ? ir_constant(b, value)
               : ir_poison(b);
}

Value *declare_named_input(Builder *b, const LoadOptions *options, const char *name, DType dtype,
                           Ints shape, const SizeNames *sizes) {
    Arena *arena = builder_arena(b);
    if (!resolve_input_shape(arena, options, name, &shape, builder_diag(b))) return ir_poison(b);
    builder_set_origin(b, (Origin){"input", name});
    const Tensor *value = given_value(options, name);
    if (value) return constant_input(b, options, name, dtype, *value);

    Type type = {dtype, dims_of(shape)};
    Tensor smallest = {dtype, shape};
    for (int axis = 0; axis < shape.count; axis++) {
        if (shape.at[axis] >= 0) continue;
        Dim size = type.shape.at[axis] = open_size(builder_program(b), name, axis, sizes);
        smallest.shape.at[axis] = dim_is_constant(size) ? size.constant : 1;
    }
    if (tensor_count(&smallest) < 0)
        return ir_error(b, "the shape %s is too large", declared_shape_string(arena, shape));
    return block_add_argument(builder_block(b), type, name);
}

Value *declare_input(Builder *b, const LoadOptions *options, const char *name, DType dtype,
                     Ints shape) {
    return declare_named_input(b, options, name, dtype, shape, &(SizeNames){0});
}
