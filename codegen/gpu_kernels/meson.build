codegen_sources += files('kernel.c', 'map.c', 'plain_contraction.c', 'rows.c', 'transpose.c', 'window.c')
