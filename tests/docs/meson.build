test('digits', python, args: [files('digits_test.py'), pgc], suite: 'docs', timeout: 120)
test('op-table', python, args: [op_table, '--check'], suite: 'docs')
test('finetune', python, args: [files('finetune_test.py'), pgc], suite: 'docs', timeout: 120)
foreach name : ['manual', 'ocr']
  test(
    name,
    python,
    args: [files(name + '_test.py'), pgc],
    env: host_env,
    depends: [libpgc, man_page, completion, stand_in_library],
    suite: 'docs',
    timeout: 120,
  )
endforeach
