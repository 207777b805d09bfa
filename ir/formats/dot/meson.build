ir_sources += files('dot.c')
