# Structure
ir_sources += files('constant.c', 'control.c', 'loop.c', 'tables.c')

# Mathematics
ir_sources += files(
  'activation.c',
  'arithmetic.c',
  'bits.c',
  'features.c',
  'loss.c',
  'matrix.c',
  'optimizer.c',
  'quantize.c',
  'random.c',
  'reduction.c',
  'signal.c',
  'trees.c',
)

# Shapes and indices
ir_sources += files(
  'attention.c',
  'creation.c',
  'heads.c',
  'index.c',
  'linear_attention.c',
  'shape.c',
  'slice.c',
  'sorting.c',
)

# Layers
ir_sources += files('conv.c', 'normalize.c', 'pool.c', 'recurrent.c', 'resize.c', 'sampling.c', 'sliding.c')
