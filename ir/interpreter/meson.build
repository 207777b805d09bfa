ir_sources += files(
  'accumulate.c',
  'c_kernel.c',
  'elementwise.c',
  'evaluate.c',
  'inputs.c',
  'interpreter.c',
  'movement.c',
  'nest.c',
  'rows.c',
  'state.c',
)
