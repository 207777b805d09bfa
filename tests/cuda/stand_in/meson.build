stand_in_sources = files(
  '../../../ir/support/arena.c',
  '../../../ir/support/map.c',
  'driver/calls.c',
  'driver/contexts.c',
  'driver/graphs.c',
  'driver/memory.c',
  'driver/modules.c',
  'driver/objects.c',
  'driver/streams.c',
  'driver/work.c',
  'machine/bits.c',
  'machine/collectives.c',
  'machine/conversions.c',
  'machine/floats.c',
  'machine/heap.c',
  'machine/integers.c',
  'machine/launch.c',
  'machine/locate.c',
  'machine/matrices.c',
  'machine/memory.c',
  'machine/shadow.c',
  'machine/warp.c',
  'ptx/body.c',
  'ptx/decode.c',
  'ptx/decode_arithmetic.c',
  'ptx/decode_collectives.c',
  'ptx/decode_conversions.c',
  'ptx/decode_memory.c',
  'ptx/module.c',
  'ptx/operands.c',
  'ptx/operations.c',
  'ptx/symbols.c',
  'ptx/tokens.c',
)

# Whole models run through it, on the machine that builds it, so it is always built for speed.
stand_in_library = shared_library(
  'cuda',
  stand_in_sources,
  soversion: '1',
  c_args: cc.get_supported_arguments(
    '-fno-math-errno',
    '-fno-strict-aliasing',
    '-fno-trapping-math',
    meson.is_cross_build() ? [] : '-march=native',
  ),
  override_options: ['optimization=3'],
  gnu_symbol_visibility: 'hidden',
  include_directories: root,
  dependencies: [libm, threads, xxhash],
)

# A test runs on the stand-in with `env: stand_in_env, depends: stand_in_library`.
stand_in_folder = meson.current_build_dir()
stand_in_env = environment()
stand_in_env.prepend('LD_LIBRARY_PATH', stand_in_folder)
