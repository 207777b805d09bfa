foreach name : ['tensors', 'text']
  program = executable(name + '_test', name + '_test.c', 'scratch.c', dependencies: [ir, cmocka])
  test(name, program, suite: 'ir', workdir: meson.current_build_dir())
endforeach

subdir('onnx')
subdir('paddle')
