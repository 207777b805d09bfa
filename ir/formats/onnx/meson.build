ir_sources += custom_target(
  input: 'model.proto',
  output: ['model.pb-c.c', 'model.pb-c.h'],
  command: protoc,
)

ir_sources += files(
  'custom.c',
  'external.c',
  'fold.c',
  'function.c',
  'graph.c',
  'import.c',
  'model.c',
  'node.c',
  'onnx.c',
  'pytorch.c',
  'tensor.c',
  'weights.c',
)

subdir('ops')
