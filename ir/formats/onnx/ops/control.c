#include "ir/formats/onnx/ops/tables.h"

const OnnxImporter onnx_control_importers[] = {{0}};
