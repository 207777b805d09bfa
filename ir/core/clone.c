#include "ir/core/clone.h"

#include "ir/core/internal.h"

typedef struct SizeCopy {
    Dim size, copy;
} SizeCopy;

struct Cloner {
    Arena *arena;
    Builder *b;
    Map *values; /* by id */
    VEC(SizeCopy) sizes;
};

Cloner *cloner_create(Arena *arena, Builder *b) {
    Cloner *c = NEW(arena, Cloner);
    *c = (Cloner){arena, b, map_create(arena)};
    return c;
}

void cloner_map_value(Cloner *c, const Value *original, Value *copy) {
    *map_slot(c->values, &original->id, sizeof original->id) = copy;
}

void cloner_map_size(Cloner *c, Dim size, Dim copy) {
    VEC_PUSH(c->arena, &c->sizes, (SizeCopy){size, copy});
}

Value *cloner_value(const Cloner *c, Value *original) {
    Value *copy = map_find(c->values, &original->id, sizeof original->id);
    return copy ? copy : original;
}

/* The latest mapping of a size wins. */
static Dims copy_dims(const Cloner *c, Dims dims) {
    for (int i = 0; i < dims.count; i++)
        for (int k = c->sizes.count - 1; k >= 0 && !dim_is_constant(dims.at[i]); k--)
            dims.at[i] = dim_substitute(dims.at[i], c->sizes.items[k].size, c->sizes.items[k].copy);
    return dims;
}

Type cloner_type(const Cloner *c, Type original) {
    return (Type){original.dtype, copy_dims(c, original.shape)};
}

static Values copy_operands(const Cloner *c, const Op *op) {
    Value **operands = NEW_ARRAY(c->arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) operands[i] = cloner_value(c, op_operand(op, i));
    return (Values){operands, op->operand_count};
}

static Attrs copy_attrs(const Cloner *c, const Op *op) {
    Attr *attrs = arena_copy(c->arena, op->attrs, sizeof(Attr) * (size_t)op->attr_count);
    for (int i = 0; i < op->attr_count; i++)
        if (attrs[i].kind == ATTR_DIMS) attrs[i].dims = copy_dims(c, attrs[i].dims);
    return (Attrs){attrs, op->attr_count};
}

static void fill_block(Cloner *c, const Block *block, Block *copy) {
    Builder *b = c->b;
    Block *outer = b->block;
    Op *before = b->before;
    for (int i = 0; i < block->arguments.count; i++) {
        const Value *argument = block->arguments.items[i];
        block_add_argument(copy, cloner_type(c, argument->type), argument->name);
    }
    builder_append_to(b, copy);
    Values results =
        cloner_inline(c, block, (Values){copy->arguments.items, copy->arguments.count});
    ir_create(b, "return", results, NO_ATTRS, NULL);
    b->block = outer;
    b->before = before;
}

Op *cloner_copy(Cloner *c, const Op *op) {
    Builder *b = c->b;
    Dims binds = op_class(op) == CLASS_STRUCTURE ? op_dims(op, "binds") : (Dims){0};
    for (int i = 0; i < binds.count; i++)
        cloner_map_size(c, binds.at[i], program_found_size(b->program));
    Block *body = NULL, **link = &body;
    for (const Block *block = op->body; block; block = block->next) {
        *link = block_create(b->block->function);
        fill_block(c, block, *link);
        link = &(*link)->next;
    }
    b->origin = op->origin;
    Op *copy = ir_create(b, op->def->name, copy_operands(c, op), copy_attrs(c, op), body);
    for (int i = 0; i < op->result_count; i++) {
        cloner_map_value(c, &op->results[i], ir_result(b, copy, i));
        if (copy) copy->results[i].name = op->results[i].name;
    }
    return copy;
}

Values cloner_inline(Cloner *c, const Block *block, Values arguments) {
    for (int i = 0; i < arguments.count; i++)
        cloner_map_value(c, block->arguments.items[i], arguments.at[i]);
    for (const Op *op = block->first; op != block->last; op = op->next) cloner_copy(c, op);
    return copy_operands(c, block->last);
}

Function *function_clone(Builder *b, const Function *function, const char *name) {
    Function *copy = program_add_function(b->program, name);
    Builder copier = *b;
    builder_append_to(&copier, copy->body);
    for (int i = 0; i < function->requirements.count; i++) {
        const Requirement *rule = &function->requirements.items[i];
        copier.origin = rule->origin;
        ir_require(&copier, rule->left, rule->relation, rule->right, "%s", rule->reason);
    }
    Arena *scratch = arena_create();
    fill_block(cloner_create(scratch, &copier), function->body, copy->body);
    arena_destroy(scratch);
    for (int i = 0; i < function->output_names.count; i++)
        function_set_output_name(copy, i, function->output_names.items[i]);
    return copy;
}
