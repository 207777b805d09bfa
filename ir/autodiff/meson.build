ir_sources += files('backprop.c', 'grad.c')
