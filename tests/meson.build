# A limit is there to end a test that hangs, not one on a busy machine.
add_test_setup('default', timeout_multiplier: 3, is_default: true)

cmocka = dependency('cmocka')
python = find_program('python.sh')
ptxas = find_program('ptxas', dirs: '/usr/local/cuda/bin', required: false)

# Files whose `// RUN:` lines are the test; filecheck/run.sh describes them.
filecheck_tests = []

subdir('cuda')
subdir('runtime')
subdir('ir')
subdir('passes')
subdir('codegen')
subdir('passes/autodiff') # these compile what they make
subdir('cuda/runtime')
subdir('tools')
subdir('plugins')
subdir('docs')

filecheck_names = ['FileCheck']
foreach version : ['22', '21', '20', '19']
  filecheck_names += ['FileCheck-' + version, '/usr/lib/llvm-@0@/bin/FileCheck'.format(version)]
endforeach
# Building pgc does not need it; without it these tests fail, rather than pass unrun.
filecheck = find_program(filecheck_names, required: false)
filecheck_runner = find_program('filecheck/run.sh')
fs = import('fs')
foreach file : filecheck_tests
  test(
    fs.name(fs.parent(file)) / fs.stem(file),
    filecheck_runner,
    args: [
      pgc,
      filecheck.found() ? filecheck.full_path() : 'FileCheck',
      meson.current_build_dir() / 'filecheck',
      file,
    ],
    env: {'MESON': find_program('meson').full_path(), 'BUILD_ROOT': meson.project_build_root()},
    depends: [libpgc, stand_in_library],
    suite: 'filecheck',
    timeout: 120,
  )
endforeach
