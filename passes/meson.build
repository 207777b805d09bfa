passes_sources = files('built_in.c')

subdir('manager')
subdir('plugin')
subdir('autodiff')
subdir('training')
subdir('optimizers')
subdir('parallel')
subdir('simplify')
subdir('layout')
subdir('fusion')
subdir('schedule')
subdir('memory')

passes = declare_dependency(
  link_with: static_library('passes', passes_sources, dependencies: ir),
  dependencies: ir,
)
