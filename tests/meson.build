# A limit is there to end a test that hangs, not one on a busy machine.
add_test_setup('default', timeout_multiplier: 3, is_default: true)

cmocka = dependency('cmocka')
python = find_program('python.sh')
ptxas = find_program('ptxas', dirs: '/usr/local/cuda/bin', required: false)

# A program that links libpgc needs its sanitizers, and Python has to load them first.
host_cc = cc.cmd_array()
sanitizer_env = {}
if get_option('b_sanitize') != 'none'
  host_cc += '-fsanitize=' + get_option('b_sanitize')
endif
if get_option('b_sanitize').contains('address')
  name = cc.get_id() == 'gcc' ? 'libasan.so' : 'libclang_rt.asan-@0@.so'.format(host_machine.cpu())
  found = run_command(cc.cmd_array(), '-print-file-name=' + name, check: true)
  sanitizer_env = {'LD_PRELOAD': found.stdout().strip(), 'ASAN_OPTIONS': 'detect_leaks=0'}
endif
host_env = {
  'HOST_CC': ' '.join(host_cc),
  'MESON': find_program('meson').full_path(),
  'BUILD_ROOT': meson.project_build_root(),
}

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
    env: host_env,
    depends: [libpgc, man_page, completion, stand_in_library],
    suite: 'filecheck',
    timeout: 120,
  )
endforeach
