ir_sources += files(
  'elements.c',
  'parse_inputs.c',
  'parse_ops.c',
  'parse_types.c',
  'print.c',
  'read.c',
  'scanner.c',
  'weights.c',
)
