passes_sources += files('layout.c')
