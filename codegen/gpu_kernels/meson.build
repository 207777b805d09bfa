codegen_sources += files(
  'gather_grad.c',
  'kernel.c',
  'map.c',
  'plain_contraction.c',
  'rows.c',
  'tiled.c',
  'tiled_copy.c',
  'tiled_fma.c',
  'tiled_mma.c',
  'tiled_source.c',
  'transpose.c',
  'window.c',
)
