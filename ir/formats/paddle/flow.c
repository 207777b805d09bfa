/* Branches. A block assigns to the variables around it; those that it changes become results. */
#include "ir/formats/paddle/flow.h"

#include <math.h>
#include <string.h>

/* ---- Blocks ---- */

Checkpoint flow_checkpoint(Import *im, const SourceOp *op) {
    /* A weight becomes a param when it is first read, which must happen once, and out here. */
    Variables read = source_reads(im->arena, op);
    for (int i = 0; i < read.count; i++)
        if (read.items[i]->is_weight) import_read(im, read.items[i]);
    Variables changed = flow_changed(im, op);
    for (int i = 0; i < changed.count; i++)
        if (changed.items[i]->is_weight) import_read(im, changed.items[i]);
    size_t size = sizeof(Binding) * (size_t)im->source->variables.count;
    return (Checkpoint){builder_block(im->b), arena_copy(im->arena, im->bindings, size),
                        im->problems.count, program_size_count(builder_program(im->b))};
}

void flow_restore(Import *im, const Checkpoint *checkpoint) {
    memcpy(im->bindings, checkpoint->bindings,
           sizeof(Binding) * (size_t)im->source->variables.count);
    builder_append_to(im->b, checkpoint->block);
}

void flow_import_ops(Import *im, const SourceBlock *block) {
    Origin origin = im->origin;
    im->depth++;
    for (int i = 0; i < block->ops.count; i++) import_op(im, &block->ops.items[i]);
    im->depth--;
    im->origin = origin;
    builder_set_origin(im->b, origin);
}

void flow_fail(Import *im, const SourceOp *op, const char *message) {
    if (message) import_report(im, message);
    Variables written = source_writes(im->arena, op);
    for (int i = 0; i < written.count; i++)
        im->bindings[written.items[i]->id].value = ir_poison(im->b);
}

/* ---- Variables ---- */

Variables flow_slot(const SourceOp *op, const char *name) {
    for (int i = 0; i < op->inputs.count; i++)
        if (strcmp(op->inputs.items[i].name, name) == 0) return op->inputs.items[i].variables;
    return (Variables){0};
}

Variables flow_changed(Import *im, const SourceOp *op) {
    Variables changed = {0};
    for (int i = 0; i < op->blocks.count; i++) {
        Variables written = op->blocks.items[i]->written;
        for (int k = 0; k < written.count; k++)
            if (!written.items[k]->is_weight || written.items[k]->is_mutable)
                VEC_PUSH(im->arena, &changed, written.items[k]);
    }
    return changed;
}

Value *flow_peek(Import *im, const Variable *variable) {
    return variable->is_mutable ? import_read(im, variable) : im->bindings[variable->id].value;
}

Value *flow_condition(Import *im, const Variable *variable) {
    return ir_cast(im->b, ir_reshape(im->b, import_read(im, variable), (Dims){0}), BOOL);
}

bool flow_is_blank(const Variable *variable, const Value *value) {
    const double no_value = 1.77113e27;
    if (!value) return true;
    if (variable->is_array) return value_rank(value) == 1 && dim_is(value_dim(value, 0), 0);
    const Op *reshape = value_op_if(value, "reshape");
    const Tensor *constant = value_constant(reshape ? op_operand(reshape, 0) : value);
    return constant && constant->data && tensor_count(constant) == 1 &&
           fabs((tensor_get_float(constant, 0) / no_value) - 1) < 1e-6;
}

Value *flow_stand_in(Builder *b, const Checkpoint *checkpoint, const Variable *variable,
                     Type type) {
    const Program *program = builder_program(b);
    for (int axis = 0; axis < type.shape.count; axis++) {
        /* A size may have a meaning only on the path that it comes from. */
        bool holds_here =
            dim_proves_le(dim_of(0), type.shape.at[axis]) &&
            !depends_on_sizes_from(program, type.shape.at[axis], checkpoint->size_count);
        if (!holds_here) type.shape.at[axis] = dim_of(0);
    }
    if (variable->is_array) type.shape.at[0] = dim_of(0);
    return ir_broadcast(b, ir_scalar(b, type.dtype, 0), type.shape);
}

Value *flow_match_rank(Builder *b, Value *value, const Value *like) {
    bool differs = value_rank(value) + value_rank(like) == 1 &&
                   dim_is(dims_product(value_shape(value)), 1) &&
                   dim_is(dims_product(value_shape(like)), 1);
    return differs ? ir_reshape(b, value, value_shape(like)) : value;
}

/* ---- Branches ---- */

/* One arm of an `if`, and what it gives each of the variables that the `if` writes. */
typedef struct Arm {
    Block *block;
    Value **values;
} Arm;

static Arm new_arm(Import *im, int count) {
    Block *block = block_create(block_function(builder_block(im->b)));
    return (Arm){block, NEW_ARRAY(im->arena, Value *, count)};
}

/* Makes the two values of `variable` agree in element type and rank, where that is harmless. */
static void reconcile(Builder *b, const Checkpoint *start, const Variable *variable,
                      const Arm arms[2], int index) {
    int side = !arms[1].values[index] || !flow_is_blank(variable, arms[0].values[index]);
    Value **value = &arms[side].values[index], *other = arms[!side].values[index];
    builder_append_to(b, arms[side].block);
    if (flow_is_blank(variable, *value))
        *value = flow_stand_in(b, start, variable, value_type(other));
    else
        *value = flow_match_rank(b, *value, other);
}

