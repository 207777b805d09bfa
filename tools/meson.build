# All of the command but `main`. The C API is made of the same steps.
commands = static_library(
  'commands',
  files(
    'pgc/arrays.c',
    'pgc/bench.c',
    'pgc/bench_report.c',
    'pgc/cache.c',
    'pgc/cache_key.c',
    'pgc/check/blame.c',
    'pgc/check/check.c',
    'pgc/check/compare.c',
    'pgc/check/evaluate.c',
    'pgc/check/probes.c',
    'pgc/check/trial.c',
    'pgc/commands.c',
    'pgc/compile.c',
    'pgc/flags.c',
    'pgc/inputs.c',
    'pgc/inspect.c',
    'pgc/job.c',
    'pgc/model.c',
    'pgc/opt.c',
    'pgc/options.c',
    'pgc/peak.c',
    'pgc/reduce/edit.c',
    'pgc/reduce/reduce.c',
    'pgc/reduce/reductions.c',
    'pgc/reduce/shell.c',
    'pgc/report/history.c',
    'pgc/report/kernels.c',
    'pgc/report/page.c',
    'pgc/report/report.c',
    'pgc/report/workspace.c',
    'pgc/run.c',
    'pgc/steps.c',
    'pgc/train/checkpoint.c',
    'pgc/train/compiled.c',
    'pgc/train/data.c',
    'pgc/train/evaluate.c',
    'pgc/train/interpreted.c',
    'pgc/train/prepare.c',
    'pgc/train/progress.c',
    'pgc/train/ranks.c',
    'pgc/train/train.c',
    'pgc/training.c',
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
  link_with: [commands, api],
  dependencies: [passes, codegen, runtime],
  # Where `pgc train --data-parallel` finds the adapters.
  build_rpath: '$ORIGIN/../runtime/adapters',
  install_rpath: is_wheel ? '$ORIGIN' : '$ORIGIN/..' / get_option('libdir'),
  install: true,
  install_dir: program_folder,
  install_tag: 'runtime',
)

subdir('manual')
subdir('python')

phases = executable('phases', 'bench/phases.c', dependencies: passes, build_by_default: false)
run_target(
  'scaling',
  command: [find_program('../tests/python.sh'), files('bench/scaling.py'), phases],
)

signatures = executable('signatures', 'oracle/signatures.c', dependencies: ir)
op_table = [files('oracle/op_table.py'), signatures]
run_target('op-table', command: [find_program('../tests/python.sh'), op_table])
