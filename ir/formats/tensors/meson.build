ir_sources += files('npy.c', 'safetensors.c')
