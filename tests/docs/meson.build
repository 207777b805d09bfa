test('digits', python, args: [files('digits_test.py'), pgc], suite: 'docs', timeout: 120)
