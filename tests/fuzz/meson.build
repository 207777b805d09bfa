# Each reader of programs has a target of its own, made of the same source.
targets = {
  'flags': ['flags.c', []],
  'tensors': ['tensors.c', '-DDIGITS="@0@"'.format(meson.project_source_root() / 'docs/examples/digits')],
  'pgir': ['programs.c', ['-DREADER=read_pgir', '-DMUTATOR=mutate_text']],
  'paddle': ['programs.c', ['-DREADER=read_paddle', '-DMUTATOR=mutate_protobuf']],
  'pir': ['programs.c', ['-DREADER=read_paddle', '-DMUTATOR=mutate_text']],
  'onnx': ['programs.c', ['-DREADER=read_onnx', '-DMUTATOR=mutate_protobuf']],
}
fuzzers = []
foreach name, target : targets
  fuzzers += executable(
    name,
    target[0],
    'mutate.c',
    'pipeline.c',
    c_args: target[1],
    link_args: '-fsanitize=fuzzer',
    link_with: commands,
    dependencies: [passes, codegen, runtime],
  )
endforeach
alias_target('fuzzers', fuzzers)
