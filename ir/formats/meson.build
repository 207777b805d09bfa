ir_sources += files('foreign.c', 'identify.c', 'inputs.c', 'load.c', 'random_params.c')

subdir('dot')
subdir('paddle')
subdir('tensors')
subdir('text')
