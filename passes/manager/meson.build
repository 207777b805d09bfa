passes_sources += files('parse.c', 'rewrite.c', 'run.c')
