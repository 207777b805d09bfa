ir_sources += files('foreign.c', 'identify.c', 'inputs.c', 'load.c', 'node.c', 'random_params.c')

subdir('dot')
subdir('onnx')
subdir('paddle')
subdir('tensors')
subdir('text')
