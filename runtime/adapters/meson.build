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
  )
  install_headers('pgc_mpi.h')
  adapters += mpi_adapter
endif
