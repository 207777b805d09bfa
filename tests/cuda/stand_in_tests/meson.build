stand_in_harness = static_library('stand_in_harness', 'harness.c', dependencies: [ir, cmocka])
judge = find_program('ptxas', dirs: '/usr/local/cuda/bin', required: false)

foreach name : ['arithmetic', 'driver', 'faults', 'matrices', 'threads']
  program = executable(
    name + '_test',
    name + '_test.c',
    link_with: [stand_in_harness, stand_in_library],
    dependencies: [ir, cmocka],
  )
  test(
    'stand_in_' + name,
    program,
    env: judge.found() ? {'PTXAS': judge.full_path()} : {},
    suite: 'cuda',
    timeout: 120,
  )
endforeach

toolkit_headers = '-isystem/usr/local/cuda/include'
if cc.has_header('cuda.h', args: toolkit_headers)
  static_library('same_api', 'same_api.c', c_args: toolkit_headers, include_directories: root)
endif
