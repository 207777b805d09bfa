passes_sources += files(
  'buffer_shared_inplace.c',
  'buffer_sharing.c',
  'dependences.c',
  'occupancy.c',
  'order.c',
  'ties.c',
)
