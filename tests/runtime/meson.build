runtime_tests = {
  'api': ['-Wl,--wrap=calloc,--wrap=aligned_alloc'],
  'pool': [],
  'weights': [],
}

foreach name, link_args : runtime_tests
  program = executable(
    name + '_test',
    name + '_test.c',
    'stand_in.c',
    dependencies: [runtime, ir, cmocka],
    link_args: link_args,
  )
  test(name, program, suite: 'runtime', workdir: meson.current_build_dir())
endforeach
