#include "ir/core/clone.h"

#include "ir/core/internal.h"

struct Cloner {
    Arena *arena;
    Builder *b;
    Map *values, *sizes; /* by id */
};

Cloner *cloner_create(Arena *arena, Builder *b) {
    Cloner *c = NEW(arena, Cloner);
    *c = (Cloner){arena, b, map_create(arena), map_create(arena)};
    return c;
}

void cloner_map_value(Cloner *c, const Value *original, Value *copy) {
    *map_slot(c->values, &original->id, sizeof original->id) = copy;
}

void cloner_map_size(Cloner *c, Dim size, Dim copy) {
    int id = dim_symbol_id(size);
    *map_slot(c->sizes, &id, sizeof id) = arena_copy(c->arena, &copy, sizeof copy);
}

Value *cloner_value(const Cloner *c, Value *original) {
    Value *copy = map_find(c->values, &original->id, sizeof original->id);
    return copy ? copy : original;
}

static Dim copy_size(const void *cloner, Dim size) {
    int id = dim_symbol_id(size);
    const Dim *copy = map_find(((const Cloner *)cloner)->sizes, &id, sizeof id);
    return copy ? *copy : size;
}

Dim cloner_dim(const Cloner *c, Dim original) { return dim_translate(original, copy_size, c); }

static Dims copy_dims(const Cloner *c, Dims dims) {
    for (int i = 0; i < dims.count; i++) dims.at[i] = cloner_dim(c, dims.at[i]);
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
    if (op->param && op->parent->function->program != c->b->program)
        attrs[0].string = program_import_param(c->b->program, op->param)->name;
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
    Dims binds = op_bound_sizes(op);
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
        cloner_map_value(c, op->results[i], ir_result(b, copy, i));
        if (copy) copy->results[i]->name = op->results[i]->name;
    }
    return copy;
}

Values cloner_inline(Cloner *c, const Block *block, Values arguments) {
    for (int i = 0; i < arguments.count; i++)
        cloner_map_value(c, block->arguments.items[i], arguments.at[i]);
    for (const Op *op = block->first; op != block->last; op = op->next) cloner_copy(c, op);
    return copy_operands(c, block->last);
}

void cloner_require(Cloner *c, const Function *function) {
    for (int i = 0; i < function->requirements.count; i++) {
        const Requirement *rule = &function->requirements.items[i];
        c->b->origin = rule->origin;
        ir_require(c->b, cloner_dim(c, rule->left), rule->relation, cloner_dim(c, rule->right),
                   "%s", rule->reason);
    }
}

static Function *copy_function(Cloner *c, const Function *function, const char *name) {
    Function *copy = program_add_function(c->b->program, name);
    copy->is_cached = function->is_cached;
    builder_append_to(c->b, copy->body);
    cloner_require(c, function);
    fill_block(c, function->body, copy->body);
    for (int i = 0; i < function->output_names.count; i++)
        function_set_output_name(copy, i, function->output_names.items[i]);
    return copy;
}

Function *function_clone(Builder *b, const Function *function, const char *name) {
    Builder copier = *b;
    Arena *scratch = arena_create();
    Function *copy = copy_function(cloner_create(scratch, &copier), function, name);
    arena_destroy(scratch);
    return copy;
}

Program *program_clone(const Program *program, Diag *diag) {
    Program *copy = program_create(program->arena);
    copy->ops = program->ops;
    Arena *scratch = arena_create();
    Cloner *c = cloner_create(scratch, builder_create(copy, diag));
    for (int i = 0; i < program->sizes.count; i++) {
        if (program->size_kinds.items[i] != SIZE_GIVEN) continue;
        Dim size = program->sizes.items[i];
        int axis = dim_typical(size) > 1;
        cloner_map_size(c, size, program_size(copy, dim_string(copy->arena, size), axis));
    }
    for (int i = 0; i < program->params.count; i++)
        program_import_param(copy, program->params.items[i]);
    for (int i = 0; i < program->functions.count; i++)
        copy_function(c, program->functions.items[i], program->functions.items[i]->name);
    arena_destroy(scratch);
    return diag_ok(diag) ? copy : NULL;
}