/* Ends the arms, and gives `targets` the values of the one that runs. False on an error. */
static bool join(Import *im, const Checkpoint *start, Value *condition, const Arm arms[2],
                 Variables targets) {
    Variables results = {0};
    bool ok = !value_is_poison(condition);
    for (int i = 0; i < targets.count; i++) {
        Value *first = arms[0].values[i], *second = arms[1].values[i];
        ok &= !(first && value_is_poison(first)) && !(second && value_is_poison(second));
        builder_append_to(im->b, start->block);
        if (first && first == second) import_write(im, targets.items[i], first);
        if (first == second || !ok) continue;
        reconcile(im->b, start, targets.items[i], arms, i);
        for (int side = 0; side < 2; side++)
            arms[side].values[results.count] = arms[side].values[i];
        VEC_PUSH(im->arena, &results, targets.items[i]);
    }
    for (int side = 0; side < 2 && ok; side++) {
        builder_append_to(im->b, arms[side].block);
        ok = ir_return(im->b, (Values){arms[side].values, results.count}) != NULL;
    }
    builder_append_to(im->b, start->block);
    Op *op = ok && results.count ? ir_if(im->b, condition, arms[0].block, arms[1].block) : NULL;
    for (int i = 0; op && i < results.count; i++)
        import_write(im, results.items[i], op_result(op, i));
    for (int side = 0; side < 2 && !results.count; side++) discard_block(arms[side].block);
    return !problems_drain(&im->problems, true) && ok;
}

/* A block that is missing does nothing. `results` take what the blocks yield. */
static void import_branch(Import *im, const SourceOp *op, const Variable *test, Variables results) {
    static const SourceBlock nothing;
    const SourceBlock *blocks[] = {op->blocks.items[0],
                                   op->blocks.count > 1 ? op->blocks.items[1] : &nothing};
    Value *condition = flow_condition(im, test);
    problems_drain(&im->problems, true);
    int64_t known = 0;
    if (is_known_integer(condition, &known)) {
        const SourceBlock *taken = blocks[known ? 0 : 1];
        flow_import_ops(im, taken);
        for (int i = 0; i < results.count; i++)
            import_write(im, results.items[i], import_read(im, taken->results.items[i]));
        return;
    }

    Variables targets = flow_changed(im, op);
    int changed = targets.count;
    for (int i = 0; i < results.count; i++) VEC_PUSH(im->arena, &targets, results.items[i]);
    Checkpoint start = flow_checkpoint(im, op);
    Arm arms[2];
    for (int side = 0; side < 2; side++) {
        arms[side] = new_arm(im, targets.count);
        builder_append_to(im->b, arms[side].block);
        flow_import_ops(im, blocks[side]);
        for (int i = 0; i < changed; i++) arms[side].values[i] = flow_peek(im, targets.items[i]);
        for (int i = 0; i < results.count; i++)
            arms[side].values[changed + i] = import_read(im, blocks[side]->results.items[i]);
        flow_restore(im, &start);
    }
    if (!join(im, &start, condition, arms, targets)) flow_fail(im, op, NULL);
}

static void import_if(Import *im, const SourceOp *op) {
    Variables test = slot_variables(im->arena, op->inputs);
    Variables results = slot_variables(im->arena, op->outputs);
    bool ok = test.count == 1 && op->blocks.count == 2;
    for (int i = 0; i < op->blocks.count; i++)
        ok &= op->blocks.items[i]->results.count == results.count;
    if (ok)
        import_branch(im, op, test.items[0], results);
    else
        flow_fail(im, op, "expected a condition, and two blocks that yield each of its results");
}

static void import_conditional_block(Import *im, const SourceOp *op) {
    Variables test = flow_slot(op, "Cond");
    if (test.count != 1 || op->blocks.count != 1)
        flow_fail(im, op, "expected one condition and one block");
    else if (!source_integer(op, "is_scalar_condition", 0))
        flow_fail(im, op, "unsupported attribute is_scalar_condition = 0");
    else
        import_branch(im, op, test.items[0], (Variables){0});
}

/* Only the chosen input need have been written. */
static void import_select_input(Import *im, const SourceOp *op) {
    Variables mask = flow_slot(op, "Mask"), inputs = flow_slot(op, "X");
    Variables result = slot_variables(im->arena, op->outputs);
    if (mask.count != 1 || inputs.count < 2 || inputs.count != 2 * result.count) {
        flow_fail(im, op, "expected a mask, two inputs and one result");
        return;
    }
    Value *condition = flow_condition(im, mask.items[0]);
    int64_t known = 0;
    if (is_known_integer(condition, &known)) {
        for (int i = 0; i < result.count; i++)
            import_write(im, result.items[i],
                         import_read(im, inputs.items[(known * result.count) + i]));
        return;
    }
    Arm arms[2];
    for (int side = 0; side < 2; side++) {
        arms[side] = new_arm(im, result.count);
        for (int i = 0; i < result.count; i++)
            arms[side].values[i] = import_read(im, inputs.items[((1 - side) * result.count) + i]);
    }
    Checkpoint start = {builder_block(im->b),
                        .size_count = program_size_count(builder_program(im->b))};
    if (!join(im, &start, condition, arms, result)) flow_fail(im, op, NULL);
}

const FlowImporter flow_importers[] = {
    {import_conditional_block, "conditional_block", NULL},
    {import_if, NULL, "if"},
    {import_select_input, "select_input", NULL},
    {import_while, "while", "while"},
    {0},
};

const FlowImporter *flow_importer(Format format, const char *type) {
    for (const FlowImporter *row = flow_importers; row->import; row++) {
        const char *name = format == FORMAT_PIR ? row->pir : row->legacy;
        if (name && strcmp(name, type) == 0) return row;
    }
    return NULL;
}
