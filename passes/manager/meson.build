passes_sources += files('instruments.c', 'options.c', 'parse.c', 'rewrite.c', 'run.c', 'switches.c')
