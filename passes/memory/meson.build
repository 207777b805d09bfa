passes_sources += files(
  'buffer_shared_inplace.c',
  'buffer_sharing.c',
  'dependences.c',
  'eviction.c',
  'inplace_addto_op.c',
  'holding.c',
  'occupancy.c',
  'order.c',
  'placement.c',
  'recompute.c',
  'ties.c',
)
