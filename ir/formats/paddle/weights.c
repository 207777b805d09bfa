/* Finding a program's weights. Their data stays in the mapped files. */
#include <stdlib.h>
#include <string.h>

#include "ir/formats/identify.h"
#include "ir/formats/inputs.h"
#include "ir/formats/paddle/source.h"
#include "ir/formats/tensors/safetensors.h"

typedef struct Loader {
    Arena *keep, *scratch;
    Diag *diag;
    Source *source;
    const LoadOptions *options;
    Variables weights; /* sorted by name, as in a combined file */
} Loader;

/* ---- Tensor records ---- */

static bool take(Bytes *rest, uint64_t size, Bytes *taken) {
    if (size > rest->size) return false;
    *taken = (Bytes){rest->data, size};
    *rest = (Bytes){rest->data + size, rest->size - size};
    return true;
}

static bool take_integer(Bytes *rest, size_t size, uint64_t *value) {
    Bytes taken;
    if (!take(rest, size, &taken)) return false;
    *value = 0;
    for (size_t i = size; i-- > 0;) *value = *value << 8 | taken.data[i];
    return true;
}

static bool take_sized(Bytes *rest, size_t prefix, Bytes *taken) {
    uint64_t size = 0;
    return take_integer(rest, prefix, &size) && take(rest, size, taken);
}

static bool take_version(Bytes *rest) {
    uint64_t version = 0;
    return take_integer(rest, 4, &version) && version == 0;
}

/* A version, the levels of sequence offsets, a version again, and the type. */
static bool take_header(Arena *arena, Bytes *rest, Variable *found) {
    uint64_t levels = 0;
    Bytes part;
    if (!take_version(rest) || !take_integer(rest, 8, &levels)) return false;
    for (; levels > 0; levels--)
        if (!take_sized(rest, 8, &part)) return false;
    return take_version(rest) && take_sized(rest, 4, &part) &&
           parse_tensor_description(arena, part, found);
}

static int64_t count_of(Ints shape) { return tensor_count(&(Tensor){.shape = shape}); }

static bool fits(Ints declared, Ints found) {
    /* Paddle 2.5 turned scalars from [1] to []. */
    if (declared.count + found.count == 1) return count_of(declared) == 1 && count_of(found) == 1;
    for (int i = 0; i < declared.count; i++)
        if (declared.at[i] >= 0 && declared.at[i] != found.at[i]) return false;
    return declared.count == found.count;
}

static const char *describe(Arena *arena, const Variable *variable) {
    const Element *element = variable->element;
    const char *name = element->dtype == DTYPE_COUNT ? element->name : dtype_name(element->dtype);
    return arena_printf(arena, "%s%s", name, declared_shape_string(arena, variable->shape));
}

static bool match(Loader *l, const char *path, Variable *weight, const Variable *found) {
    if (weight->element != found->element || !fits(weight->shape, found->shape))
        return diag_error(l->diag, "%s: weight '%s': expected %s, found %s", path, weight->name,
                          describe(l->scratch, weight), describe(l->scratch, found));
    if (weight->shape.count == found->shape.count) weight->shape = found->shape;
    return true;
}

static bool read_record(Loader *l, const char *path, Bytes *rest, Variable *weight) {
    Variable found = {0};
    Bytes data;
    if (rest->size == 0)
        return diag_error(l->diag, "%s: expected weight '%s', found the end of the file", path,
                          weight->name);
    if (!take_header(l->scratch, rest, &found))
        return diag_error(l->diag, "%s: weight '%s': its header is truncated or damaged", path,
                          weight->name);
    if (!match(l, path, weight, &found)) return false;
    int64_t size = count_of(found.shape) * found.element->size;
    if (!take(rest, (uint64_t)size, &data))
        return diag_error(l->diag,
                          "%s: weight '%s': expected %lld bytes, found %zu: the file is truncated",
                          path, weight->name, (long long)size, rest->size);
    weight->data = data.data;
    return true;
}

static bool read_records(Loader *l, const char *path, Bytes file, Variable **weights, int count) {
    Bytes probe = file;
    if (!take_version(&probe) && identify_file(file))
        return diag_error(l->diag, "%s: expected Paddle weights, found %s", path,
                          identify_file(file));
    for (int i = 0; i < count; i++)
        if (!read_record(l, path, &file, weights[i])) return false;
    return file.size == 0 ||
           diag_error(
               l->diag,
               "%s: expected the file to end after the program's %d weights, found %zu more bytes",
               path, count, file.size);
}

/* ---- Files ---- */

/* A file may leave out what a training program can get elsewhere, such as an optimizer's state. */
static bool is_optional(const Loader *l, const Variable *weight) {
    bool is_ignored = strstr(weight->name, "dropout_state"); /* an rnn's, which only a GPU uses */
    return is_ignored || weight->is_started || (l->source->trains && l->options->random_params);
}

static const char *remedy(const Loader *l) {
    return l->source->trains ? "; --startup FILE or --random-params SEED gives what is missing"
                             : "";
}

