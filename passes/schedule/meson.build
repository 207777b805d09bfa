passes_sources += files('pack_weights.c', 'schedule.c', 'tiles.c')
