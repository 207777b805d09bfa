passes_sources += files('fuse_updates.c', 'gradients.c', 'updates.c')
