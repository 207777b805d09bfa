runtime_headers = files(
  'api.h',
  'c_kernel.h',
  'context.h',
  'cpu.h',
  'cpu/pool.h',
  'cpu/scratch.h',
  'cpu_count.h',
  'cuda/copy_kernel.h',
  'cuda/driver.h',
  'cuda/gpu.h',
  'cuda/stream.h',
  'description.h',
  'device.h',
  'error.h',
  'generated.h',
  'group.h',
  'launch_cache.h',
  'launcher.h',
  'load.h',
  'model.h',
  'notes.h',
  'plan.h',
  'queue.h',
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
  'group.c',
  'launcher.c',
  'load.c',
  'notes.c',
  'plan.c',
  'region.c',
  'replace_file.c',
  'state.c',
  'tensor_file.c',
  'weights.c',
  'weights_header.c',
)
runtime_for_cpu = files('cpu/device.c', 'cpu/pool.c', 'cpu/queue.c', 'cpu/scratch.c')
runtime_for_cuda = files(
  'cuda/c_kernels.c',
  'cuda/commands.c',
  'cuda/driver.c',
  'cuda/gpu.c',
  'cuda/memory.c',
  'cuda/staging.c',
  'cuda/stream.c',
  'cuda/submit.c',
)
# pgc carries these files as text, and compiles those that a target needs as one unit.
runtime_files = runtime_headers + runtime_sources + runtime_for_cpu + runtime_for_cuda

# For the unit tests, and so that the project's warnings cover the runtime.
runtime_dependencies = [threads, cc.find_library('dl', required: false)]
runtime = declare_dependency(
  link_with: static_library('runtime', runtime_sources + runtime_for_cpu, include_directories: root),
  include_directories: root,
  dependencies: runtime_dependencies,
)
static_library('runtime_for_cuda', runtime_for_cuda, include_directories: root)

# For programs that load a model with dlopen, and so have no generated header.
install_headers(configure_file(input: 'model.h', output: 'pgc_model.h', copy: true))

subdir('adapters')
