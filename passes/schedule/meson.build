passes_sources += files('pack_weights.c', 'schedule.c', 'split_reductions.c', 'tiles.c')
