passes_sources += files(
  'loss.c',
  'optimizers.c',
  'skip_nonfinite.c',
  'step.c',
  'train_mode.c',
  'trainable.c',
)
