test('paddle-reader', python, args: [files('reader_test.py'), pgc], suite: 'ir')
test('paddle-training', python, args: [files('training_test.py'), pgc], suite: 'ir', timeout: 120)

# Compiling is the slow part, so each format is compiled in only one of the two ways.
foreach run : [
  ['legacy', 'fixed', '--interpret'],
  ['legacy', 'open', '--interpret'],
  ['legacy', 'open'],
  ['pir', 'fixed', '--interpret'],
  ['pir', 'open', '--interpret'],
  ['pir', 'fixed'],
]
  test(
    ' '.join('paddle', run),
    python,
    args: [files('recorded_test.py'), pgc, run],
    suite: 'ir',
    timeout: 300,
  )
endforeach
