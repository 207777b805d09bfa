cmocka = dependency('cmocka')

# Files whose `// RUN:` lines are the test; filecheck/run.sh describes them.
filecheck_tests = []

subdir('runtime')
subdir('ir')
subdir('passes')
subdir('codegen')
subdir('tools')
