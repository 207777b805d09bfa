passes_sources += files('cascade.c', 'chains.c', 'fusion_group.c', 'grouping.c', 'merging.c', 'origins.c', 'patterns.c', 'region.c')
