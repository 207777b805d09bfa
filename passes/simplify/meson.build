passes_sources += files(
  'commute_pointwise.c',
  'constant_folding.c',
  'conv_before_resize.c',
  'conv_bn_fuse.c',
  'cse.c',
  'dce.c',
  'drop_stop_gradient.c',
  'evaluate_prepare.c',
  'hoist_invariants.c',
  'prepare.c',
  'prim_decompose.c',
  'simplify.c',
)
