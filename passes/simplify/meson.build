passes_sources += files(
  'constant_folding.c',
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
