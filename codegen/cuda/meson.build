codegen_sources += files('cuda.c', 'libdevice.c', 'lower_access.c', 'lower_matrix.c', 'lower_simt.c')
