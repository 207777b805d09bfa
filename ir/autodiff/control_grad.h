/* The gradient rules of the ops that hold blocks. Each builds an op of the same kind. */
#ifndef PGC_IR_AUTODIFF_CONTROL_GRAD_H
#define PGC_IR_AUTODIFF_CONTROL_GRAD_H

#include "ir/core/opdef.h"

void if_grad(Builder *b, const Op *op, const Gradients *g);
void while_grad(Builder *b, const Op *op, const Gradients *g);
void run_program_grad(Builder *b, const Op *op, const Gradients *g);

#endif
