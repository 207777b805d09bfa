passes_sources += files('autodiff.c', 'signature.c', 'variables.c')
