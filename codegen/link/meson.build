codegen_sources += files(
  'c_kernels.c',
  'c_text.c',
  'constants.c',
  'exports.c',
  'fingerprint.c',
  'library.c',
  'link.c',
  'model_header.c',
  'param_tables.c',
  'params.c',
  'runtime_object.c',
  'tables.c',
  'toolchain.c',
)

codegen_sources += custom_target(
  input: runtime_files,
  output: 'runtime_source.c',
  command: [executable('embed', 'embed.c', native: true), '@INPUT@'],
  capture: true,
)
