passes_sources = files('registry.c')

subdir('manager')
subdir('simplify')

passes = declare_dependency(
  link_with: static_library('passes', passes_sources, dependencies: ir),
  dependencies: ir,
)
