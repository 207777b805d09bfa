codegen_sources += files('control.c', 'memory.c', 'print.c', 'values.c')
