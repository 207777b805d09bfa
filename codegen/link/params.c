#include "codegen/link/params.h"

#include "ir/formats/tensors/safetensors.h"

bool program_has_state(const Program *program) {
    for (int i = 0; i < program_param_count(program); i++)
        if (param_is_mutable(program_param(program, i))) return true;
    return false;
}

static bool is_all_zeros(const Tensor *tensor) {
    const unsigned char *bytes = tensor->data;
    for (size_t i = 0, size = tensor_bytes(tensor); i < size; i++)
        if (bytes[i]) return false;
    return true;
}

const ParamPlace *place_params(Arena *arena, const Program *program, bool external_weights,
                               Constants *constants) {
    int count = program_param_count(program);
    bool *by_prepare = NEW_ARRAY(arena, bool, count), *by_others = NEW_ARRAY(arena, bool, count);
    const Function *prepare = program_find_function(program, "prepare");
    for (int i = 0; i < program_function_count(program); i++) {
        const Function *function = program_function(program, i);
        function_mark_read_params(function, function == prepare ? by_prepare : by_others);
    }
    ParamPlace *places = NEW_ARRAY(arena, ParamPlace, count);
    bool has_state = program_has_state(program);
    for (int i = 0; i < count; i++) {
        const Param *param = program_param(program, i);
        ParamKind kind = param_kind(param);
        ParamPlace *place = &places[i];
        *place = (ParamPlace){.offset = -1};
        if (param_is_coalesced(param)) continue;
        place->is_in_file = kind == PARAM_BOUND || (kind == PARAM_TRAINABLE && external_weights);
        place->is_saved = has_state && kind != PARAM_CONSTANT && kind != PARAM_PREPARED;
        place->is_kept = by_others[i] || place->is_saved;
        bool is_held = param_is_mutable(param)
                           ? !place->is_in_file && !is_all_zeros(param_tensor(param))
                           : param_is_constant(param) && (place->is_kept || by_prepare[i]);
        if (is_held) place->offset = constants_add(arena, constants, param_tensor(param));
    }
    return places;
}

bool stage_weights_file(Arena *arena, const Program *program, const ParamPlace *places,
                        const char *path, Staging *staging, Diag *diag) {
    VEC(NamedTensor) bound = {0};
    for (int i = 0; i < program_param_count(program); i++) {
        const Param *param = program_param(program, i);
        if (places[i].is_in_file)
            VEC_PUSH(arena, &bound, (NamedTensor){param_name(param), *param_tensor(param)});
    }
    return !bound.count || safetensors_stage(staging, path, bound.items, bound.count, diag);
}
