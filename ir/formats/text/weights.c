#include "ir/formats/text/weights.h"

#include <string.h>
#include <xxhash.h>

enum { MAX_INLINE_ELEMENTS = 64 };

bool param_is_inline(const Param *param) {
    const Tensor *tensor = param_tensor(param);
    return tensor->data && tensor_count(tensor) <= MAX_INLINE_ELEMENTS;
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

uint64_t weights_fingerprint(const Safetensors *weights) {
    uint64_t sum = 0;
    for (int i = 0; i < weights->count; i++) {
        const char *name = weights->items[i].name;
        const Tensor *tensor = &weights->items[i].tensor;
        size_t shape_bytes = (size_t)tensor->shape.count * sizeof *tensor->shape.at;
        uint64_t hash = XXH3_64bits_withSeed(name, strlen(name), tensor->dtype);
        hash = XXH3_64bits_withSeed(tensor->shape.at, shape_bytes, hash);
        sum += XXH3_64bits_withSeed(tensor->data, tensor_bytes(tensor), hash);
    }
    return sum;
}
