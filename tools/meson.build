# All of the command but `main`. The C API is made of the same steps.
commands = static_library(
  'commands',
  files(
    'pgc/bench.c',
    'pgc/bench_report.c',
    'pgc/cache.c',
    'pgc/cache_key.c',
    'pgc/compile.c',
    'pgc/inputs.c',
    'pgc/inspect.c',
    'pgc/job.c',
    'pgc/model.c',
    'pgc/opt.c',
    'pgc/options.c',
    'pgc/peak.c',
    'pgc/report/history.c',
    'pgc/report/kernels.c',
    'pgc/report/page.c',
    'pgc/report/report.c',
    'pgc/report/workspace.c',
    'pgc/run.c',
    'pgc/steps.c',
    'pgc/views.c',
    'pgc/watch/dumps.c',
    'pgc/watch/print_ir.c',
    'pgc/watch/remarks.c',
    'pgc/watch/reproducer.c',
    'pgc/watch/statistics.c',
    'pgc/watch/watch.c',
  ),
  dependencies: [passes, codegen, runtime],
)

subdir('library')

pgc = executable(
  'pgc',
  'pgc/main.c',
  c_args: '-DPGC_VERSION="@0@"'.format(meson.project_version()),
  # The compile cache tells builds of pgc apart by this id.
  link_args: ['-Wl,--build-id'] + export_arguments,
  link_depends: exports,
  export_dynamic: true,
  link_with: [commands, api],
  dependencies: [passes, codegen, runtime],
  install: true,
)
