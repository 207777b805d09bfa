nccl_stand_in = shared_library(
  'nccl',
  'nccl.c',
  soversion: '2',
  include_directories: root,
  dependencies: nccl_headers,
  link_with: stand_in_library,
)

# A test runs on it with `env: nccl_stand_in_env, depends: nccl_stand_in`.
nccl_stand_in_env = environment()
nccl_stand_in_env.prepend('LD_LIBRARY_PATH', meson.current_build_dir(), stand_in_folder)

program = executable(
  'misuse_test',
  'misuse_test.c',
  link_with: [nccl_stand_in, stand_in_library],
  dependencies: [ir, cmocka, nccl_headers, threads],
)
test('nccl_stand_in', program, env: nccl_stand_in_env, suite: 'cuda')
