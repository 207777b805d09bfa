#include "ir/formats/onnx/ops/tables.h"

static const OnnxImporter *const tables[] = {
    /* Structure */
    onnx_constant_importers,
    onnx_control_importers,

    /* Mathematics */
    onnx_activation_importers,
    onnx_arithmetic_importers,
    onnx_bits_importers,
    onnx_features_importers,
    onnx_loss_importers,
    onnx_matrix_importers,
    onnx_optimizer_importers,
    onnx_quantize_importers,
    onnx_random_importers,
    onnx_reduction_importers,
    onnx_signal_importers,
    onnx_trees_importers,

    /* Shapes and indices */
    onnx_attention_importers,
    onnx_creation_importers,
    onnx_index_importers,
    onnx_linear_attention_importers,
    onnx_shape_importers,
    onnx_slice_importers,
    onnx_sorting_importers,

    /* Layers */
    onnx_conv_importers,
    onnx_normalize_importers,
    onnx_pool_importers,
    onnx_recurrent_importers,
    onnx_resize_importers,
    onnx_sampling_importers,
};

const OnnxImporter *onnx_importer_table(int index) {
    return index < COUNT_OF(tables) ? tables[index] : NULL;
}
