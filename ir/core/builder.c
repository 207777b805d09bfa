#include <string.h>

#include "ir/core/internal.h"

Builder *builder_create(Program *program, Diag *diag) {
    Builder *b = NEW(program->arena, Builder);
    *b = (Builder){.program = program, .diag = diag, .poison = {.poison = true}};
    return b;
}

Program *builder_program(const Builder *b) { return b->program; }
Arena *builder_arena(const Builder *b) { return b->program->arena; }
Diag *builder_diag(const Builder *b) { return b->diag; }
Block *builder_block(const Builder *b) { return b->block; }
Origin builder_origin(const Builder *b) { return b->origin; }
Op *builder_previous_op(const Builder *b) {
    return b->before ? b->before->previous : b->block->last;
}

void builder_append_to(Builder *b, Block *block) {
    b->block = block;
    b->before = NULL;
}

void builder_insert_before(Builder *b, Op *op) {
    b->block = op->parent;
    b->before = op;
    b->origin = op->origin;
}

void builder_set_origin(Builder *b, Origin origin) {
    b->origin.op = arena_strdup(builder_arena(b), origin.op);
    b->origin.variable = arena_strdup(builder_arena(b), origin.variable);
}

Value *ir_poison(Builder *b) { return &b->poison; }

Value *ir_error(Builder *b, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(builder_arena(b), format, args);
    va_end(args);
    const char *origin = origin_string(builder_arena(b), b->origin);
    diag_error(b->diag, "%s%s%s", origin, *origin ? ": " : "", message);
    return ir_poison(b);
}

const char *ir_type_name(Builder *b, const Value *value) {
    return type_string(builder_arena(b), value->type);
}

static Attr default_attr(const AttrDef *def) {
    Attr attr = {def->name, def->kind, .dims = {0}};
    if (def->kind == ATTR_FLOAT) attr.real = def->fallback;
    if (def->kind == ATTR_INT || def->kind == ATTR_BOOL) attr.integer = (int64_t)def->fallback;
    if (def->kind == ATTR_DTYPE) attr.dtype = (DType)def->fallback;
    if (def->kind == ATTR_STRING) attr.string = "";
    return attr;
}

static void copy_attr(Builder *b, Op *op, Attr attr) {
    const AttrDef *def = opdef_find_attr(op->def, attr.name);
    if (!def) {
        ir_error(b, "%s has no attribute '%s'", op->def->name, attr.name);
    } else if (def->kind != attr.kind) {
        ir_error(b, "%s: attribute '%s': expected %s, found %s", op->def->name, attr.name,
                 attr_kind_name(def->kind), attr_kind_name(attr.kind));
    } else {
        Arena *arena = builder_arena(b);
        if (attr.kind == ATTR_STRING) attr.string = arena_strdup(arena, attr.string);
        if (attr.kind == ATTR_TENSOR)
            attr.tensor.data = arena_copy(arena, attr.tensor.data, tensor_bytes(&attr.tensor));
        op_put_attr(op, attr);
    }
}

static void set_attrs(Builder *b, Op *op, Attrs attrs) {
    int room = 0;
    while (op->def->attrs && op->def->attrs[room].name) room++;
    op->attrs = NEW_ARRAY(builder_arena(b), Attr, room);
    for (int i = 0; i < attrs.count; i++) copy_attr(b, op, attrs.at[i]);
    for (const AttrDef *def = op->def->attrs; def && def->name; def++) {
        if (def->use == ATTR_ANNOTATION || op_find_attr(op, def->name)) continue;
        if (def->use == ATTR_DEFAULTED)
            op_put_attr(op, default_attr(def));
        else
            ir_error(b, "%s needs the attribute '%s'", op->def->name, def->name);
    }
}

/* The operands are not yet on their values' use lists: the op may still be refused. */
static bool set_operands(Builder *b, Op *op, Values operands) {
    while (operands.count && !operands.at[operands.count - 1]) operands.count--;
    op->operand_count = operands.count;
    op->operands = NEW_ARRAY(builder_arena(b), Use, operands.count);
    for (int i = 0; i < operands.count; i++) {
        if (!operands.at[i]) ir_error(b, "%s: operand %d is missing", op->def->name, i);
        if (!operands.at[i] || operands.at[i]->poison) return false;
        op->operands[i] = (Use){.value = operands.at[i], .op = op};
    }
    return true;
}

static bool check_form(Builder *b, const Op *op) {
    const OpDef *def = op->def;
    int errors = b->diag->count, most = def->operands + def->optional_operands;
    if (def->operands != ANY_NUMBER &&
        (op->operand_count < def->operands || op->operand_count > most))
        ir_error(b, "%s: expected %d operands, found %d", def->name,
                 op->operand_count > most ? most : def->operands, op->operand_count);
    if ((def->extra_results == ANY_NUMBER) != (op->body != NULL))
        ir_error(b, "%s %s", def->name, op->body ? "takes no block" : "needs a block");
    for (const Block *block = op->body; block; block = block->next)
        if (!op_is(block->last, "return"))
            ir_error(b, "%s: the block must end in return", def->name);
    return b->diag->count == errors;
}

