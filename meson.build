project(
  'pgc',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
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

root = include_directories('.')
libm = cc.find_library('m')
threads = dependency('threads')
xxhash = dependency('libxxhash')
jansson = dependency('jansson')

subdir('runtime')
subdir('ir')
subdir('passes')
subdir('codegen')
subdir('tools')
subdir('tests')
