foreach name : ['control', 'run_program']
  program = executable(name + '_test', name + '_test.c', dependencies: compiled)
  test('autodiff' / name, program, suite: 'passes', timeout: 300)
endforeach

filecheck_tests += files('autodiff.pgir', 'entry_points.pgir', 'forward_backward.pgir')
