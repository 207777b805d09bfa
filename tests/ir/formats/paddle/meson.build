test('paddle-reader', python, args: [files('reader_test.py'), pgc], suite: 'ir')

foreach format : ['legacy', 'pir']
  foreach sizes : ['open', 'fixed']
    test(
      '-'.join('paddle', format, sizes, 'interpreted'),
      python,
      args: [files('recorded_test.py'), pgc, format, sizes, '--interpret'],
      suite: 'ir',
    )
  endforeach
endforeach
