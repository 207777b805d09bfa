passes_sources += files('buffer_sharing.c', 'occupancy.c')
