test('target', executable('target_test', 'core/target_test.c', dependencies: [ir, cmocka]), suite: 'ir')

harness = declare_dependency(
  link_with: static_library('harness', 'harness.c', 'autodiff/differences.c', dependencies: [passes, cmocka]),
  dependencies: [passes, cmocka],
)

foreach source : [
  'autodiff/grad',
  'autodiff/rules',
  'core/builder',
  'core/dim',
  'core/op_set',
  'interpreter/interpreter',
  'interpreter/primitives',
  'ops/composites',
  'ops/conv_transpose',
  'ops/training',
  'support/diff',
]
  program = executable(source.underscorify(), source + '_test.c', dependencies: harness)
  test(source, program, suite: 'ir')
endforeach
subdir('formats')
filecheck_tests += files('autodiff/compiled.pgir', 'ops/indices.pgir')
