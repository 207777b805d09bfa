ir_dependencies += dependency('libzip')
ir_sources += files('convert.c', 'npy.c', 'npz.c', 'safetensors.c')
