test(
  'link',
  executable('link_test', 'link_test.c', dependencies: [codegen, cmocka]),
  suite: 'codegen',
)

filecheck_tests += files(
  'example.test',
  'external_weights.test',
  'odd_names.pgir',
  'open_sizes.pgir',
  'state.pgir',
  'two_models.test',
)
