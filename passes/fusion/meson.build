passes_sources += files('fusion_group.c', 'grouping.c', 'merging.c', 'origins.c')
