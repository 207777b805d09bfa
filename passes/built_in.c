/* Every built-in pass, and the pipelines made of them. */
#include "passes/built_in.h"

#include "passes/pipeline.h"

const Stage default_stages[] = {
    {"", "start"},
    {"sync_batch_norm, simplify, constant_folding, cse, dce, conv_bn_fuse", "composites"},
    {"fuse_relu_depthwise_conv, fuse_bn_act, fuse_bn_add_act, fuse_gemm_epilogue, "
     "fuse_elewise_add_act, fuse_all_reduce_op, fuse_adam_op, fuse_sgd_op, fuse_momentum_op, "
     "direct_convs, prim_decompose, simplify, constant_folding, cse, dce",
     "primitives"},
    {"drop_stop_gradient, commute_pointwise, conv_before_resize, "
     "layout, lower_precision, split_reductions, split_depth, winograd, "
     "pack_weights, simplify, cse, dce, hoist_invariants, evaluate_prepare, fusion_group",
     "kernels"},
    {"inplace_addto_op, recompute_cheap, schedule, cascade, buffer_shared_inplace, "
     "buffer_sharing, runtime_context_cache",
     "end"},
    {0},
};

const Switch switches[] = {
    {"fuse_relu_depthwise_conv", " fuse_relu_depthwise_conv "},
    {"fuse_bn_act_ops", " fuse_bn_act "},
    {"fuse_bn_add_act_ops", " fuse_bn_add_act "},
    {"fuse_gemm_epilogue", " fuse_gemm_epilogue "},
    {"fuse_elewise_add_act_ops", " fuse_elewise_add_act "},
    {"enable_auto_fusion", " recompute_cheap ", true, "fusion_group.scope=all",
     "fusion_group.scope=source"},
    {"fuse_all_optimizer_ops", " fuse_adam_op fuse_momentum_op fuse_sgd_op ", .on_for_gpus = true},
    {"cache_runtime_context", " runtime_context_cache ", true},
    {"enable_addto", " inplace_addto_op ", true},
    {"enable_inplace", " buffer_shared_inplace ", true},
    {"sync_batch_norm", " sync_batch_norm "},
    {"fuse_all_reduce_ops", " fuse_all_reduce_op ", true},
    {0},
};

const char pipeline_for_interpreter[] = "prim_decompose";
const char pipeline_for_codegen[] =
    "prim_decompose, fusion_group{fuse=false}, schedule, buffer_sharing{share=false}";

/* Each name stands for a `const Pass pass_NAME`. */
#define PASSES(X)               \
    X(autodiff)                 \
    X(forward_backward)         \
    X(trainable)                \
    X(train_mode)               \
    X(loss)                     \
    X(sgd)                      \
    X(momentum)                 \
    X(adam)                     \
    X(adamw)                    \
    X(skip_nonfinite)           \
    X(sync_batch_norm)          \
    X(data_parallel)            \
    X(fuse_all_reduce_op)       \
    X(name_origins)             \
    X(coalesce_grad_tensor)     \
    X(fuse_sgd_op)              \
    X(fuse_momentum_op)         \
    X(fuse_adam_op)             \
    X(simplify)                 \
    X(constant_folding)         \
    X(cse)                      \
    X(dce)                      \
    X(conv_bn_fuse)             \
    X(fuse_bn_act)              \
    X(fuse_bn_add_act)          \
    X(fuse_elewise_add_act)     \
    X(fuse_relu_depthwise_conv) \
    X(fuse_gemm_epilogue)       \
    X(direct_convs)             \
    X(prim_decompose)           \
    X(drop_stop_gradient)       \
    X(commute_pointwise)        \
    X(conv_before_resize)       \
    X(split_reductions)         \
    X(layout)                   \
    X(lower_precision)          \
    X(split_depth)              \
    X(winograd)                 \
    X(pack_weights)             \
    X(hoist_invariants)         \
    X(evaluate_prepare)         \
    X(fusion_group)             \
    X(schedule)                 \
    X(cascade)                  \
    X(buffer_shared_inplace)    \
    X(inplace_addto_op)         \
    X(recompute)                \
    X(recompute_cheap)          \
    X(runtime_context_cache)    \
    X(buffer_sharing)

#define DECLARE(name) extern const Pass pass_##name;
#define LIST(name) &pass_##name,

PASSES(DECLARE)

const Pass *built_in_pass(int index) {
    static const Pass *const passes[] = {PASSES(LIST)};
    return index < COUNT_OF(passes) ? passes[index] : NULL;
}
