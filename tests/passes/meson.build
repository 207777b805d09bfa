foreach name : ['pipeline', 'rewrite']
  program = executable(name + '_test', 'manager' / name + '_test.c', dependencies: harness)
  test(name, program, suite: 'passes')
endforeach

test(
  'public_header',
  find_program('public_header.sh'),
  args: meson.project_source_root(),
  suite: 'passes',
)

# Each is named for a pass. Its form is checked by FileCheck, and its numbers by same_results.
pass_files = files(
  'fusion/fuse_bn_act.pgir',
  'fusion/fuse_bn_add_act.pgir',
  'fusion/fuse_elewise_add_act.pgir',
  'fusion/fuse_gemm_epilogue.pgir',
  'fusion/fuse_relu_depthwise_conv.pgir',
  'fusion/fusion_group.pgir',
  'fusion/fusion_group.merging.pgir',
  'fusion/fusion_group.updates.pgir',
  'layout/layout.pgir',
  'memory/buffer_sharing.pgir',
  'schedule/pack_weights.pgir',
  'schedule/schedule.pgir',
  'schedule/split_reductions.pgir',
  'simplify/commute_pointwise.pgir',
  'simplify/constant_folding.pgir',
  'simplify/conv_before_resize.pgir',
  'simplify/conv_bn_fuse.pgir',
  'simplify/cse.pgir',
  'simplify/dce.pgir',
  'simplify/drop_stop_gradient.pgir',
  'simplify/evaluate_prepare.pgir',
  'simplify/evaluate_prepare.whole.pgir',
  'simplify/hoist_invariants.append.pgir',
  'simplify/hoist_invariants.pgir',
  'simplify/prim_decompose.pgir',
  'simplify/simplify.pgir',
)
filecheck_tests += pass_files + files('simplify/decompose_lists.pgir', 'simplify/failing_check.pgir')

# These act only for a GPU, and tests/cuda checks their numbers.
filecheck_tests += files(
  'schedule/block_tiles.pgir',
  'schedule/direct_convs.pgir',
  'schedule/lower_precision.pgir',
  'schedule/split_depth.pgir',
)

test(
  'same_results',
  executable('same_results_test', 'same_results_test.c', dependencies: harness),
  args: pass_files,
  suite: 'passes',
)

filecheck_tests += files(
  'optimizers/coalesced.pgir',
  'optimizers/exported.pgir',
  'optimizers/fuse_updates.pgir',
  'optimizers/left_alone.pgir',
  'parallel/data_parallel.pgir',
  'parallel/refusals.pgir',
  'parallel/sync_batch_norm.pgir',
  'schedule/pointwise.pgir',
  'schedule/runtime_context_cache.pgir',
  'schedule/winograd.pgir',
  'fusion/cascade.pgir',
  'fusion/cascade.tied.pgir',
  'fusion/network.pgir',
  'fusion/random.pgir',
  'training/step.pgir',
  'training/train_mode.pgir',
  'training/trainable.pgir',
  'training/updates.pgir',
)

filecheck_tests += files(
  'memory/buffer_shared_inplace.pgir',
  'memory/inplace_addto_op.pgir',
  'memory/recompute.pgir',
  'memory/recompute.random.pgir',
  'memory/recompute_cheap.pgir',
  'memory/state_in_place.pgir',
  'memory/wrong_plans.pgir',
)
