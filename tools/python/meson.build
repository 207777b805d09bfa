if is_wheel
  interpreter.install_sources(
    'pgc/__init__.py',
    'pgc/__main__.py',
    'pgc/_abi.py',
    'pgc/_compiler.py',
    'pgc/_differentiable.py',
    'pgc/_dlpack.py',
    'pgc/_model.py',
    'pgc/_tensors.py',
    'pgc/paddle.py',
    'pgc/py.typed',
    'pgc/torch.py',
    subdir: 'pgc',
  )
endif
