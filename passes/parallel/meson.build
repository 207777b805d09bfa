passes_sources += files('data_parallel.c', 'locality.c', 'sync_batch_norm.c')
