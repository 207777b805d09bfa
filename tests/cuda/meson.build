subdir('stand_in')
subdir('stand_in_tests')
if has_nccl
  subdir('nccl_stand_in')
endif

contractions_env = environment({'PTXAS': ptxas.found() ? ptxas.full_path() : ''})
contractions_env.prepend('LD_LIBRARY_PATH', stand_in_folder)
test(
  'contractions',
  python,
  args: [files('contractions_test.py'), pgc],
  env: contractions_env,
  depends: stand_in_library,
  suite: 'cuda',
  timeout: 300,
)
