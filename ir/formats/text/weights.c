#include "ir/formats/text/weights.h"

#include <string.h>
#include <xxhash.h>

enum { MAX_INLINE_ELEMENTS = 64 };

bool param_is_blank(const Param *param) {
    const Tensor *tensor = param_tensor(param);
    if (!param_is_mutable(param) || !tensor->data || tensor_count(tensor) <= 1) return false;
    const unsigned char *bytes = tensor->data;
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, tensor_bytes(tensor) - 1) == 0;
}

bool param_is_inline(const Param *param) {
    const Tensor *tensor = param_tensor(param);
    return tensor->data && (tensor_count(tensor) <= MAX_INLINE_ELEMENTS || param_is_blank(param));
}

const char *weights_path(Arena *arena, const char *text_path) {
    return arena_printf(arena, "%s.safetensors", text_path);
}

Safetensors large_params(Arena *arena, const Program *program) {
    Safetensors weights = {NEW_ARRAY(arena, NamedTensor, program_param_count(program))};
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (param_tensor(param)->data && !param_is_inline(param))
            weights.items[weights.count++] = (NamedTensor){param_name(param), *param_tensor(param)};
    }
    return weights;
}

static uint64_t named_hash(const char *name, const Tensor *tensor) {
    size_t shape_bytes = (size_t)tensor->shape.count * sizeof *tensor->shape.at;
    uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), tensor->dtype);
    hash = XXH3_64bits_withSeed(tensor->shape.at, shape_bytes, hash);
    return XXH3_64bits_withSeed(tensor->data, tensor_bytes(tensor), hash);
}

uint64_t weights_fingerprint(const Safetensors *weights) {
    uint64_t sum = 0;
    for (int i = 0; i < weights->count; i++)
        sum += named_hash(weights->items[i].name, &weights->items[i].tensor);
    return sum;
}

const char *shared_weights_key(Arena *arena, const Tensor *tensor) {
    return arena_printf(arena, "%016llx", (unsigned long long)named_hash("", tensor));
}

bool shared_weights_stage(Staging *staging, const char *path, const Program *program, Diag *diag) {
    Arena *arena = arena_create();
    Safetensors stored = {.by_name = map_create(arena)}, wanted = large_params(arena, program);
    bool ok = !is_file(path) || safetensors_read(arena, path, &stored, diag);
    VEC(NamedTensor) all = {0};
    for (int i = 0; ok && i < stored.count; i++) VEC_PUSH(arena, &all, stored.items[i]);
    for (int i = 0; ok && i < wanted.count; i++) {
        Tensor *tensor = &wanted.items[i].tensor;
        const char *key = shared_weights_key(arena, tensor);
        if (safetensors_find(&stored, key)) continue;
        map_put(stored.by_name, key, tensor);
        VEC_PUSH(arena, &all, (NamedTensor){key, *tensor});
    }
    if (ok && all.count > stored.count)
        ok = safetensors_stage(staging, path, all.items, all.count, diag);
    arena_destroy(arena);
    return ok;
}
