foreach name : [
  # Structure
  'constant',
  'control',
  'reader',
  'weights',
  'pytorch',

  # Mathematics
  'arithmetic',
  'encoding',
  'random',

  # Shapes and indices
  'index',
  'shape',

  # Layers
  'normalize',
  'recurrent',
  'sampling',
  'sliding',
]
  test('onnx-' + name, python, args: [files(name + '_test.py'), pgc], suite: 'ir', timeout: 60)
endforeach
