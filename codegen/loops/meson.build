codegen_sources += files('control.c', 'matrix.c', 'memory.c', 'print.c', 'simt.c', 'values.c')
