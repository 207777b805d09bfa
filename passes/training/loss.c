/* Puts a loss after the model, in `step` and in `evaluate`: the mean of its elements' losses. */
#include <string.h>

#include "passes/training/step.h"

static Value *add_label(Builder *b, DType dtype, Dims shape) {
    const char *name = "label";
    while (input_position(builder_arena(b), block_function(builder_block(b)), name) >= 0)
        name = arena_printf(builder_arena(b), "%s_", name);
    return append_input(b, (Type){dtype, shape}, name);
}

/* ---- Models that end in probabilities ---- */

static bool is_number(const Value *value, double number) {
    const Tensor *tensor = value_constant(value);
    return tensor && tensor_count(tensor) == 1 && tensor_get_float(tensor, 0) == number;
}

/* Exported models end in `x * 1 + 0`. */
static bool does_nothing(const Op *op) {
    bool is_neutral = (op_is(op, "mul") && is_number(op_operand(op, 1), 1)) ||
                      (op_is(op, "add") && is_number(op_operand(op, 1), 0));
    return is_neutral && value_rank(op_result(op, 0)) == value_rank(op_operand(op, 0));
}

/* Where the lines along `axis` lie after a reshape; -1 if they are cut up or run together. */
static int axis_after_reshape(Dims before, int axis, Dims after) {
    Dim inner = dims_product(dims_slice(before, axis + 1, before.count));
    for (int i = after.count - 1; i >= 0 && axis >= 0; i--)
        if (dim_equal(after.at[i], before.at[axis]) &&
            dim_equal(dims_product(dims_slice(after, i + 1, after.count)), inner))
            return i;
    return -1;
}

/* If `y` is a result of `activation`, only rearranged: its operand, rearranged alike. Else NULL.
 * `axis`, unless it is NULL, is set to where the op's axis has gone. */
static Value *logits_of(Builder *b, const Value *y, const char *activation, int *axis) {
    const Op *op = value_op(y);
    if (op_is(op, activation)) {
        if (axis) *axis = (int)op_int(op, "axis");
        return op_operand(op, 0);
    }
    if (does_nothing(op)) return logits_of(b, op_operand(op, 0), activation, axis);
    if (!op_is(op, "reshape") && !op_is(op, "transpose") && !op_is(op, "cast")) return NULL;
    Value *logits = logits_of(b, op_operand(op, 0), activation, axis);
    if (!logits || value_is_poison(logits)) return logits;
    if (axis && op_is(op, "transpose")) *axis = ints_find(op_ints(op, "perm"), *axis);
    if (axis && op_is(op, "reshape"))
        *axis = axis_after_reshape(value_shape(logits), *axis, value_shape(y));
    if (axis && *axis < 0)
        return ir_error(b,
                        "the classes of the last softmax are no axis of the output %s; choose "
                        "another with --fetch",
                        ir_type_name(b, y));
    return ir_result(b, ir_clone(b, op, VALUES(logits), NO_ATTRS), 0);
}

/* ---- The losses ---- */

static Value *widened(Builder *b, Value *x) {
    return value_dtype(x) == F64 ? x : ir_cast(b, x, F32);
}

static Value *over_all(Builder *b, const char *reduction, Value *x) {
    if (value_rank(x) == 0) return x;
    Attr axes = attr_ints("axes", ints_range(0, value_rank(x)));
    return ir_reshape(b, ir_op(b, reduction, VALUES(x), ATTRS(axes)), (Dims){0});
}

static Value *mean(Builder *b, Value *x) { return over_all(b, "reduce_mean", x); }

static Value *mse(PassContext *context, Value *y) {
    Builder *b = pass_builder(context);
    Value *label = widened(b, add_label(b, value_dtype(y), value_shape(y)));
    return mean(b, ir_op(b, "square", VALUES(ir_sub(b, widened(b, y), label)), NO_ATTRS));
}

static Value *bce(PassContext *context, Value *y) {
    Builder *b = pass_builder(context);
    Value *label = widened(b, add_label(b, value_dtype(y), value_shape(y)));
    Value *logits = logits_of(b, y, "sigmoid", NULL);
    bool is_probability =
        !logits && (pass_option(context, "probabilities") || logits_of(b, y, "softmax", NULL));
    Value *x = widened(b, logits ? logits : y);
    return mean(b,
                ir_op(b, is_probability ? "bce" : "bce_with_logits", VALUES(x, label), NO_ATTRS));
}

static Value *class_label(PassContext *context, const Value *logits, int axis) {
    Builder *b = pass_builder(context);
    const char *form = pass_option_string(context, "labels");
    Dims all = value_shape(logits), column = all;
    column.at[axis] = dim_of(1);
    if (!strcmp(form, "soft")) return widened(b, add_label(b, value_dtype(logits), all));
    if (!strcmp(form, "column")) return add_label(b, I64, column);
    if (strcmp(form, "classes") != 0)
        return ir_error(b, "labels: expected classes, column or soft, found '%s'", form);
    Dims flat = dims_join(dims_slice(all, 0, axis), dims_slice(all, axis + 1, all.count));
    return ir_reshape(b, add_label(b, I64, flat), column);
}

/* Over the labels that are not ignored; 0 if there are none. */
static Value *mean_of_counted(Builder *b, Value *losses, Value *label, int64_t ignored) {
    Value *counts = ir_binary(b, "ne", label, ir_integer(b, I64, ignored));
    Value *count = over_all(b, "reduce_sum", ir_cast(b, counts, value_dtype(losses)));
    Value *total = over_all(b, "reduce_sum", losses);
    return ir_div(b, total, ir_binary_number(b, "max", count, 1));
}

