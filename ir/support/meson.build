ir_sources += files('arena.c', 'diag.c', 'file.c', 'map.c', 'text.c')
