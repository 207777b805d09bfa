cmocka = dependency('cmocka')
python = find_program('python.sh')

# Files whose `// RUN:` lines are the test; filecheck/run.sh describes them.
filecheck_tests = []

subdir('runtime')
subdir('ir')
subdir('passes')
subdir('codegen')
subdir('tools')
