/* Every family of ops. A new op is a row in one of these tables. */
#include <string.h>

#include "ir/ops/families.h"

static const OpDef *const families[] = {
    source_ops,
    elementwise_ops,
    view_ops,
    unfold_ops,
    selection_ops,
    reduce_ops,
    window_ops,
    matmul_ops,
    direct_ops,
    structure_ops,
    control_ops,
    collective_ops,
    /* C kernels. */
    ordering_ops,
    suppression_ops,
    region_ops,
    accumulate_grad_ops,
    /* Composites. */
    activation_ops,
    activation_grad_ops,
    special_ops,
    statistics_ops,
    softmax_ops,
    binary_loss_ops,
    random_ops,
    normalize_ops,
    pool_ops,
    resize_ops,
    lookup_ops,
    conv_transpose_ops,
    conv_grad_ops,
    quantize_ops,
    sampling_ops,
    accumulate_ops,
    optimizer_ops,
};

const OpDef *opdef_at(int index) {
    for (int i = 0; i < COUNT_OF(families); i++)
        for (const OpDef *def = families[i]; def->name; def++)
            if (index-- == 0) return def;
    return NULL;
}

const OpDef *opdef_find(const char *name) {
    for (int i = 0; i < COUNT_OF(families); i++)
        for (const OpDef *def = families[i]; def->name; def++)
            if (def->name[0] == name[0] && !strcmp(def->name, name)) return def;
    return NULL;
}
