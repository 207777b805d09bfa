ir_dependencies += dependency('libprotobuf-c')
protoc = [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@']

ir_sources += files(
  'bounds.c',
  'blocks.c',
  'evaluate.c',
  'foreign.c',
  'identify.c',
  'indices.c',
  'inputs.c',
  'json.c',
  'limits.c',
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
