#include <string.h>

#include "ir/formats/onnx/onnx.h"
#include "ir/formats/onnx/ops/tables.h"

const OnnxImporter onnx_control_importers[] = {{0}};

bool onnx_reserves(const char *type) {
    return !strcmp(type, "If") || !strcmp(type, "Loop") || !strcmp(type, "Scan");
}
