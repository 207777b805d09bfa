ir_sources += files('arena.c', 'diag.c', 'file.c', 'map.c', 'suggest.c', 'text.c')
