test('oracle', python, args: files('oracle_test.py'), suite: 'tools')

subdir('pgc')
