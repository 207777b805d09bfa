ir_dependencies += dependency('libprotobuf-c')
ir_sources += custom_target(
  input: 'program.proto',
  output: ['program.pb-c.c', 'program.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'],
)

ir_sources += files(
  'arguments.c',
  'custom.c',
  'import.c',
  'legacy.c',
  'node.c',
  'ops/activation.c',
  'ops/arithmetic.c',
  'ops/axes.c',
  'ops/creation.c',
  'ops/einsum.c',
  'ops/index.c',
  'ops/layer.c',
  'ops/quantize.c',
  'ops/reduction.c',
  'ops/resize.c',
  'ops/sampling.c',
  'ops/scatter.c',
  'ops/shape.c',
  'ops/window.c',
  'paddle.c',
  'pir.c',
  'source.c',
  'weights.c',
)
