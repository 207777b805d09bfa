fill = executable('fill', 'fill.c', link_with: commands, dependencies: [passes, codegen, runtime])
man_page = custom_target(
  input: 'pgc.1.in',
  output: 'pgc.1',
  command: [fill, '@INPUT@'],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
  install_tag: 'man',
)
completion = custom_target(
  input: 'completion.sh',
  output: 'pgc',
  command: [fill, '@INPUT@'],
  capture: true,
  install: true,
  install_dir: get_option('datadir') / 'bash-completion/completions',
  install_tag: 'doc',
)
install_subdir(
  '../../docs',
  strip_directory: true,
  install_dir: get_option('datadir') / 'doc/pgc',
  install_tag: 'doc',
)
