filecheck_tests += files(
  'bisect.pgir',
  'dumps.pgir',
  'print.pgir',
  'remarks.pgir',
  'reproducer.pgir',
  'statistics.pgir',
)
