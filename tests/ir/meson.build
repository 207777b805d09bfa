test('target', executable('target_test', 'core/target_test.c', dependencies: [ir, cmocka]), suite: 'ir')
