codegen_sources = files('codegen.c')
codegen_dependencies = [ir] + runtime_dependencies

subdir('link')

codegen = declare_dependency(
  link_with: static_library('codegen', codegen_sources, dependencies: codegen_dependencies),
  dependencies: codegen_dependencies,
)
