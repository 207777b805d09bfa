#include "ir/ops/direct.h"

#include "ir/ops/families.h"
#include "ir/ops/unfold.h"

bool op_is_direct(const Op *op) {
    for (int role = 0; op && role < DIRECT_ROLES; role++)
        if (op_def(op) == &direct_ops[role]) return true;
    return false;
}

DirectRole direct_operand(const DirectConv *conv, int index) {
    static const DirectRole operands[][2] = {[DIRECT_X] = {DIRECT_Y, DIRECT_FILTER},
                                             [DIRECT_FILTER] = {DIRECT_X, DIRECT_Y},
                                             [DIRECT_Y] = {DIRECT_X, DIRECT_FILTER}};
    return operands[conv->gives][index];
}

static Dims given_shape(const Op *op, const DirectConv *conv, DirectRole role) {
    if (role == conv->gives) return op_dims(op, "shape");
    return value_shape(op_operand(op, direct_operand(conv, 1) == role));
}

/* Safe on an op that has not been checked, if its first operand has passed `expect_window`. */
DirectConv op_direct(const Op *op) {
    DirectConv conv = {(DirectRole)(op_def(op) - direct_ops), op_window(op),
                       .depthwise = op_bool(op, "depthwise"), .parts = op_ints(op, "parts")};
    int axes = value_rank(op_operand(op, 0)) - 1;
    Dims x = given_shape(op, &conv, DIRECT_X), y = given_shape(op, &conv, DIRECT_Y);
    if (x.count != axes + 1 || y.count != axes + 1) return conv;
    conv.x = dims_slice(x, 0, axes);
    conv.y = dims_slice(y, 0, axes);
    conv.in = x.at[axes].constant;
    conv.out = y.at[axes].constant;
    if (!conv.parts.count) conv.parts = ints_repeat(axes, 1);
    return conv;
}

int64_t direct_taps(const DirectConv *conv) {
    return dims_product(dims_of(conv->window.size)).constant;
}

int64_t direct_part_count(const DirectConv *conv) {
    return dims_product(dims_of(conv->parts)).constant;
}

Dims direct_shape(const DirectConv *conv, DirectRole role) {
    Dim in = dim_of(conv->in), out = dim_of(conv->out);
    if (role == DIRECT_X) return dims_join(conv->x, DIMS(in));
    if (role == DIRECT_Y) return dims_join(conv->y, DIMS(out));
    Dims cells = dims_of(conv->window.size);
    return conv->depthwise ? dims_join(cells, DIMS(out)) : dims_join(DIMS(out, in), cells);
}

static Dims result_shape(const DirectConv *conv) {
    Dims shape = direct_shape(conv, conv->gives);
    shape.at[0] = dim_times(shape.at[0], direct_part_count(conv));
    return shape;
}

static bool parts_fit(const DirectConv *conv) {
    int64_t room = conv->gives == DIRECT_FILTER ? MOST_DIRECT_PARTS : 1;
    for (int i = 0; i < conv->parts.count; i++) {
        if (conv->parts.at[i] < 1 || conv->parts.at[i] > room) return false;
        room /= conv->parts.at[i];
    }
    return conv->parts.count == conv->y.count;
}

/* What was expected, or NULL. */
static const char *mismatch(const Op *op, const DirectConv *conv) {
    DType dtype = value_dtype(op_operand(op, 0));
    if (dtype != F32 && dtype != F64) return "f32 or f64";
    if (!conv->window.channels_last) return "channels_last";
    if (conv->window.size.count > MOST_DIRECT_AXES || direct_taps(conv) < 1 ||
        direct_taps(conv) > MOST_DIRECT_TAPS)
        return "a smaller window";
    if (conv->in < 1 || conv->out < 1) return "an input and an output with fixed channels";
    if (conv->depthwise && (conv->in != conv->out || conv->gives == DIRECT_Y))
        return "'depthwise' only for a gradient that keeps its channels";
    if (!parts_fit(conv)) return "a few 'parts' for each axis of the pixels of a filter's gradient";
    for (DirectRole role = 0; role < DIRECT_ROLES; role++)
        if (!dims_equal(given_shape(op, conv, role),
                        role == conv->gives ? result_shape(conv) : direct_shape(conv, role)))
            return "a filter that fits the channels and the window";
    return NULL;
}

static void infer_direct(Builder *b, const Op *op, Type *results) {
    if (!expect_window(b, op) || !expect_same_dtype(b, op, op_operand(op, 0), op_operand(op, 1)))
        return;
    DirectConv conv = op_direct(op);
    const char *expected = mismatch(op, &conv);
    if (expected) {
        ir_error(b, "%s: expected %s", op_name(op), expected);
        return;
    }
    for (int axis = 0; axis < conv.y.count; axis++)
        ir_require(b, conv.y.at[axis], RELATION_EQUAL,
                   axis ? count_windows(b, &conv.window, axis - 1, conv.x.at[axis]) : conv.x.at[0],
                   "%s: the output needs an element for each window", op_name(op));
    results[0] = (Type){value_dtype(op_operand(op, 0)), op_dims(op, "shape")};
}

static const AttrDef direct_attrs[] = {{"size", ATTR_INTS},
                                       SLIDING_ATTRS,
                                       {"shape", ATTR_DIMS},
                                       {"depthwise", ATTR_BOOL, ATTR_DEFAULTED},
                                       {"parts", ATTR_INTS, ATTR_DEFAULTED},
                                       {0}};

const OpDef direct_ops[] = {
    [DIRECT_X] = {"direct_input_grad", "the gradient of a conv's input, tap by tap",
                  CLASS_CONTRACTION, .operands = 2, .attrs = direct_attrs, .infer = infer_direct},
    [DIRECT_FILTER] = {"direct_filter_grad", "the gradient of a conv's filter, tap by tap",
                       CLASS_CONTRACTION, .operands = 2, .attrs = direct_attrs,
                       .infer = infer_direct},
    [DIRECT_Y] = {"direct_conv", "a conv that reads its filter unpacked, tap by tap",
                  CLASS_CONTRACTION, .operands = 2, .attrs = direct_attrs, .infer = infer_direct},
    {0},
};

Value *ir_direct(Builder *b, DirectConv conv, Value *first, Value *second) {
    Window given = conv.window;
    conv.window.channels_last = true;
    first = with_channels_last(b, first, &given);
    if (conv.gives == DIRECT_FILTER) second = with_channels_last(b, second, &given);
    Ints parts = direct_part_count(&conv) > 1 ? conv.parts : (Ints){0};
    Value *result =
        sliding_op(b, direct_ops[conv.gives].name, VALUES(first, second), conv.window,
                   ATTRS(attr_ints("size", given.size), attr_dims("shape", result_shape(&conv)),
                         attr_bool("depthwise", conv.depthwise), attr_ints("parts", parts)));
    return conv.gives == DIRECT_FILTER ? result : with_channels_as(b, result, &given);
}
