subdir('link')

compiled = declare_dependency(
  link_with: static_library(
    'compiled',
    'compiled.c',
    'random_operands.c',
    'random_program.c',
    'random_steps.c',
    'session.c',
    c_args: '-DRUNTIME_CACHE="@0@"'.format(meson.current_build_dir()),
    dependencies: [harness, codegen],
  ),
  dependencies: [harness, codegen],
)

programs = {}
foreach name : ['extremes', 'random', 'random_gradients', 'random_passes', 'scalar']
  program = executable(name + '_test', name + '_test.c', dependencies: compiled)
  programs += {name: program}
  test(name, program, suite: 'codegen', timeout: 600)
endforeach

foreach name : ['checkpoint', 'direct', 'fused_updates', 'images', 'in_place', 'launch_cache', 'ranks', 'state', 'stretches', 'winograd']
  program = executable(name + '_test', name + '_test.c', dependencies: compiled)
  programs += {name: program}
  test(name, program, suite: 'codegen', timeout: 120)
endforeach

# The same programs on the stand-in, with their arguments. Two of them need libdevice.
on_gpu = {
  'checkpoint': [],
  'extremes': [],
  'in_place': [],
  'launch_cache': [],
  'random': ['1', '20'],
  'state': [],
}
if import('fs').exists('/usr/local/cuda/nvvm/libdevice/libdevice.10.bc')
  on_gpu += {'fused_updates': [], 'scalar': []}
endif
on_gpu_env = environment({'TEST_GPU': 'sm_80'})
on_gpu_env.prepend('LD_LIBRARY_PATH', stand_in_folder)
foreach name, arguments : on_gpu
  test(
    'cuda_' + name,
    programs[name],
    args: arguments,
    env: on_gpu_env,
    depends: stand_in_library,
    suite: 'cuda',
    timeout: 600,
  )
endforeach

filecheck_tests += files('network.pgir', 'tensor_cores.pgir')
test('processors', python, args: [files('processors_test.py'), pgc], suite: 'codegen', timeout: 120)
filecheck_tests += files('control.pgir', 'failing_loop.pgir', 'wild_indices.pgir')
filecheck_tests += files('ptx.pgir')

if ptxas.found()
  program = executable('ptxas_test', 'ptxas_test.c', dependencies: compiled)
  test('ptxas', program, args: ptxas.full_path(), suite: 'codegen', timeout: 120)
endif
