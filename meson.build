project(
  'pgc',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: [
    'c_std=gnu11',
    'warning_level=2',
    'buildtype=debugoptimized',
    'pkgconfig.relocatable=true',
  ],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  # The interpreter is the oracle: it must round as written, on every compiler.
  '-ffp-contract=off',
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    # Tables leave trailing fields at zero.
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)
if get_option('b_sanitize').contains('address')
  add_project_arguments('-DPGC_ADDRESS_SANITIZER', language: 'c')
endif

if get_option('fuzzers')
  # Tracing comparisons would take most of the time of the passes.
  add_project_arguments('-fsanitize=fuzzer-no-link', '-fno-sanitize-coverage=trace-cmp', language: 'c')
endif

root = include_directories('.')
libm = cc.find_library('m')
threads = dependency('threads')
xxhash = dependency('libxxhash')
jansson = dependency('jansson')

# A wheel has the command and the libraries inside its package.
is_wheel = get_option('python')
program_folder = get_option('bindir')
library_folder = get_option('libdir')
if is_wheel
  interpreter = import('python').find_installation(pure: false)
  program_folder = interpreter.get_install_dir() / 'pgc'
  library_folder = program_folder
endif
pkgconfig = import('pkgconfig')
link_flags = ['-L${prefix}' / get_option('libdir')]

subdir('runtime')
subdir('ir')
subdir('passes')
subdir('codegen')
subdir('tools')
if get_option('tests')
  subdir('tests')
endif
if get_option('fuzzers')
  subdir('tests/fuzz')
endif
