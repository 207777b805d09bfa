/* Makes each group of updates one op over coalesced state and gradients. */
#include "passes/optimizers/gradients.h"

typedef struct Fusion {
    PassContext *context;
    Builder *b;
    Arena *scratch;
    const Group *group;
    const Op *first;
    DType dtype; /* that the arithmetic is done in */
    Param *wholes[MOST_RESULTS];
} Fusion;

static Param *coalesce_state(const Fusion *f, int result) {
    int count = f->group->count;
    Param **parts = NEW_ARRAY(f->scratch, Param *, count);
    for (int i = 0; i < count; i++) parts[i] = op_param(f->group->items[i].stores[result]);
    const char *name = arena_printf(f->scratch, "%s.coalesced", param_name(parts[0]));
    return program_coalesce_params(pass_program(f->context), name, parts, count,
                                   result < FIRST_POWER ? ROW_WIDTH : 1);
}

/* ---- What differs from param to param ---- */

static Tensor new_table(const Fusion *f, DType dtype, Ints shape) {
    Tensor table = {dtype, shape};
    table.data = arena_alloc(builder_arena(f->b), tensor_bytes(&table));
    return table;
}

/* The one number that all have as this operand, or else a column with each one's. */
static Value *numbers(const Fusion *f, int operand, DType dtype) {
    Builder *b = f->b;
    VEC(Value *) distinct = {0};
    Map *first_choice = map_create(f->scratch);
    Tensor choices = new_table(f, I32, INTS(f->group->count));
    int32_t *choice = choices.data;
    for (int i = 0; i < f->group->count; i++) {
        Value *value = op_operand(f->group->items[i].op, operand);
        void **known = map_slot(first_choice, &(int){value_id(value)}, sizeof(int));
        choice[i] = *known ? *(const int32_t *)*known : distinct.count;
        if (*known) continue;
        *known = &choice[i];
        value = ir_reshape(b, ir_cast(b, value, dtype), DIMS(dim_of(1), dim_of(1)));
        VEC_PUSH(f->scratch, &distinct, value);
    }
    Value *column = ir_concat(b, (Values){distinct.items, distinct.count}, 0);
    if (distinct.count == 1 || distinct.count == f->group->count) return column;
    return ir_gather(b, column, ir_constant(b, choices), 0);
}

/* Whether each update reads the state that it stores this result to. */
static bool all_read_own(const Fusion *f, int result) {
    for (int i = 0; f->wholes[result] && i < f->group->count; i++) {
        const Op *source =
            value_op_if(op_operand(f->group->items[i].op, operand_for(result)), "param");
        if (!source || op_param(source) != param_part(f->wholes[result], i)) return false;
    }
    return f->wholes[result] != NULL;
}

static Value *old_value(const Fusion *f, int result) {
    if (all_read_own(f, result)) return ir_param(f->b, f->wholes[result]);
    int operand = operand_for(result);
    return numbers(f, operand, value_dtype(op_operand(f->first, operand)));
}

/* NULL if all have the same. */
static Value *decays(const Fusion *f) {
    const char *name = update_decay_name(f->first);
    Tensor table = new_table(f, f->dtype, INTS(f->group->count, 1));
    bool differ = false;
    for (int i = 0; i < f->group->count; i++) {
        double decay = op_float(f->group->items[i].op, name);
        tensor_set_float(&table, i, decay);
        differ |= decay != op_float(f->first, name);
    }
    return differ ? ir_constant(f->b, table) : NULL;
}

static Value *owners(const Fusion *f) {
    Tensor table = new_table(f, I32, INTS(param_tensor(f->wholes[0])->shape.at[0]));
    int32_t *owner = table.data;
    for (int i = 0; i < f->group->count; i++)
        for (int64_t rows = rows_for(update_elements(&f->group->items[i]), ROW_WIDTH); rows; rows--)
            *owner++ = i;
    return ir_constant(f->b, table);
}

/* ---- The op ---- */

/* The `mul` by one number that makes the gradient, and nothing else; or NULL. */
static Op *scaling(const Update *update) {
    const Value *gradient = op_operand(update->op, UPDATE_GRAD);
    Op *mul = value_has_one_use(gradient) ? value_op_if(gradient, "mul") : NULL;
    bool scales = mul && type_equal(value_type(op_operand(mul, 0)), value_type(gradient)) &&
                  dim_is(dims_product(value_shape(op_operand(mul, 1))), 1);
    return scales ? mul : NULL;
}

/* Clipping scales all gradients alike. That is left to the update, or it would take a kernel for
 * each. */
