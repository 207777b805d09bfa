filecheck_tests += files('api.pgir', 'examples.test', 'mistakes.test', 'passes.pgir', 'shadowing.pgir')
test('plugin ops', python, args: [files('ops_test.py'), pgc, interface[0]], suite: 'plugins', timeout: 300)
