# Structure
ir_sources += files('constant.c', 'control.c', 'tables.c')

# Mathematics

# Shapes and indices

# Layers
