filecheck_tests += files('api.pgir', 'examples.test', 'mistakes.test', 'passes.pgir')
