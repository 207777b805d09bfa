codegen_sources += files(
  'llvm_helpers.c',
  'llvm_versions.c',
  'lower.c',
  'lower_arithmetic.c',
  'lower_index.c',
  'lower_memory.c',
  'unit.c',
)

# Meson's own `dependency('llvm')` needs a C++ compiler, and would take an older default.
llvm_config = find_program(
  'llvm-config-22',
  'llvm-config-21',
  'llvm-config-20',
  'llvm-config-19',
  'llvm-config',
  version: '>=19',
  required: get_option('llvm_config') == '',
)
if get_option('llvm_config') != ''
  llvm_config = find_program(get_option('llvm_config'), version: '>=19')
endif
llvm_headers = run_command(llvm_config, '--includedir', check: true).stdout().strip()
llvm_folder = run_command(llvm_config, '--libdir', check: true).stdout().strip()
llvm_libraries = run_command(llvm_config, '--link-shared', '--libs', check: true).stdout().split()

codegen_dependencies += declare_dependency(
  compile_args: ['-isystem', llvm_headers],
  link_args: ['-L' + llvm_folder, '-Wl,-rpath,' + llvm_folder] + llvm_libraries,
)
