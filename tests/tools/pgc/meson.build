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
  'usage.pgir',
  'weights.pgir',
)

test('views', python, args: [files('views_test.py'), pgc], suite: 'tools', timeout: 120)
subdir('watch')
