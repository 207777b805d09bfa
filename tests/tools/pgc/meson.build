filecheck_tests += files(
  'cache.pgir',
  'inputs.pgir',
  'library.pgir',
  'outputs.pgir',
  'planned.pgir',
  'usage.pgir',
  'weights.pgir',
)
