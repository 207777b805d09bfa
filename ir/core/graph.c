/* Blocks, ops, values and the uses that join them. */
#include <string.h>

#include "ir/core/internal.h"

Block *block_create(Function *function) {
    Block *block = NEW(function->program->arena, Block);
    block->function = function;
    return block;
}

Value *block_add_argument(Block *block, Type type, const char *name) {
    Program *program = block->function->program;
    Value *value = NEW(program->arena, Value);
    *value = (Value){.type = type,
                     .id = program->value_limit++,
                     .index = block->arguments.count,
                     .name = arena_strdup(program->arena, name),
                     .block = block};
    VEC_PUSH(program->arena, &block->arguments, value);
    return value;
}

void block_remove_last_argument(Block *block) { block->arguments.count--; }
int block_argument_count(const Block *block) { return block->arguments.count; }
Value *block_argument(const Block *block, int index) { return block->arguments.items[index]; }
Op *block_first(const Block *block) { return block->first; }
Op *block_last(const Block *block) { return block->last; }
Op *block_owner(const Block *block) { return block->owner; }
Function *block_function(const Block *block) { return block->function; }

Block *block_next(const Block *block) { return block->next; }
void block_set_next(Block *block, Block *next) { block->next = next; }

bool op_is_control(const Op *op) { return op->body && !op_is(op, "fused"); }

Block *block_following(const Block *block) {
    if (!block->function->had_control) return NULL;
    for (const Op *op = block->first;;) {
        while (op && !op_is_control(op)) op = op->next;
        if (op) return op->body;
        if (block->next || !block->owner) return block->next;
        op = block->owner->next;
        block = block->owner->parent;
    }
}

Op *op_following(const Op *op) {
    if (!op) return NULL;
    if (op_is_control(op)) return op->body->first;
    while (!op->next && op->parent->owner) {
        if (op->parent->next) return op->parent->next->first;
        op = op->parent->owner;
    }
    return op->next;
}

const OpDef *op_def(const Op *op) { return op->def; }
const char *op_name(const Op *op) { return op->def->name; }
bool op_is(const Op *op, const char *name) { return op && !strcmp(op->def->name, name); }
int op_id(const Op *op) { return op->id; }
Origin op_origin(const Op *op) { return op->origin; }
void op_set_origin(Op *op, Origin origin) { op->origin = origin; }
Block *op_parent(const Op *op) { return op->parent; }
Op *op_next(const Op *op) { return op ? op->next : NULL; }
Op *op_previous(const Op *op) { return op ? op->previous : NULL; }
int op_operand_count(const Op *op) { return op->operand_count; }
int op_result_count(const Op *op) { return op->result_count; }
Value *op_result(const Op *op, int index) { return op->results[index]; }
Block *op_body(const Op *op) { return op->body; }

Value *op_operand(const Op *op, int index) {
    return index < op->operand_count ? op->operands[index].value : NULL;
}

void op_link(Op *op, Block *block, Op *before) {
    op->parent = block;
    op->next = before;
    op->previous = before ? before->previous : block->last;
    *(op->previous ? &op->previous->next : &block->first) = op;
    *(before ? &before->previous : &block->last) = op;
}

static void point_use_at(Use *use, Value *value) {
    if (use->link) {
        *use->link = use->next;
        if (use->next) use->next->link = use->link;
    }
    *use = (Use){.value = value, .op = use->op};
    if (!value) return;
    use->next = value->uses;
    use->link = &value->uses;
    if (use->next) use->next->link = &use->next;
    value->uses = use;
}

/* What is known of a result follows from the operands, so a change spreads to the users. */
static void refresh_facts(Op *op) {
    if (!op_derive_facts(op)) return;
    Arena *arena = arena_create();
    VEC(Op *) changed = {0};
    VEC_PUSH(arena, &changed, op);
    while (changed.count) {
        Op *source = changed.items[--changed.count];
        for (int i = 0; i < source->result_count; i++)
            FOR_EACH_USE (use, source->results[i])
                if (op_derive_facts(use->op)) VEC_PUSH(arena, &changed, use->op);
    }
    arena_destroy(arena);
}

void op_set_operand(Op *op, int index, Value *value) {
    const Value *old = op->operands[index].value;
    point_use_at(&op->operands[index], value);
    /* A refresh reads every operand, and a concat may have thousands replaced one by one. */
    bool same_facts =
        old && value && !old->known && !value->known && old->invariant == value->invariant;
    if (op->parent && !same_facts) refresh_facts(op);
}

static Program *program_of(const Op *op) { return op->parent->function->program; }

static void insert_operand(Op *op, int index, Value *value) {
    Use *old = op->operands;
    op->operands = NEW_ARRAY(program_of(op)->arena, Use, op->operand_count + 1);
    for (int i = 0; i <= op->operand_count; i++) {
        op->operands[i].op = op;
        point_use_at(&op->operands[i], i == index ? value : old[i - (i > index)].value);
    }
    for (int i = 0; i < op->operand_count; i++) point_use_at(&old[i], NULL);
    op->operand_count++;
}

