ir_sources = []
ir_dependencies = [libm, xxhash, jansson]

subdir('support')
subdir('core')
subdir('ops')
subdir('autodiff')
subdir('interpreter')
subdir('formats')

ir = declare_dependency(
  link_with: static_library(
    'ir',
    ir_sources,
    include_directories: root,
    dependencies: ir_dependencies,
  ),
  include_directories: root,
  dependencies: ir_dependencies,
)
