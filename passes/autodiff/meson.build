passes_sources += files('autodiff.c', 'forward_backward.c', 'signature.c', 'split.c', 'variables.c')
