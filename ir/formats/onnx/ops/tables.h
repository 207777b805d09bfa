/* The tables of importers. Each ends in a row of zeros, and is listed in tables.c. */
#ifndef PGC_IR_FORMATS_ONNX_OPS_TABLES_H
#define PGC_IR_FORMATS_ONNX_OPS_TABLES_H

#include "ir/formats/onnx/node.h"

/* Structure */
extern const OnnxImporter onnx_constant_importers[], onnx_control_importers[];

/* Mathematics */
extern const OnnxImporter onnx_activation_importers[], onnx_arithmetic_importers[],
    onnx_bits_importers[], onnx_features_importers[], onnx_loss_importers[],
    onnx_matrix_importers[], onnx_optimizer_importers[], onnx_quantize_importers[],
    onnx_random_importers[], onnx_reduction_importers[], onnx_signal_importers[],
    onnx_trees_importers[];

/* Shapes and indices */
extern const OnnxImporter onnx_attention_importers[], onnx_creation_importers[],
    onnx_index_importers[], onnx_linear_attention_importers[], onnx_shape_importers[],
    onnx_slice_importers[], onnx_sorting_importers[];

/* Layers */
extern const OnnxImporter onnx_conv_importers[], onnx_normalize_importers[], onnx_pool_importers[],
    onnx_recurrent_importers[], onnx_resize_importers[], onnx_sampling_importers[];

/* The tables one by one, then NULL. */
const OnnxImporter *onnx_importer_table(int index);

#endif
