subdir('tensors')
subdir('text')
