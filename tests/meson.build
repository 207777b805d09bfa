cmocka = dependency('cmocka')

subdir('runtime')
subdir('ir')
subdir('passes')
subdir('codegen')
subdir('tools')
