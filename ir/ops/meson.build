ir_sources += files(
  'checks.c',
  'elementwise.c',
  'flops.c',
  'matmul.c',
  'reduce.c',
  'registry.c',
  'selection.c',
  'source.c',
  'structure.c',
  'view.c',
  'window.c',
)
