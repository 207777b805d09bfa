interface = custom_target(
  output: ['pgc.h', 'aliases.ld', 'exports.map', 'exports.list'],
  depfile: 'pgc.h.d',
  command: [find_program('interface.sh'), meson.project_source_root(), '@OUTPUT@', '@DEPFILE@'],
  install: true,
  install_dir: [get_option('includedir'), false, false, false],
)
exports = [interface[1], interface[2], interface[3]]
aliases = interface[1].full_path()
export_arguments = [aliases, '-Wl,--dynamic-list=' + interface[3].full_path()]

# The command exports the same functions as the library, so a plugin links against neither.
api = static_library('api', 'api.c', dependencies: passes)
libpgc = shared_library(
  'pgc',
  link_whole: api,
  link_with: commands,
  link_args: [aliases, '-Wl,--version-script=' + interface[2].full_path()],
  link_depends: exports,
  dependencies: [passes, codegen, runtime],
  soversion: '1',
  install: true,
  install_dir: library_folder,
  install_tag: 'runtime',
)
pkgconfig.generate(
  name: 'pgc',
  description: 'The pgc compiler as a library, and the header for its plugins',
  libraries: link_flags + '-lpgc',
)
