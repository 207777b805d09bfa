ir_sources += files(
  'bounds.c',
  'foreign.c',
  'identify.c',
  'indices.c',
  'inputs.c',
  'load.c',
  'node.c',
  'problems.c',
  'protobuf.c',
  'random_params.c',
)

subdir('dot')
subdir('onnx')
subdir('paddle')
subdir('tensors')
subdir('text')
