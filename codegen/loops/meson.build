codegen_sources += files('control.c', 'memory.c', 'print.c', 'simt.c', 'values.c')
