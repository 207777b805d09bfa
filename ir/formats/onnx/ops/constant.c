#include "ir/formats/onnx/ops/tables.h"

static Value *identity(Node *n) { return arg_value(n, "x"); }

const OnnxImporter onnx_constant_importers[] = {
    {"Identity", 1, identity},
    {0},
};
