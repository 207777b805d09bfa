ir_sources += files('arena.c', 'diag.c', 'diff.c', 'file.c', 'folder.c', 'map.c', 'suggest.c', 'text.c')
