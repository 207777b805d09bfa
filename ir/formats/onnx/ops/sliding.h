/* The attributes that ONNX's convolutions and pools share. */
#ifndef PGC_IR_FORMATS_ONNX_OPS_SLIDING_H
#define PGC_IR_FORMATS_ONNX_OPS_SLIDING_H

#include "ir/formats/onnx/node.h"

typedef enum AutoPad { PAD_AS_GIVEN, PAD_SAME_UPPER, PAD_SAME_LOWER, PAD_VALID } AutoPad;

AutoPad arg_auto_pad(Node *n);
/* Reads `strides`, `dilations` and `pads`, for a window of `size` over `axes` spatial axes. */
bool read_window(Node *n, int axes, Ints size, Window *window);
/* The same for a window over x, which `auto_pad` may pad instead. */
bool read_padded_window(Node *n, const Value *x, Ints size, Window *window);
/* Pads spatial axis i by `total`. The odd cell goes to the end only for PAD_SAME_UPPER. */
void split_padding(Window *window, int i, Dim total, AutoPad mode);

#endif
