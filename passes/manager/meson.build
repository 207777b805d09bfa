passes_sources += files('instruments.c', 'parse.c', 'rewrite.c', 'run.c')
