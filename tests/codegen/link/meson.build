test(
  'link',
  executable('link_test', 'link_test.c', dependencies: [codegen, cmocka]),
  suite: 'codegen',
)
