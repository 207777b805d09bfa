codegen_sources += files('cpu.c')
