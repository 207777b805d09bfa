passes_sources += files('load.c', 'registry.c')
