codegen_sources = files(
  'append.c',
  'c_call.c',
  'codegen.c',
  'host.c',
  'host_cache.c',
  'host_collective.c',
  'host_control.c',
  'machine_code.c',
  'plan.c',
)
codegen_dependencies = [ir] + runtime_dependencies

subdir('loops')
subdir('kernels')
subdir('gpu_kernels')
subdir('llvm')
subdir('cpu')
subdir('cuda')
subdir('link')

codegen = declare_dependency(
  link_with: static_library('codegen', codegen_sources, dependencies: codegen_dependencies),
  dependencies: codegen_dependencies,
)