static bool take_random_state(Loader *l, const char *path, const Safetensors *file) {
    const Tensor *found = l->source->trains ? safetensors_find(file, RANDOM_STATE) : NULL;
    if (found && !type_equal(tensor_type(found), (Type){I64, DIMS(dim_of(2))}))
        return diag_error(l->diag, "%s: '" RANDOM_STATE "': expected i64[2], found %s", path,
                          type_string(l->scratch, tensor_type(found)));
    l->source->random_state = found ? found->data : NULL;
    return true;
}

static bool read_safetensors(Loader *l, const char *path) {
    Safetensors file;
    if (!safetensors_read(l->keep, path, &file, l->diag)) return false;
    for (int i = 0; i < l->weights.count; i++) {
        Variable *weight = l->weights.items[i];
        const Tensor *found = safetensors_find(&file, weight->name);
        if (!found && weight == l->source->learning_rate)
            found = safetensors_find(&file, LEARNING_RATE);
        if (!found && !is_optional(l, weight))
            weight->absence = arena_printf(l->scratch, "%s: holds no weight '%s'%s", path,
                                           weight->name, remedy(l));
        if (!found) continue;
        Variable typed = {.element = element_of(found->dtype), .shape = found->shape};
        if (!match(l, path, weight, &typed)) return false;
        weight->data = found->data;
    }
    return take_random_state(l, path, &file);
}

static bool read_combined(Loader *l, const char *path) {
    Bytes file;
    if (!file_map(l->keep, path, &file, l->diag)) return false;
    if (looks_like_safetensors(file)) return read_safetensors(l, path);
    return read_records(l, path, file, l->weights.items, l->weights.count);
}

static bool read_folder(Loader *l, const char *folder) {
    for (int i = 0; i < l->weights.count; i++) {
        const char *name = l->weights.items[i]->name, *path = path_join(l->scratch, folder, name);
        Bytes file;
        if (strstr(arena_printf(l->scratch, "/%s/", name), "/../"))
            return diag_error(l->diag, "weight '%s': its name leads out of the folder", name);
        if (!is_file(path) && is_optional(l, l->weights.items[i])) continue;
        if (!file_map(l->keep, path, &file, l->diag) ||
            !read_records(l, path, file, &l->weights.items[i], 1))
            return false;
    }
    return true;
}

/* A file or a folder; NULL if there are no weights beside the program. */
static const char *find_weights(Loader *l, const char *program) {
    static const char *const combined_names[] = {"__params__", "params", "weights"};
    const char *folder = path_directory(l->scratch, program);
    const char *path = path_with_extension(l->scratch, program, ".pdiparams");
    if (is_file(path)) return path;

    /* A program named by a prefix may share its folder with others, whose weights these are. */
    bool has_prefix =
        path_has_extension(program, ".pdmodel") || path_has_extension(program, ".json");
    for (int i = 0; i < COUNT_OF(combined_names) && !has_prefix; i++) {
        path = path_join(l->scratch, folder, combined_names[i]);
        if (is_file(path)) return path;
    }
    for (int i = 0; i < l->weights.count; i++)
        if (is_file(path_join(l->scratch, folder, l->weights.items[i]->name))) return folder;
    return NULL;
}

static void leave_to_startup(const Loader *l) {
    for (int i = 0; i < l->weights.count; i++) {
        Variable *weight = l->weights.items[i];
        if (is_optional(l, weight)) continue;
        weight->absence = arena_printf(
            l->scratch, "%s gives no value to '%s'; name a file that has it with --params",
            l->options->startup, weight->name);
    }
}

static int by_name(const void *a, const void *b) {
    return strcmp((*(Variable *const *)a)->name, (*(Variable *const *)b)->name);
}

bool load_weights(Arena *arena, Source *source, const char *program, const LoadOptions *options,
                  Diag *diag) {
    Loader l = {arena, source->arena, diag, source, options};
    for (int i = 0; i < source->variables.count; i++) {
        Variable *variable = source->variables.items[i];
        if (!variable->is_weight) continue;
        if (!variable->element)
            return diag_error(diag, "weight '%s': only dense tensors are supported",
                              variable->name);
        VEC_PUSH(l.scratch, &l.weights, variable);
    }
    if (l.weights.count)
        qsort((void *)l.weights.items, (size_t)l.weights.count, sizeof(Variable *), by_name);
    else if (!options->params)
        return true;

    if (options->startup && !options->params) {
        leave_to_startup(&l);
        return true;
    }
    const char *path = options->params ? options->params : find_weights(&l, program);
    if (path) return is_directory(path) ? read_folder(&l, path) : read_combined(&l, path);
    return options->random_params ||
           diag_error(diag,
                      "expected its %d weights in %s, in __params__ or in a file each, found "
                      "none; name them with --params, %sor make them up with --random-params SEED",
                      l.weights.count,
                      path_base(path_with_extension(l.scratch, program, ".pdiparams")),
                      source->trains ? "name the start-up program with --startup, " : "");
}
