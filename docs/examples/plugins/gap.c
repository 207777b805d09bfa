/* The user-defined Paddle op `gap`: the mean over height and width, [n, c, h, w] to [n, c, 1, 1].
 * It is defined in both ways. Built as it is, models get the decomposition; with -DUSE_KERNEL, they
 * get the C kernel.
 *
 *     cc -shared -fPIC gap.c -o gap.so
 *     pgc run MODEL --load-pass-plugin=./gap.so
 */
#include <pgc.h>

static void infer_gap(Builder *b, const Op *op, Type *results) {
    const Value *x = op_operand(op, 0);
    if (value_rank(x) != 4 || value_dtype(x) != F32) {
        ir_error(b, "expected f32[n,c,h,w], found %s", ir_type_name(b, x));
        return;
    }
    results[0] = (Type){F32, DIMS(value_dim(x, 0), value_dim(x, 1), dim_of(1), dim_of(1))};
}

static void decompose_gap(Builder *b, const Op *op, Value **results) {
    results[0] =
        ir_op(b, "reduce_mean", VALUES(op_operand(op, 0)), ATTRS(attr_ints("axes", INTS(2, 3))));
}

/* clang-format off */
C_KERNEL(mean_of_planes,
    static const char *mean_of_planes(const KernelCall *call) {
        const KernelTensor *x = &call->operands[0], *y = &call->results[0];
        const float *in = x->data;
        float *out = y->data;
        int64_t area = x->shape[2] * x->shape[3];
        for (int64_t plane = 0; plane < y->count; plane++) {
            double sum = 0;
            for (int64_t i = 0; i < area; i++) sum += in[plane * area + i];
            out[plane] = (float)(sum / (double)area);
        }
        return NULL;
    }
);
/* clang-format on */

/* A decomposition has a gradient by itself. A kernel needs a rule, to be trained through. */
static void gap_gradient(Builder *b, const Op *op, const Gradients *g) {
    const Value *x = op_operand(op, 0);
    Value *area = ir_dim(b, F32, dim_mul(value_dim(x, 2), value_dim(x, 3)));
    g->dx[0] = ir_div(b, g->dy[0], area); /* pgc repeats it over each plane */
}

static void import_gap(Builder *b, ForeignOp *op) {
#ifdef USE_KERNEL
    const char *name = "gap_in_c";
#else
    const char *name = "gap";
#endif
    /* What is left unread is an error. These two make no difference to the result. */
    foreign_has_attr(op, "test_attr1");
    foreign_has_attr(op, "test_attr2");
    Value *x = foreign_operand(op, "X", 0);
    foreign_set_result(op, "Out", 0, ir_op(b, name, VALUES(x), NO_ATTRS));
}

PGC_PLUGIN(registry) {
    OpSet *ops = registry_ops(registry);
    op_set_add(ops, &(OpDef){"gap", .operands = 1, .infer = infer_gap, .decompose = decompose_gap});
    op_set_add(ops, &(OpDef){"gap_in_c", .operands = 1, .infer = infer_gap,
                             .kernel = &mean_of_planes_kernel, .grad = gap_gradient});
    op_set_map(ops, SOURCE_PADDLE, "gap", import_gap);
}
