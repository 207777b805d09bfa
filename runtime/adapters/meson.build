# Libraries of their own, so that neither pgc nor a model depends on MPI or NCCL.
mpi = dependency('mpi', language: 'c', required: get_option('mpi'), include_type: 'system')
adapters = []
if mpi.found()
  mpi_adapter = shared_library(
    'pgc_mpi',
    'mpi.c',
    '../error.c',
    include_directories: root,
    dependencies: mpi,
    gnu_symbol_visibility: 'hidden',
    soversion: '1',
    install: true,
    install_dir: library_folder,
    install_tag: 'runtime',
  )
  install_headers('pgc_mpi.h')
  pkgconfig.generate(
    name: 'pgc-mpi',
    description: 'Groups of ranks over MPI, for models that pgc has compiled',
    libraries: link_flags + '-lpgc_mpi',
  )
  adapters += mpi_adapter
endif

# It opens NCCL and the driver at run time, so building it takes only their headers.
nccl_arguments = []
foreach folder : get_option('nccl_headers')
  nccl_arguments += '-isystem' + folder
endforeach
nccl_headers = declare_dependency(compile_args: nccl_arguments)
has_nccl = cc.check_header('nccl.h', dependencies: nccl_headers, required: get_option('nccl'))
if has_nccl
  adapters += shared_library(
    'pgc_nccl',
    'nccl.c',
    '../cuda/driver.c',
    '../error.c',
    include_directories: root,
    dependencies: [nccl_headers, runtime_dependencies],
    gnu_symbol_visibility: 'hidden',
    soversion: '1',
    install: true,
    install_dir: library_folder,
    install_tag: 'runtime',
  )
  install_headers('pgc_nccl.h')
  pkgconfig.generate(
    name: 'pgc-nccl',
    description: 'Groups of ranks over NCCL, for models that pgc has compiled',
    libraries: link_flags + '-lpgc_nccl',
  )
endif
