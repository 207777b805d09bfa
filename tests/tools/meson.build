test('oracle', python, args: files('oracle_test.py'), suite: 'tools')
test(
  'gpu_kit',
  python,
  args: [files('gpu_kit_test.py'), pgc],
  env: stand_in_env,
  depends: stand_in_library,
  suite: 'tools',
  timeout: 240,
)

subdir('pgc')