void op_capture(Op *op, Value *value) {
    insert_operand(op, op->operand_count, value);
    for (Block *block = op->body; block; block = block->next)
        block_add_argument(block, value->type, value->name);
}

void op_add_result(Program *program, Op *op, Type type) {
    Value *result = NEW(program->arena, Value);
    *result = (Value){type, program->value_limit++, op->result_count, .op = op};
    op->results[op->result_count++] = result;
}

static Value *insert_argument(Block *block, int index, Type type) {
    Value *added = block_add_argument(block, type, NULL), **arguments = block->arguments.items;
    for (; added->index > index; added->index--) {
        arguments[added->index] = arguments[added->index - 1];
        arguments[added->index]->index++;
    }
    return arguments[index] = added;
}

Value *loop_carry(Op *loop, Value *first, Type type) {
    Program *program = program_of(loop);
    Dims binds = op_dims(loop, "binds");
    for (int axis = 0; axis < type.shape.count; axis++) {
        int id = dim_symbol_id(type.shape.at[axis]);
        if (!program_size_is_unbound(program, id)) continue;
        if (binds.count == MAX_RANK) return NULL;
        binds.at[binds.count++] = type.shape.at[axis];
        program->size_kinds.items[id] = SIZE_BOUND;
    }
    op_put_attr(loop, attr_dims("binds", binds));
    int index = loop->result_count;
    Value **old = loop->results, *argument = insert_argument(loop->body, index, type);
    loop->results = NEW_ARRAY(program->arena, Value *, index + 1);
    for (int i = 0; i < index; i++) loop->results[i] = old[i];
    op_add_result(program, loop, type);
    insert_operand(loop, index, first);
    insert_operand(loop->body->last, index, argument);
    return argument;
}

static void unlink_op(Op *op) {
    *(op->previous ? &op->previous->next : &op->parent->first) = op->next;
    *(op->next ? &op->next->previous : &op->parent->last) = op->previous;
    op->parent = NULL;
}

void op_move_before(Op *op, Op *position) {
    if (op == position) return;
    unlink_op(op);
    op_link(op, position->parent, position);
}

void op_erase(Op *op) {
    for (int i = 0; i < op->operand_count; i++) point_use_at(&op->operands[i], NULL);
    unlink_op(op);
}

bool op_is_used(const Op *op) {
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i]->uses) return true;
    return op_is(op, "expect") || op_is(op, "store") || op_bound_sizes(op).count;
}

bool op_depends_on_size(const Op *op, Dim size) {
    for (int i = 0; i < op->attr_count; i++)
        if (op->attrs[i].kind == ATTR_DIMS && dims_depend_on(op->attrs[i].dims, size)) return true;
    for (int i = 0; i < op->operand_count; i++)
        if (dims_depend_on(op->operands[i].value->type.shape, size)) return true;
    for (const Block *block = op->body; block; block = block->next)
        for (const Op *inner = block->first; inner; inner = inner->next)
            if (op_depends_on_size(inner, size)) return true;
    return false;
}

Dims op_bound_sizes(const Op *op) {
    return op->def->op_class == CLASS_STRUCTURE ? op_dims(op, "binds") : (Dims){0};
}

Type value_type(const Value *value) { return value->type; }
DType value_dtype(const Value *value) { return value->type.dtype; }
Dims value_shape(const Value *value) { return value->type.shape; }
int value_rank(const Value *value) { return value->type.shape.count; }
int value_id(const Value *value) { return value->id; }
const char *value_name(const Value *value) { return value->name; }
Op *value_op(const Value *value) { return value->op; }
int value_index(const Value *value) { return value->index; }
Block *value_block(const Value *value) { return value->op ? value->op->parent : value->block; }
bool value_is_poison(const Value *value) { return value->poison; }
Use *value_first_use(const Value *value) { return value->uses; }
bool value_has_one_use(const Value *value) { return value->uses && !value->uses->next; }
Use *use_next(const Use *use) { return use->next; }
Op *use_op(const Use *use) { return use->op; }
int use_index(const Use *use) { return (int)(use - use->op->operands); }

/* Poison has no axes, yet code that builds on it asks for them. */
Dim value_dim(const Value *value, int axis) {
    return axis >= 0 && axis < value->type.shape.count ? value->type.shape.at[axis] : dim_of(1);
}

Op *value_op_if(const Value *value, const char *name) {
    return op_is(value->op, name) ? value->op : NULL;
}

void value_set_name(Value *value, const char *name) {
    if (!value->poison)
        value->name = arena_strdup(value_block(value)->function->program->arena, name);
}

void value_replace(Value *old, Value *replacement) {
    while (old != replacement && old->uses)
        op_set_operand(old->uses->op, use_index(old->uses), replacement);
}
