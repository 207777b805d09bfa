#include "tools/pgc/inputs.h"

#include <stdlib.h>
#include <string.h>

#include "codegen/link/library.h"
#include "tools/pgc/arrays.h"

Inputs program_inputs(Job *job, const Program *program) {
    const Block *body = function_body(program_entry(program));
    int count = block_argument_count(body);
    pgc_tensor_info *infos = NEW_ARRAY(job->arena, pgc_tensor_info, count);
    for (int i = 0; i < count; i++) {
        const Value *input = block_argument(body, i);
        Type type = value_type(input);
        infos[i] =
            (pgc_tensor_info){arena_strdup(job->arena, value_name(input)), (pgc_dtype)type.dtype,
                              type.shape.count, .type = type_string(job->arena, type)};
        for (int axis = 0; axis < type.shape.count; axis++) {
            Dim size = type.shape.at[axis];
            infos[i].shape[axis] = dim_is_constant(size) ? size.constant : -1;
        }
    }
    return (Inputs){infos, count};
}

static const char *list_inputs(Arena *arena, Inputs inputs) {
    Text text = text_create(arena);
    for (int i = 0; i < inputs.count; i++)
        text_printf(&text, "%s'%s'", i ? ", " : "", inputs.at[i].name);
    return inputs.count ? text.data : "there are none";
}

int find_input(Job *job, Inputs inputs, const char *flag, const char *name) {
    for (int i = 0; i < inputs.count; i++)
        if (name ? strcmp(name, inputs.at[i].name) == 0 : inputs.count == 1) return i;
    diag_error(job->diag, "%s: %s: expected the name of an input (%s), found %s",
               job->options.program, flag, list_inputs(job->arena, inputs),
               name ? arena_printf(job->arena, "'%s'", name) : "no NAME=");
    return -1;
}

NamedFiles spread_archives(Arena *arena, Inputs inputs, NamedFiles files) {
    NamedFiles spread = {0};
    for (int i = 0; i < files.count; i++) {
        NamedFile file = files.items[i];
        int before = spread.count;
        for (int k = 0; !file.name && k < inputs.count; k++)
            if (archive_has(file.path, inputs.at[k].name))
                VEC_PUSH(arena, &spread, (NamedFile){inputs.at[k].name, file.path});
        if (spread.count == before) VEC_PUSH(arena, &spread, file);
    }
    return spread;
}

/* The interpreter and the library check their inputs too, but cannot name the file or a remedy. */
static bool check_shape(Job *job, const pgc_tensor_info *input, const Tensor *tensor,
                        const char *path) {
    bool has_form = tensor->shape.count == input->rank;
    bool has_sizes = true;
    for (int axis = 0; has_form && axis < input->rank; axis++)
        has_sizes &= input->shape[axis] < 0 || input->shape[axis] == tensor->shape.at[axis];
    if (has_form && has_sizes) return true;
    return diag_error(job->diag, "%s: input '%s': expected %s, found %s in %s%s",
                      job->options.program, input->name, input->type,
                      type_string(job->arena, tensor_type(tensor)), path,
                      has_form ? "; compiling with --shape overrides the declared sizes" : "");
}

static bool read_input(Job *job, Inputs inputs, NamedFile file, Tensor *tensors) {
    int index = find_input(job, inputs, "--input", file.name);
    if (index < 0) return false;
    Tensor *tensor = &tensors[index];
    if (tensor->data)
        return check_usage(
            job, diag_error(job->diag, "--input: '%s' is given twice", inputs.at[index].name));
    const pgc_tensor_info *input = &inputs.at[index];
    return read_array(job->arena, file.path, input->name, tensor, job->diag) &&
           check_shape(job, input, tensor, file.path) &&
           convert_array(job, file.path, input->name, (DType)input->dtype, tensor);
}

Tensor *read_given_inputs(Job *job, Inputs inputs) {
    Tensor *tensors = NEW_ARRAY(job->arena, Tensor, inputs.count);
    bool ok = true;
    NamedFiles files = spread_archives(job->arena, inputs, job->options.inputs);
    for (int i = 0; i < files.count; i++) ok &= read_input(job, inputs, files.items[i], tensors);
    return ok ? tensors : NULL;
}

Tensor *read_all_inputs(Job *job, Inputs inputs) {
    Tensor *tensors = read_given_inputs(job, inputs);
    for (int i = 0; tensors && i < inputs.count; i++)
        if (!tensors[i].data)
            diag_error(job->diag, "%s: input '%s': expected %s, found no --input %s=FILE.npy",
                       job->options.program, inputs.at[i].name, inputs.at[i].type,
                       inputs.at[i].name);
    return diag_ok(job->diag) ? tensors : NULL;
}

/* ---- Seeded inputs ---- */

/* A program was compiled for its --shape flags already; a library is only told of them here. */
static bool apply_shapes(Job *job, Inputs inputs, Tensor *tensors) {
    for (int i = 0; i < job->options.load.shapes.count; i++) {
        const InputShape *shape = &job->options.load.shapes.items[i];
        int index = find_input(job, inputs, "--shape", shape->name);
        if (index < 0) return false;
        if (!tensors[index].data)
            tensors[index].shape = shape->shape;
        else if (is_library(job->options.program))
            return check_usage(job, diag_error(job->diag, "--shape: '%s' already has an --input",
                                               inputs.at[index].name));
    }
    return true;
}

static bool close_shape(Job *job, const pgc_tensor_info *input, int64_t guess, Ints *shape) {
    for (int axis = 0; axis < shape->count; axis++) {
        if (shape->at[axis] < 0 && axis < input->rank) shape->at[axis] = input->shape[axis];
        if (shape->at[axis] < 0 && axis == 0) shape->at[axis] = 1;
        if (shape->at[axis] < 0 && guess) shape->at[axis] = guess;
        if (shape->at[axis] < 0)
            return diag_error(job->diag,
                              "%s: input '%s' is %s: expected --shape or --input to give its open "
                              "sizes, found neither",
                              job->options.program, input->name, input->type);
    }
    return true;
}

/* Floats lie in [-1, 1). Integers are 0 or 1, which suits masks and nearly every table of ids. */
static bool fill_randomly(Job *job, Tensor *tensor, unsigned short state[3]) {
    if (!tensor_allocate(job->arena, tensor))
        return diag_error(job->diag, "no memory for an input of %s",
                          type_string(job->arena, tensor_type(tensor)));
    for (int64_t i = 0, count = tensor_count(tensor); i < count; i++) {
        double number = 2 * erand48(state) - 1;
        tensor_set_float(tensor, i, dtype_is_float(tensor->dtype) ? number : number > 0);
    }
    return true;
}

Tensor *seeded_inputs(Job *job, Inputs inputs, int64_t guess) {
    Tensor *tensors = read_given_inputs(job, inputs);
    if (!tensors) return NULL;
    for (int i = 0; i < inputs.count; i++)
        if (!tensors[i].data)
            tensors[i] = (Tensor){(DType)inputs.at[i].dtype, ints_repeat(inputs.at[i].rank, -1)};
    if (!apply_shapes(job, inputs, tensors)) return NULL;
    unsigned short state[3] = {1, 2, 3};
    for (int i = 0; i < inputs.count; i++)
        if (!tensors[i].data && !(close_shape(job, &inputs.at[i], guess, &tensors[i].shape) &&
                                  fill_randomly(job, &tensors[i], state)))
            return NULL;
    return tensors;
}
