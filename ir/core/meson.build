ir_sources += files('target.c') + runtime_cpu_source
ir_sources += files(
  'attr.c',
  'builder.c',
  'dim.c',
  'dim_bounds.c',
  'dim_divide.c',
  'dim_walk.c',
  'facts.c',
  'graph.c',
  'kernel.c',
  'kernel_check.c',
  'memory_plan.c',
  'op_attrs.c',
  'program.c',
  'tensor.c',
  'type.c',
  'verify.c',
)
