test('digits', python, args: [files('digits_test.py'), pgc], suite: 'docs', timeout: 120)
test('op-table', python, args: [op_table, '--check'], suite: 'docs')
test('finetune', python, args: [files('finetune_test.py'), pgc], suite: 'docs', timeout: 120)
