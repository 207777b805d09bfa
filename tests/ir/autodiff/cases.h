/* What rules_test.c differentiates.
 *
 * The sizes N, M and K are 2, 3 and 5, fixed in one run and open in another. Floats lie in (-2, 2),
 * but those of %p and %q in (0.1, 0.9), and a third of %z is zeros. Integers are 0, 1 or 2. */
#ifndef PGC_TESTS_IR_AUTODIFF_CASES_H
#define PGC_TESTS_IR_AUTODIFF_CASES_H

typedef enum Kind {
    SLOPED,
    FLAT,          /* every gradient is zero */
    F32_AND_LINEAR /* it takes a long step, and has f32's tolerance */
} Kind;

typedef struct Case {
    const char *inputs;
    const char *ops; /* a line without "=" in front defines %y, which is returned by default */
    Kind kind;
} Case;

#define X "%x: f64[N,K]"
#define XW X ", %w: f64[K]"
#define CUBE "%x: f64[N,M,K]"
#define IMAGE "%x: f64[N,2,K,4]"
#define ROWS "%x: f64[4,N], %i: i64[K], %z: f64[K,N]"
#define CHANNELS CUBE ", %scale: f64[M], %bias: f64[M]"
#define KEY "%key = constant {value = i64[2] [7, 3]}\n"

