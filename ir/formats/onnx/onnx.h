/* Reading ONNX models. docs/onnx.md says what is supported. */
#ifndef PGC_IR_FORMATS_ONNX_ONNX_H
#define PGC_IR_FORMATS_ONNX_ONNX_H

#include "ir/formats/load.h"
#include "ir/support/file.h"

bool looks_like_onnx(Bytes file);
/* As `load_program`. External data is looked for in the folder of `path`. */
Program *read_onnx(Arena *arena, const char *path, Bytes file, const LoadOptions *options,
                   Diag *diag);

/* Whether the op type is control flow, which no plugin can map. */
bool onnx_reserves(const char *type);

#endif
