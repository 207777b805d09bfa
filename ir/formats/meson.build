subdir('tensors')
