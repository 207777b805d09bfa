codegen_sources += files('gather_grad.c', 'kernel.c', 'map.c', 'plain_contraction.c', 'rows.c', 'transpose.c', 'window.c')
