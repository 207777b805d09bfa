ir_sources += files('backprop.c', 'branch_grad.c', 'grad.c', 'loop_grad.c', 'replay.c', 'tape.c')
