#include "ir/core/coalesced.h"
#include "ir/core/internal.h"

const char *coalescing_obstacle(const Param *part, const Param *first) {
    if (!param_is_mutable(part)) return "it is neither trainable nor state";
    if (part->whole || param_is_coalesced(part)) return "it is coalesced already";
    return part->tensor.dtype == first->tensor.dtype ? NULL : "its element type differs";
}

Param *program_coalesce_params(Program *program, const char *name, Param *const *parts, int count,
                               int64_t width) {
    DType dtype = parts[0]->tensor.dtype;
    Param *whole = program_add_param(program, name, PARAM_STATE, (Tensor){dtype, INTS(0, width)});
    int64_t *rows = &whole->tensor.shape.at[0];
    for (int i = 0; i < count; i++) {
        VEC_PUSH(program->arena, &whole->parts, parts[i]);
        parts[i]->whole = whole;
        parts[i]->offset = (size_t)(*rows * width * dtype_size(dtype));
        *rows += rows_for(tensor_count(&parts[i]->tensor), width);
        if (parts[i]->kind == PARAM_TRAINABLE) whole->kind = PARAM_TRAINABLE;
    }
    return whole;
}

bool param_is_coalesced(const Param *param) { return param->parts.count > 0; }
int param_part_count(const Param *whole) { return whole->parts.count; }
Param *param_part(const Param *whole, int index) { return whole->parts.items[index]; }
Param *param_whole(const Param *part) { return part->whole; }
size_t param_offset(const Param *part) { return part->offset; }

bool params_overlap(const Param *a, const Param *b) {
    return a && (a == b || a->whole == b || b->whole == a);
}
