foreach name : ['control']
  program = executable(name + '_test', name + '_test.c', dependencies: compiled)
  test(name + ' gradients', program, suite: 'passes', timeout: 300)
endforeach
filecheck_tests += files('entry_points.pgir')
