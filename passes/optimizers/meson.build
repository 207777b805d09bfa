passes_sources += files(
  'buckets.c',
  'fuse_all_reduce_op.c',
  'fuse_updates.c',
  'gradients.c',
  'updates.c',
)