static Value *cross_entropy(PassContext *context, Value *y) {
    Builder *b = pass_builder(context);
    int64_t wanted = pass_option(context, "axis"), ignored = pass_option(context, "ignore_index");
    if (wanted < -value_rank(y) || wanted >= value_rank(y))
        return ir_error(b, "the output %s has no axis %lld", ir_type_name(b, y), (long long)wanted);
    int axis = (int)(wanted < 0 ? wanted + value_rank(y) : wanted);
    Value *logits = logits_of(b, y, "softmax", &axis);
    if (!logits) logits = logits_of(b, y, "log_softmax", &axis);
    if (!logits) logits = pass_option(context, "probabilities") ? ir_unary(b, "log", y) : y;
    if (value_is_poison(logits)) return logits;
    if (dim_is(value_dim(y, axis), 1))
        return ir_error(b,
                        "cross_entropy needs two classes or more, found the output %s; for one "
                        "score, use bce",
                        ir_type_name(b, y));

    Value *label = class_label(context, logits, axis);
    Value *losses = ir_op(b, "softmax_cross_entropy", VALUES(widened(b, logits), label),
                          ATTRS(attr_int("axis", axis), attr_int("ignore_index", ignored)));
    /* Paddle counts the labels only for an index that could be a class. */
    bool counts = ignored >= 0 && value_dtype(label) == I64;
    return counts ? mean_of_counted(b, losses, label, ignored) : mean(b, losses);
}

static Value *output(PassContext *context, Value *y) {
    return mean(pass_builder(context), widened(pass_builder(context), y));
}

/* For when no loss is named. Taking the mean of a model's predictions would be a mistake. */
static Value *sole_number(PassContext *context, Value *y) {
    Builder *b = pass_builder(context);
    if (dim_is(dims_product(value_shape(y)), 1)) return output(context, y);
    return ir_error(b, "expected a loss to be named, or one number as the first output, found %s",
                    ir_type_name(b, y));
}

/* ---- The pass ---- */

typedef Value *Loss(PassContext *context, Value *y);

static const struct {
    const char *name;
    Loss *build;
} losses[] = {{"mse", mse},
              {"cross_entropy", cross_entropy},
              {"bce", bce},
              {"output", output},
              {"", sole_number}};

/* `kind` is a loss of the first output, or else the name of the output that is the loss. */
static Value *build_loss(PassContext *context, const char *kind, Outputs outputs) {
    Builder *b = pass_builder(context);
    Loss *build = NULL;
    Value *y = outputs.count ? outputs.items[0].value : NULL;
    for (int i = 0; i < COUNT_OF(losses); i++)
        if (!strcmp(kind, losses[i].name)) build = losses[i].build;
    for (int i = 0; i < outputs.count && !build; i++) {
        y = outputs.items[i].value;
        if (outputs.items[i].name && !strcmp(kind, outputs.items[i].name)) build = output;
    }
    if (!build)
        return ir_error(b,
                        "expected mse, cross_entropy, bce, output or the name of an output, "
                        "found '%s'",
                        kind);
    if (!y || !dtype_is_float(value_dtype(y)))
        return ir_error(b, "expected an output of floats, found %s; choose one with --fetch",
                        y ? ir_type_name(b, y) : "none");
    return build(context, y);
}

static void add_loss(PassContext *context, Function *function, bool keeps_outputs) {
    Arena *scratch = pass_scratch(context);
    Outputs old = function_outputs(scratch, function), outputs = {0};
    const char *kind = pass_option_string(context, "kind");
    build_at_end(pass_builder(context), function, "loss");
    VEC_PUSH(scratch, &outputs, (Output){"loss", build_loss(context, kind, old)});
    for (int i = 0; keeps_outputs && i < old.count; i++)
        if (!old.items[i].name || strcmp(old.items[i].name, "loss") != 0)
            VEC_PUSH(scratch, &outputs, old.items[i]);
    replace_outputs(context, function, outputs);
}

static bool updates_weights(const Function *step) {
    FOR_EACH_OP (op, function_body(step))
        if (op_is(op, "store") && param_kind(op_param(op)) == PARAM_TRAINABLE) return true;
    return false;
}

static void add_losses(PassContext *context, Program *program) {
    Function *step = find_or_make_step(context);
    Function *evaluate = program_find_function(program, "evaluate");
    if (!step) return;
    Diag *diag = builder_diag(pass_builder(context));
    if (updates_weights(step)) diag_error(diag, "the program has its own loss and updates already");
    if (diag_ok(diag)) add_loss(context, step, false);
    if (diag_ok(diag) && evaluate) add_loss(context, evaluate, true);
}

const Pass pass_loss = {
    .name = "loss",
    .help = "Makes `step` and `evaluate`, which also take a label and return a loss",
    .options =
        (const PassOption[]){
            {"kind", OPTION_STRING, "", "mse, cross_entropy, bce, output, or an output's name"},
            {"labels", OPTION_STRING, "classes", "classes is i64[n], column i64[n,1], soft floats"},
            {"axis", OPTION_INT, "-1", "of the classes, unless the model ends in softmax"},
            {"ignore_index", OPTION_INT, "-100", "a class number that adds no loss"},
            {"probabilities", OPTION_BOOL, "false", "the output is no logit, however it was made"},
            {0},
        },
    .run_on_program = add_losses,
};