static const Case cases[] = {
    /* Elementwise primitives. */
    {X, "neg %x"},
    {X, "abs %x"},
    {X, "exp %x"},
    {"%p: f64[N,K]", "log %p"},
    {"%p: f64[N,K]", "sqrt %p"},
    {X, "tanh %x"},
    {X, "erf %x"},
    {X, "sin %x"},
    {X, "cos %x"},
    {X, "floor %x", FLAT},
    {X, "ceil %x", FLAT},
    {X, "round %x", FLAT},
    {XW, "add %x, %w"},
    {"%x: f64[N,1,K], %w: f64[M,1]", "sub %x, %w"},
    {"%x: f64[], %w: f64[N,K]", "mul %x, %w"},
    {X, "mul %x, %x"},
    {X ", %p: f64[N,1]", "div %x, %p"},
    {X ", %p: f64[K]", "rem %x, %p"},
    {"%p: f64[N,K], %w: f64[K]", "pow %p, %w"},
    {"%z: f64[N,K]", "pow %z, 3"},
    {XW, "min %x, %w"},
    {XW, "max %x, %w"},
    {XW, "%c = lt %x, 0.3\nselect %c, %x, %w"},
    {X, "%s = cast %x {to = f32}\ncast %s {to = f64}", F32_AND_LINEAR},

    /* Views and selections. */
    {CUBE, "reshape %x {shape = [K, N*M]}"},
    {CUBE, "transpose %x {perm = [1, 2, 0]}"},
    {"%x: f64[N,1,K]", "broadcast %x {shape = [2, N, 3, K]}"},
    {CUBE, "slice %x {starts = [1, 0, 2], shape = [N - 1, M, K - 3]}"},
    {CUBE, "slice %x {starts = [0, 0, 1], steps = [1, 2, 3], shape = [N, (M + 1)/2, (K + 1)/3]}"},
    {CUBE, "slice %x {starts = [N - 1, 0, K - 2], steps = [-1, 1, -2], shape = [N, M, K/2]}"},
    {X, "slice %x {starts = [0, 9], steps = [1, -2], shape = [N, K/9]}", FLAT},
    {X ", %i: i64[]", "%j = add %i, 1\nbind_size %j {binds = [at]}\n"
                      "slice %x {starts = [0, at], shape = [N, 2]}"},
    {"%x: f64[2,N,M,4]", "unpack %x {axis = 1, size = [7]}"},
    {"%x: f64[3,K,2]", "unpack %x {axis = 0, size = [6]}"},
    {X ", %w: f64[]", "pad %x, %w {low = [1, 0], high = [N, 2]}"},
    {X ", %w: f64[N,M]", "concat %x, %w, %x {axis = 1}"},
    {CUBE ", %i: i32[2,2]", "gather %x, %i {axis = 1}"},
    {X, "%i = constant {value = i64[4] [-3, 1, 9, 1]}\ngather %x, %i {axis = 1}"},
    {"%x: f64[M,19], %i: u8[]", "gather %x, %i {axis = 0}"},

    /* Reductions and contractions. */
    {CUBE, "reduce_sum %x {axes = [2, 0]}"},
    {CUBE, "reduce_prod %x {axes = [2, 0]}"},
    {"%z: f64[K,M]", "reduce_prod %z {axes = [1]}"},
    {CUBE, "reduce_max %x {axes = [1]}"},
    {CUBE, "reduce_min %x {axes = [0, 2]}"},
    {X ", %w: f64[K,M]", "matmul %x, %w"},
    {CUBE ", %w: f64[K,4]", "matmul %x, %w"},
    {X ", %w: f64[1,1,K,M]", "matmul %x, %w"},
    {X ", %w: f64[M,K,2]", "matmul %x, %w"},
    {"%x: f64[N,1,2,K], %w: f64[M,K,2]", "matmul %x, %w"},
    {IMAGE, "window_sum %x {size = [3, 2], strides = [2, 1], pad_low = [1, 0], pad_high = [1, 1]}"},
    {IMAGE, "window_max %x {size = [3, 2], strides = [2, 1], pad_low = [1, 0], pad_high = [1, 1]}"},
    {IMAGE ", %w: f64[3,2,3,2]", "conv %x, %w {strides = [2, 1], pad_low = [1, 0]}"},
    {IMAGE ", %w: f64[2,1,2,2]", "conv %x, %w {groups = 2, dilations = [2, 1]}"},

    /* C kernels. */
    {CUBE, "scan %x {combine = \"add\", axis = 1}"},
    {X, "scan %x {combine = \"add\", axis = 1, exclusive = true, reverse = true}"},
    {"%z: f64[N,K,2]", "scan %z {combine = \"mul\", axis = 1}"},
    {"%z: f64[M,K]", "scan %z {combine = \"mul\", axis = 1, reverse = true}"},
    {"%z: f64[K,M]", "scan %z {combine = \"mul\", axis = 0, exclusive = true}"},
    {ROWS, "scatter %x, %i, %z {combine = \"assign\"}"},
    {ROWS, "scatter %x, %i, %z {combine = \"add\"}"},
    {"%x: f64[3,4], %i: i64[K], %z: f64[K,4]", "scatter %x, %i, %z {combine = \"mul\"}"},
    {"%x: f64[4,N], %i: i64[K], %w: f64[K,N]", "scatter %x, %i, %w {combine = \"min\"}"},
    {"%x: f64[4,N], %i: i64[K], %w: f64[K,N]", "scatter %x, %i, %w {combine = \"max\"}"},
    {CUBE, "%y, %at = top_k %x {k = [K - 2], descending = true}\nreturn %y, %at"},
    {"%x: f64[2,M,K,2]",
     "%boxes = constant {value = f32[3,4] [0.3, 0.2, 3, 2, -1.5, 1, 4, 3, 2, 0, 2.5, 1.5]}\n"
     "%counts = constant {value = i64[2] [1, 2]}\n%s = cast %x {to = f32}\n"
     "roi_align %s, %boxes, %counts {size = [2, 3], samples = 0}",
     F32_AND_LINEAR},

    /* Activations. */
    {X, "relu %x"},
    {X, "relu %x {drop_nan = true}"},
    {X, "leaky_relu %x {slope = 0.1}"},
    {X, "leaky_relu %x {slope = -0.5}"},
    {XW, "prelu %x, %w"},
    {X, "elu %x {alpha = 1.5}"},
    {X, "sigmoid %x"},
    {X, "silu %x"},
    {X, "swish %x {beta = 1.7}"},
    {X, "hard_sigmoid %x {slope = 0.4, offset = 0.45}"},
    {X, "hard_swish %x {offset = 1, threshold = 1.8, scale = 3}"},
    {X, "softsign %x"},
    {X, "expm1 %x"},
    {X, "sinh %x"},
    {X, "cosh %x"},
    {X, "asinh %x"},
    {"%p: f64[N,K]", "log1p %p"},
    {"%p: f64[N,K]", "asin %p"},
    {"%p: f64[N,K]", "acos %p"},
    {"%p: f64[N,K]", "atanh %p"},
    {"%p: f64[N,K]", "%above = add %p, 1\nacosh %above"},
    {X ", %p: f64[K]", "atan2 %x, %p"},
    {X, "softplus %x {beta = 2, threshold = 2}"},
    {X, "mish %x"},
    {X, "gelu %x"},
    {X, "gelu %x {approximate = true}"},
    {X, "square %x"},
    {"%p: f64[N,K]", "reciprocal %p"},
    {"%p: f64[N,K]", "rsqrt %p"},
    {X, "sign %x", FLAT},
    {CUBE ", %low: f64[M,1], %p: f64[K]", "clip %x, %low, %p"},
    {X ", %p: f64[K]", "mod %x, %p"},
    {X ", %p: f64[K]", "floor_div %x, %p", FLAT},
    {X, "round_away %x", FLAT},
    {X ", %p: f64[]", "quantize %x, %p {top = 7}", FLAT},
    {X ", %p: f64[]", "dequantize %x, %p {top = 7}"},

    /* Layers. */
    {CUBE, "reduce_mean %x {axes = [0, 2]}"},
    {CUBE, "softmax %x {axis = 1}"},
    {CUBE, "log_softmax %x {axis = 2}"},
    {CUBE, "log_softmax %x {axis = 2, precise = true}"},
    {CHANNELS ", %mean: f64[M], %p: f64[M]",
     "batch_norm %x, %scale, %bias, %mean, %p {epsilon = 0.01, axis = 1}"},
    {CHANNELS ", %mean: f64[M], %p: f64[M]",
     "batch_norm %x, %scale, %bias, %mean, %p {epsilon = 0.01, axis = 1, training = true}"},
    {CHANNELS, "%y, %m, %v = batch_norm_train %x, %scale, %bias {epsilon = 0.01, axis = 1}"},
    {CHANNELS, "%y, %m, %v = batch_norm_train %x, %scale, %bias {epsilon = 0.01, axis = 1}\n"
               "return %m, %v, %y"},
    {CHANNELS, "%y, %m, %v = batch_norm_train %x, %scale, %bias {epsilon = 0.01, axis = 1}\n"
               "return %v"},
    {CHANNELS, "%y, %m, %v = batch_norm_train %x, %scale, %bias {epsilon = 0.01, axis = 1, "
               "synchronized = true}\nreturn %m, %v, %y"},
    {CUBE ", %p: f64[M]", "unbiased_variance %x, %p {axis = 1}"},
    {X, "layer_norm %x {epsilon = 0.01, axis = 1}"},
    {XW, "layer_norm %x, %w {epsilon = 0.01, axis = 0}"},
    {CUBE ", %w: f64[M,K], %bias: f64[M,1]", "layer_norm %x, %w, %bias {epsilon = 0.01, axis = 1}"},
    {CUBE, KEY "dropout %x, %key {rate = 0.3, stream = 2}"},
    {CUBE, KEY "dropout %x, %key {rate = 0.3, upscale = false}"},
    {X, "dropout %x {rate = 0.3, upscale = false}"},
    {"%x: f64[4,K], %i: i64[N,M]", "embedding %x, %i {padding_index = 1}"},
    {IMAGE, "avg_pool %x {size = [2, 3], pad_low = [1, 1], pad_high = [0, 1]}"},
    {IMAGE, "adaptive_avg_pool %x {sizes = [3, 2]}"},
    {IMAGE, "adaptive_max_pool %x {sizes = [3, 3]}"},
    {IMAGE ", %w: f64[2,2,3,2], %bias: f64[2]", "conv_transpose %x, %w, %bias {strides = [2, 1]}"},
    {X, "resize_nearest %x {axis = 1, size = [2*K], coordinates = \"asymmetric\"}"},
    {X, "resize_linear %x {axis = 1, size = [7], coordinates = \"half_pixel\"}"},
    {X, "resize_linear %x {axis = 1, size = [2], coordinates = \"half_pixel\", antialias = true}"},
    {X, "resize_cubic %x {axis = 1, size = [4], coordinates = \"corners\"}"},
    {"%x: f64[N,M,2,2], %p: f64[N,K], %w: f64[N,K]", "sample_linear %x, %p, %w"},
    {CUBE ", %w: f64[N,4]", "sample_nearest %x, %w"},

    /* Collectives, in a group of one; tests/codegen/ranks_test.c has larger ones. */
    {X, "all_reduce %x"},
    {X, "broadcast_from %x"},
    {X, "gradient_of %x {name = \"x\"}"},

    /* Losses. */
    {CUBE ", %i: i64[N,1,K]", "softmax_cross_entropy %x, %i {axis = 1, ignore_index = 1}"},
    {X ", %p: f64[N,K]", "softmax_cross_entropy %x, %p {axis = 1}"},
    {X ", %p: f64[N,K]", "softmax_cross_entropy %x, %p {axis = 1, precise = true}"},
    {"%p: f64[N,K], %q: f64[N,K]", "bce %p, %q"},
    {"%z: f64[N,K], %q: f64[N,K]", "bce_with_logits %z, %q"},
};

/* The ops that no case has, nor the gradient of one. */
static const struct {
    const char *ops, *reason;
} exempt[] = {
    {"param check not and or xor eq ne le find_true nms arg_min random_uniform random_normal",
     "no float goes in, or none comes out"},
    {"nms_by_class", "only indices come out"},
    {"bit_cast", "bits have no slope"},
    {"stop_gradient", "it differs on purpose; see grad_test.c"},
    {"multiclass_nms matrix_nms", "refused; Paddle has no gradient for them either"},
    {"fused store expect", "not part of a model's arithmetic"},
    {"sgd momentum adam", "updates come after the gradients"},
    {"direct_conv direct_input_grad direct_filter_grad", "they are chosen after the gradients"},
    {"if while run_program", "see tests/passes/autodiff"},
};

#endif
