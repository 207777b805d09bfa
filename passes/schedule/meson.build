passes_sources += files('gpu.c', 'pack_weights.c', 'runtime_context_cache.c', 'schedule.c', 'split_reductions.c', 'tiles.c')
