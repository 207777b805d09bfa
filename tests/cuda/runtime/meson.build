foreach name : ['calls', 'failures', 'graphs']
  program = executable(
    name + '_test',
    name + '_test.c',
    'example.c',
    dependencies: compiled,
    link_with: stand_in_library,
  )
  test('cuda_' + name, program, env: {'TEST_GPU': 'sm_80'}, suite: 'cuda', timeout: 120)
endforeach

filecheck_tests += files('commands.pgir')

if ptxas.found()
  toolkit = import('fs').parent(import('fs').parent(ptxas.full_path()))
  stub = toolkit / 'lib64/stubs/libcuda.so'
  if import('fs').exists(stub)
    program = executable(
      'declarations_test',
      'declarations_test.c',
      c_args: ['-isystem', toolkit / 'include', '-DDRIVER_STUB="@0@"'.format(stub)],
      dependencies: [harness, runtime_dependencies],
    )
    test('cuda_declarations', program, suite: 'cuda')
  endif
endif
