passes_sources += files('chains.c', 'fusion_group.c', 'grouping.c', 'merging.c', 'origins.c', 'patterns.c', 'region.c')
