# Each reader of programs has a target of its own, made of the same source.
targets = {
  'flags': ['flags.c', []],
  'tensors': ['tensors.c', '-DDIGITS="@0@"'.format(meson.project_source_root() / 'docs/examples/digits')],
  'pgir': ['programs.c', '-DREADER=read_pgir'],
  'paddle': ['programs.c', '-DREADER=read_paddle'],
  'pir': ['programs.c', '-DREADER=read_paddle'],
  'onnx': ['programs.c', '-DREADER=read_onnx'],
}
fuzzers = []
foreach name, target : targets
  fuzzers += executable(
    name,
    target[0],
    'pipeline.c',
    c_args: target[1],
    link_args: '-fsanitize=fuzzer',
    link_with: commands,
    dependencies: [passes, codegen, runtime],
  )
endforeach
alias_target('fuzzers', fuzzers)
