filecheck_tests += files(
  'cache.pgir',
  'deep.test',
  'faults/check.pgir',
  'faults/digits.test',
  'faults/reduce.pgir',
  'inputs.pgir',
  'library.pgir',
  'outputs.pgir',
  'planned.pgir',
  'train/mistakes.pgir',
  'stored_without_data.pgir',
  'usage.pgir',
  'weights.pgir',
)

foreach name : ['files', 'interrupted', 'limits', 'views']
  test(name, python, args: [files(name + '_test.py'), pgc], suite: 'tools', timeout: 120)
endforeach
foreach name : ['formulas', 'gpu', 'paddle_ranks', 'ranks', 'ranks_manual', 'session']
  script = files('train' / name + '_test.py')
  test(
    'train_' + name,
    python,
    args: [script, pgc],
    env: host_env + {'LD_LIBRARY_PATH': stand_in_folder},
    depends: [stand_in_library, adapters],
    suite: 'tools',
    timeout: 240,
  )
endforeach
if has_nccl and mpi.found()
  foreach name, part : {'': 'SameSteps', '_failures': 'Failures'}
    test(
      'train_gpu_ranks' + name,
      python,
      args: [files('train/gpu_ranks_test.py'), pgc, part],
      env: nccl_stand_in_env,
      depends: [nccl_stand_in, adapters],
      suite: 'tools',
      timeout: 240,
    )
  endforeach
endif
subdir('watch')
