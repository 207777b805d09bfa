passes_sources = files('registry.c')

subdir('manager')
subdir('simplify')
subdir('layout')
subdir('fusion')
subdir('schedule')
subdir('memory')

passes = declare_dependency(
  link_with: static_library('passes', passes_sources, dependencies: ir),
  dependencies: ir,
)
