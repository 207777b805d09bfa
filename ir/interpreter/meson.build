ir_sources += files(
  'accumulate.c',
  'elementwise.c',
  'evaluate.c',
  'inputs.c',
  'interpreter.c',
  'movement.c',
  'nest.c',
  'rows.c',
)
