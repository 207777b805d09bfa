# pgc carries these files as text, and compiles them as one unit for each target.
runtime_headers = files(
  'api.h',
  'c_kernel.h',
  'context.h',
  'cpu.h',
  'cpu_count.h',
  'description.h',
  'error.h',
  'generated.h',
  'launcher.h',
  'load.h',
  'model.h',
  'notes.h',
  'plan.h',
  'pool.h',
  'region.h',
  'replace_file.h',
  'state.h',
  'tensor_file.h',
  'weights.h',
  'weights_header.h',
)
# The compiler asks the processor the same questions as a compiled model does.
runtime_cpu_source = files('cpu.c')
runtime_sources = runtime_cpu_source + files(
  'backward.c',
  'buffers.c',
  'checkpoint_load.c',
  'checkpoint_save.c',
  'context.c',
  'cpu_count.c',
  'error.c',
  'launch_cache.c',
  'launcher.c',
  'load.c',
  'notes.c',
  'plan.c',
  'pool.c',
  'region.c',
  'replace_file.c',
  'state.c',
  'tensor_file.c',
  'weights.c',
  'weights_header.c',
)

# For the unit tests, and so that the project's warnings cover the runtime.
runtime_dependencies = [threads, cc.find_library('dl', required: false)]
runtime = declare_dependency(
  link_with: static_library('runtime', runtime_sources, include_directories: root),
  include_directories: root,
  dependencies: runtime_dependencies,
)