static Value *gradient_matrix(const Fusion *f) {
    const Op *first = scaling(&f->group->items[0]);
    Value *factor = first ? op_operand(first, 1) : NULL;
    for (int i = 0; factor && i < f->group->count; i++) {
        const Op *mul = scaling(&f->group->items[i]);
        if (!mul || op_operand(mul, 1) != factor) factor = NULL;
    }
    for (int i = 0; factor && i < f->group->count; i++) {
        Op *mul = scaling(&f->group->items[i]);
        value_replace(op_result(mul, 0), op_operand(mul, 0));
        op_erase(mul);
    }
    Value *all = coalesce_gradients(f->context, f->group);
    all = ir_reshape(f->b, all, tensor_type(param_tensor(f->wholes[0])).shape);
    return factor ? ir_mul(f->b, all, ir_reshape(f->b, factor, (Dims){0})) : all;
}

static bool is_column(const Value *numbers) {
    return numbers && !dim_is(dims_product(value_shape(numbers)), 1);
}

static Op *build_update(const Fusion *f) {
    int required = op_operand_count(f->first);
    Value **operands = NEW_ARRAY(f->scratch, Value *, required + 2);
    for (int i = 0; i < op_result_count(f->first); i++) operands[operand_for(i)] = old_value(f, i);
    operands[UPDATE_GRAD] = gradient_matrix(f);
    operands[UPDATE_RATE] = numbers(f, UPDATE_RATE, f->dtype);
    Value *decay = operands[required + 1] = decays(f);
    bool differ = decay || is_column(operands[UPDATE_RATE]);
    for (int i = FIRST_POWER; i < op_result_count(f->first); i++)
        differ |= is_column(operands[operand_for(i)]);
    if (differ) operands[required] = owners(f);
    Attr no_decay = attr_float(update_decay_name(f->first), 0);
    return ir_clone(f->b, f->first, (Values){operands, required + 2},
                    (Attrs){&no_decay, decay != NULL});
}

static void store_result(const Fusion *f, const Param *whole, Value *next) {
    Builder *b = f->b;
    Guard guard = f->group->items[0].guard;
    next = ir_broadcast(b, next, tensor_type(param_tensor(whole)).shape);
    if (guard.condition) {
        Value *condition = ir_reshape(b, guard.condition, (Dims){0}), *old = ir_param(b, whole);
        next =
            guard.skips ? ir_select(b, condition, old, next) : ir_select(b, condition, next, old);
    }
    ir_store(b, whole, next);
}

static void fuse_group(PassContext *context, const Group *group, Op *end) {
    Builder *b = pass_builder(context);
    const Op *first = group->items[0].op;
    int stores = group->items[0].store_count;
    Fusion f = {context, b,     pass_scratch(context),
                group,   first, value_dtype(op_result(first, 0)) == F64 ? F64 : F32};
    for (int i = 0; i < stores; i++) f.wholes[i] = coalesce_state(&f, i);
    builder_insert_before(b, end);
    builder_set_origin(b, (Origin){op_name(first), param_name(f.wholes[0])});
    const Op *fused = build_update(&f);
    if (!fused) return;
    for (int i = 0; i < stores; i++) store_result(&f, f.wholes[i], op_result(fused, i));
    for (int i = 0; i < group->count; i++)
        for (int k = 0; k < stores; k++) pass_replace(context, group->items[i].stores[k], NULL);
    pass_changed(context);
    pass_remark(context, fused, "%d updates are one", group->count);
    pass_count(context, "updates", group->count);
}

static void fuse_updates(PassContext *context, const Function *function, const char *kind) {
    Groups groups = find_groups(context, function, kind);
    for (int i = 0; i < groups.count; i++)
        if (pass_may_rewrite(context, groups.items[i]->items[0].op, "fuse"))
            fuse_group(context, groups.items[i], block_last(function_body(function)));
}

/* clang-format off */
#define FUSION(kind, what)                                                          \
    static void fuse_##kind(PassContext *context, Function *function) {             \
        fuse_updates(context, function, #kind);                                     \
    }                                                                               \
    const Pass pass_fuse_##kind##_op = {                                            \
        "fuse_" #kind "_op", "Makes all updates by " what " one, over coalesced state", \
        (const PassOption[]){LARGEST_OPTION, {0}}, .run_on_function = fuse_##kind}
/* clang-format on */

FUSION(sgd, "gradient descent");
FUSION(momentum, "momentum");
FUSION(adam, "Adam or AdamW");
