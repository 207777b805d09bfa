subdir('link')

compiled = declare_dependency(
  link_with: static_library(
    'compiled',
    'compiled.c',
    'random_program.c',
    'session.c',
    c_args: '-DRUNTIME_CACHE="@0@"'.format(meson.current_build_dir()),
    dependencies: [harness, codegen],
  ),
  dependencies: [harness, codegen],
)

foreach name : ['extremes', 'random', 'random_gradients', 'random_passes', 'scalar']
  program = executable(name + '_test', name + '_test.c', dependencies: compiled)
  test(name, program, suite: 'codegen', timeout: 600)
endforeach

foreach name : ['checkpoint', 'fused_updates', 'in_place', 'launch_cache', 'state']
  program = executable(name + '_test', name + '_test.c', dependencies: compiled)
  test(name, program, suite: 'codegen', timeout: 120)
  if name in ['checkpoint', 'launch_cache', 'state']
    test(
      'cuda_' + name,
      program,
      env: {'TEST_GPU': 'sm_80', 'LD_LIBRARY_PATH': stand_in_folder},
      depends: stand_in_library,
      suite: 'cuda',
      timeout: 120,
    )
  endif
endforeach

filecheck_tests += files('network.pgir', 'tensor_cores.pgir')
test('neon', python, args: [files('neon_test.py'), pgc], suite: 'codegen', timeout: 120)
filecheck_tests += files('control.pgir', 'failing_loop.pgir')
filecheck_tests += files('ptx.pgir')

if ptxas.found()
  program = executable('ptxas_test', 'ptxas_test.c', dependencies: compiled)
  test('ptxas', program, args: ptxas.full_path(), suite: 'codegen', timeout: 120)
endif
