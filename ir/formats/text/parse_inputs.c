/* A function's inputs. An open size that `--shape` or `--const` fixes is fixed wherever the
 * function names it, so all inputs are read before the first is made. */
#include <string.h>

#include "ir/formats/inputs.h"
#include "ir/formats/text/parser.h"

typedef struct Input {
    const char *place, *name;
    DType dtype;
    Ints shape;                  /* -1 where the size is open */
    const char *sizes[MAX_RANK]; /* the names of those that are written as open */
} Input;

static Input parse_input(Parser *p) {
    Input input = {.place = p->s->at};
    input.name = scan_name(p->s, '%', "an input such as %x: f32[n,3]");
    scan_expect(p->s, ":");
    input.dtype = parse_dtype(p);
    for (Ints *shape = &input.shape; axis_list_goes_on(p, shape->count); shape->count++) {
        bool is_open = !scan_sees_digit(p->s);
        if (is_open)
            input.sizes[shape->count] = scan_word(p->s, "a size or a name for an open one");
        shape->at[shape->count] = is_open ? -1 : parse_integer(p);
    }
    return input;
}

static void define_size(Parser *p, const char *name, Dim size) {
    map_put(p->sizes, name, arena_copy(p->scratch, &size, sizeof size));
}

static void fix_sizes(Parser *p, const LoadOptions *options, Input *input) {
    if (!resolve_input_shape(p->scratch, options, input->name, &input->shape, builder_diag(p->b)))
        return;
    for (int axis = 0; axis < input->shape.count; axis++) {
        const char *name = input->sizes[axis];
        int64_t given = input->shape.at[axis];
        if (!name || given < 0) continue;
        const Dim *earlier = map_get(p->sizes, name);
        if (earlier && !dim_is(*earlier, given))
            diag_error(
                builder_diag(p->b),
                "input '%s': expected %lld on axis %d, as given for %s elsewhere, found %lld",
                input->name, (long long)earlier->constant, axis, name, (long long)given);
        define_size(p, name, dim_of(given));
    }
}

/* A name for a size that was written as a number, and that `--shape` has opened. */
static const char *unwritten_size_name(const Parser *p, int index, int axis) {
    const char *name = arena_printf(p->scratch, "input%d_%d", index, axis);
    while (strstr(p->s->start, name)) name = arena_printf(p->scratch, "%s_", name);
    return name;
}

static Value *make_input(Parser *p, const LoadOptions *options, const Input *input, int index) {
    if (given_value(options, input->name))
        return declare_input(p->b, options, input->name, input->dtype, input->shape);
    Type type = {input->dtype, dims_of(input->shape)};
    for (int axis = 0; axis < type.shape.count; axis++) {
        if (input->shape.at[axis] >= 0) continue;
        const char *name = input->sizes[axis];
        if (!name) name = unwritten_size_name(p, index, axis);
        if (!map_get(p->sizes, name)) define_size(p, name, program_size(p->program, name, axis));
        type.shape.at[axis] = *(const Dim *)map_get(p->sizes, name);
    }
    return block_add_argument(builder_block(p->b), type, input->name);
}

void parse_inputs(Parser *p, const LoadOptions *options, Map *values) {
    const char *place = p->s->at;
    VEC(Input) inputs = {0};
    VEC(const char *) names = {0};
    scan_expect(p->s, "(");
    while (scan_list_goes_on(p->s, inputs.count, ")")) {
        Input input = parse_input(p);
        VEC_PUSH(p->scratch, &inputs, input);
        VEC_PUSH(p->scratch, &names, input.name);
    }
    if (p->s->failed) return;

    check_input_names(options, names.items, names.count, builder_diag(p->b));
    for (int i = 0; i < inputs.count; i++) fix_sizes(p, options, &inputs.items[i]);
    bool ok = diag_ok(builder_diag(p->b));
    for (int i = 0; i < inputs.count; i++) {
        const Input *input = &inputs.items[i];
        if (map_get(values, input->name))
            scan_error(p->s, input->place, "%%%s is already defined", input->name);
        map_put(values, input->name, ok ? make_input(p, options, input, i) : ir_poison(p->b));
    }
    locate_errors(p, place);
    if (!ok) scan_stop(p->s);
}
