test('oracle', python, args: files('oracle_test.py'), suite: 'tools')
test(
  'gpu_kit',
  python,
  args: [files('gpu_kit_test.py'), pgc],
  env: sanitizer_env + {'LD_LIBRARY_PATH': stand_in_folder},
  depends: stand_in_library,
  suite: 'tools',
  timeout: 240,
)

filecheck_tests += files('install.test')
package_libraries = ':'.join(meson.project_build_root() / 'tools/library', stand_in_folder)
test(
  'python',
  python,
  args: [files('python/package_test.py'), pgc],
  env: sanitizer_env + {'LD_LIBRARY_PATH': package_libraries},
  depends: [libpgc, stand_in_library],
  suite: 'tools',
  timeout: 120,
)

subdir('pgc')
