pgc = executable(
  'pgc',
  files(
    'pgc/bench.c',
    'pgc/bench_report.c',
    'pgc/cache.c',
    'pgc/cache_key.c',
    'pgc/compile.c',
    'pgc/inputs.c',
    'pgc/inspect.c',
    'pgc/main.c',
    'pgc/model.c',
    'pgc/opt.c',
    'pgc/options.c',
    'pgc/peak.c',
    'pgc/run.c',
    'pgc/steps.c',
  ),
  c_args: '-DPGC_VERSION="@0@"'.format(meson.project_version()),
  # The compile cache tells builds of pgc apart by this id.
  link_args: '-Wl,--build-id',
  dependencies: [passes, codegen, runtime],
  install: true,
)
