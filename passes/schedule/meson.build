passes_sources += files(
  'block_tiles.c',
  'direct_convs.c',
  'gpu.c',
  'lower_precision.c',
  'pack_weights.c',
  'runtime_context_cache.c',
  'schedule.c',
  'split_depth.c',
  'split_reductions.c',
  'tiles.c',
  'winograd.c',
)