/* Decomposes into a block of its own, which is then thrown away. */
static bool infer_by_decomposing(Builder *b, const Op *op, Type *types) {
    enum { DEEPEST = 32 };
    if (b->depth == DEEPEST) {
        ir_error(b, "%s: its decomposition does not end", op->def->name);
        return false;
    }
    int errors = b->diag->count;
    Builder scratch = *b;
    scratch.depth++;
    builder_append_to(&scratch, block_create(b->block->function));
    scratch.block->stands_for = b->block->stands_for ? b->block->stands_for : b->block;
    Value **results = NEW_ARRAY(builder_arena(b), Value *, op->result_count);
    op->def->decompose(&scratch, op, results);
    bool ok = true;
    for (int i = 0; i < op->result_count; i++) {
        ok = ok && results[i] && !results[i]->poison;
        if (ok) types[i] = results[i]->type;
    }
    while (scratch.block->last) op_erase(scratch.block->last);
    if (!ok && b->diag->count == errors)
        ir_error(b, "%s: its decomposition leaves a result unset", op->def->name);
    return ok;
}

static void check_result_type(Builder *b, const Op *op, Type type) {
    Tensor fixed_part = {type.dtype, ints_repeat(type.shape.count, 1)};
    for (int i = 0; i < type.shape.count; i++) {
        Dim size = type.shape.at[i];
        if (!dim_is_valid(size)) break;
        if (!ir_require(b, size, RELATION_AT_LEAST, dim_of(0), "the size of axis %d", i)) return;
        if (dim_is_constant(size)) fixed_part.shape.at[i] = size.constant;
    }
    if (tensor_count(&fixed_part) < 0 || !dim_is_valid(type_bytes(type)))
        ir_error(b, "%s: the result %s is too large, or has more than %d axes", op->def->name,
                 type_string(builder_arena(b), type), MAX_RANK);
}

static bool infer_types(Builder *b, const Op *op, Type *results) {
    int errors = b->diag->count;
    if (op->def->infer)
        op->def->infer(b, op, results);
    else if (!infer_by_decomposing(b, op, results))
        return false;
    for (int i = 0; i < op->result_count && b->diag->count == errors; i++)
        check_result_type(b, op, results[i]);
    return b->diag->count == errors;
}

bool op_infer_types(Builder *b, const Op *op, Type *results) {
    bool was_inferring = b->inferring;
    b->inferring = true;
    bool ok = infer_types(b, op, results);
    b->inferring = was_inferring;
    return ok;
}

static void insert(Builder *b, Op *op, const Type *types) {
    op->id = b->program->op_limit++;
    int count = op->result_count;
    op->results = NEW_ARRAY(builder_arena(b), Value *, count);
    op->result_count = 0;
    for (int i = 0; i < count; i++) op_add_result(b->program, op, types[i]);
    for (int i = 0; i < op->operand_count; i++) op_set_operand(op, i, op->operands[i].value);
    for (Block *block = op->body; block; block = block->next) block->owner = op;
    Dims binds = op_bound_sizes(op);
    for (int i = 0; i < binds.count; i++)
        b->program->size_kinds.items[dim_symbol_id(binds.at[i])] = SIZE_BOUND;
    if (op_is(op, "param") || op_is(op, "store"))
        op->param = program_find_param(b->program, op_string(op, "name"));
    b->block->function->had_control |= op_is_control(op);
    op_link(op, b->block, b->before);
    op_derive_facts(op);
}

Op *ir_create(Builder *b, const char *name, Values operands, Attrs attrs, Block *body) {
    Op *op = NEW(builder_arena(b), Op);
    *op = (Op){.def = op_set_find(b->program->ops, name), .origin = b->origin, .body = body};
    if (!op->def) {
        ir_error(b, "unknown op '%s'", name);
        return NULL;
    }
    int errors = b->diag->count;
    set_attrs(b, op, attrs);
    if (!set_operands(b, op, operands) || !check_form(b, op) || b->diag->count != errors)
        return NULL;

    op->result_count = body ? body->last->operand_count : 1 + op->def->extra_results;
    if (op->def->extra_results == NO_RESULTS) op->result_count = 0;
    Type *types = NEW_ARRAY(builder_arena(b), Type, op->result_count);
    if (!op_infer_types(b, op, types)) return NULL;
    insert(b, op, types);
    return op;
}

Value *ir_result(Builder *b, const Op *op, int index) {
    return op ? op_result(op, index) : ir_poison(b);
}

Value *ir_op(Builder *b, const char *name, Values operands, Attrs attrs) {
    return ir_result(b, ir_create(b, name, operands, attrs, NULL), 0);
}

Op *ir_clone(Builder *b, const Op *op, Values operands, Attrs changed) {
    int count = op->attr_count + changed.count;
    Attr *attrs = NEW_ARRAY(builder_arena(b), Attr, count);
    for (int i = 0; i < count; i++)
        attrs[i] = i < op->attr_count ? op->attrs[i] : changed.at[i - op->attr_count];
    return ir_create(b, op->def->name, operands, (Attrs){attrs, count}, NULL);
}
