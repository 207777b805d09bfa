/* Ops for ops_test.py: some sound, and some that are faulty on purpose. */
#include <pgc.h>

/* halves(x) = x - shift, x + shift */
static void decompose_halves(Builder *b, const Op *op, Value **results) {
    results[0] = ir_binary_number(b, "sub", op_operand(op, 0), op_float(op, "shift"));
    results[1] = ir_binary_number(b, "add", op_operand(op, 0), op_float(op, "shift"));
}

static void decompose_endlessly(Builder *b, const Op *op, Value **results) {
    results[0] = ir_op(b, op_name(op), VALUES(op_operand(op, 0)), NO_ATTRS);
}

static void decompose_to_nothing(Builder *b, const Op *op, Value **results) {
    (void)b, (void)op, (void)results;
}

static void decompose_to_floor(Builder *b, const Op *op, Value **results) {
    results[0] = ir_unary(b, "floor", op_operand(op, 0));
}

static void pass_back(Builder *b, const Op *op, const Gradients *g) {
    (void)b, (void)op;
    g->dx[0] = g->dy[0];
}

static void pass_back_two(Builder *b, const Op *op, const Gradients *g) {
    (void)op;
    g->dx[0] = ir_slice_axis(b, g->dy[0], 0, dim_of(0), 1, dim_of(2));
}

static void infer_same(Builder *b, const Op *op, Type *results) {
    (void)b;
    results[0] = value_type(op_operand(op, 0));
}

static void infer_ranked(Builder *b, const Op *op, Type *results) {
    infer_same(b, op, results);
    results[1] = (Type){I64, results[0].shape};
}

static void infer_echo(Builder *b, const Op *op, Type *results) {
    (void)b, (void)op;
    results[0] = (Type){F64, DIMS(dim_of(8))};
}

static int only_in_the_plugin(void) { return 0; }

/* clang-format off */

/* ranked(x, bias?) = the elements in rising order, times `scale`, plus bias; and where each was. */
C_KERNEL(ranked,
    static int64_t place_of(const float *x, int64_t count, int64_t i) {
        int64_t place = 0;
        for (int64_t k = 0; k < count; k++) place += x[k] < x[i] || (x[k] == x[i] && k < i);
        return place;
    }

    static const char *ranked(const KernelCall *call) {
        const float *x = call->operands[0].data;
        const float *bias = call->operand_count > 1 ? call->operands[1].data : NULL;
        float *sorted = call->results[0].data, scale = (float)kernel_float(call, "scale");
        int64_t *sources = call->results[1].data, count = call->operands[0].count;
        if (call->operands[0].dtype != F32) return "expected f32";
        for (int64_t i = 0; i < count; i++)
            if (x[i] != x[i]) return "cannot rank \"NaN\"; {100%s}";
        for (int64_t i = 0; i < count; i++) {
            int64_t place = place_of(x, count, i);
            sorted[place] = x[i] * scale + (bias ? bias[place] : 0);
            sources[place] = i;
        }
        return NULL;
    }
);

/* One number from an attribute of each kind. */
C_KERNEL(echo,
    static double last(const KernelCall *call, const char *name) {
        const KernelTensor *attr = kernel_attr(call, name);
        return (double)((const int64_t *)attr->data)[attr->count - 1];
    }

    static const char *echo(const KernelCall *call) {
        double *out = call->results[0].data;
        out[0] = (double)kernel_int(call, "integer");
        out[1] = kernel_float(call, "real");
        out[2] = (double)kernel_int(call, "flag");
        out[3] = (double)strlen(kernel_attr(call, "text")->data);
        out[4] = kernel_int(call, "element") == I32;
        out[5] = last(call, "list");
        out[6] = last(call, "sizes");
        out[7] = (double)call->attr_count;
        return NULL;
    }
);

C_KERNEL(not_alone,
    static const char *not_alone(const KernelCall *call) {
        memset(call->results[0].data, only_in_the_plugin(), (size_t)call->results[0].count * 4);
        return NULL;
    }
);

/* clang-format on */

/* Its slots are not in alphabetical order. */
static void import_gain(Builder *b, ForeignOp *op) {
    Value *signal = foreign_operand(op, "Signal", 0);
    Value *level = foreign_operand(op, "Level", 1);
    Value *scaled = ir_binary_number(b, "mul", signal, (double)foreign_int(op, "times", 1));
    foreign_set_result(op, "Out", 0, ir_sub(b, scaled, level));
}

static void import_nothing(Builder *b, ForeignOp *op) {
    (void)b;
    foreign_operand(op, NULL, 0);
}

static const OpDef defs[] = {
    {"halves", .operands = 1, .extra_results = 1,
     .attrs = ATTR_DEFS({"shift", ATTR_FLOAT, ATTR_DEFAULTED, 1}), .decompose = decompose_halves},
    {"ranked", .operands = 1, .optional_operands = 1, .extra_results = 1,
     .attrs = ATTR_DEFS({"scale", ATTR_FLOAT, ATTR_DEFAULTED, 1}), .infer = infer_ranked,
     .kernel = &ranked_kernel},
    {"echo", .operands = 1,
     .attrs = ATTR_DEFS({"integer", ATTR_INT}, {"real", ATTR_FLOAT}, {"flag", ATTR_BOOL},
                        {"text", ATTR_STRING}, {"element", ATTR_DTYPE}, {"list", ATTR_INTS},
                        {"sizes", ATTR_DIMS}),
     .infer = infer_echo, .kernel = &echo_kernel},
    {"straight_through", .operands = 1, .decompose = decompose_to_floor, .grad = pass_back},
    {"misshapen", .operands = 1, .decompose = decompose_to_floor, .grad = pass_back_two},
    {"not_alone", .operands = 1, .infer = infer_same, .kernel = &not_alone_kernel},
    {"endless", .operands = 1, .decompose = decompose_endlessly},
    {"endless_typed", .operands = 1, .infer = infer_same, .decompose = decompose_endlessly},
    {"unset", .operands = 1, .decompose = decompose_to_nothing},
    {"unset_typed", .operands = 1, .infer = infer_same, .decompose = decompose_to_nothing},
};

PGC_PLUGIN(registry) {
    OpSet *ops = registry_ops(registry);
    for (int i = 0; i < COUNT_OF(defs); i++) {
        op_set_add(ops, &defs[i]);
        op_set_map(ops, SOURCE_PADDLE, defs[i].name, NULL);
    }
    op_set_map(ops, SOURCE_PADDLE, "gain", import_gain);
    op_set_map(ops, SOURCE_ONNX, "gain", import_gain);
    op_set_map(ops, SOURCE_ONNX, "mine:halves", NULL);
    op_set_map(ops, SOURCE_PADDLE, "silent", import_nothing);
}
