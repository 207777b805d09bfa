/* ProgramDesc, the protobuf format of Paddle 1 and 2. */
#include <string.h>

#include "ir/formats/limits.h"
#include "ir/formats/paddle/program.pb-c.h"
#include "ir/formats/paddle/source.h"
#include "ir/formats/protobuf.h"

enum { DENSE_TENSOR = 7, FEED_MINIBATCH = 9, FETCH_LIST = 10, ARRAY = 13, READER = 15, RAW = 17 };

enum {
    KIND_INT,
    KIND_FLOAT,
    KIND_STRING,
    KIND_INTS,
    KIND_FLOATS,
    KIND_STRINGS,
    KIND_BOOL,
    KIND_BOOLS,
    KIND_BLOCK,
    KIND_LONG,
    KIND_BLOCKS,
    KIND_LONGS,
    KIND_DOUBLES,
    KIND_VARIABLE,
    KIND_VARIABLES,
    KIND_DOUBLE,
    KIND_SCALAR,
    KIND_SCALARS,
};

enum { SCALAR_KIND_BOOL = 1, SCALAR_KIND_LONG, SCALAR_KIND_DOUBLE };

/* A block that is being read. Names resolve outward. */
typedef struct Scope {
    Source *source;
    const Pd__Program *program;
    bool *is_taken; /* by block: each belongs to one op */
    Diag *diag;
    const struct Scope *outer;
    int depth;
    Map *locals;
} Scope;

static void declare(Variable *variable, const Pd__Tensor *tensor) {
    if (tensor->n_sizes > MAX_RANK) return;
    variable->element = element_with_code(tensor->element);
    variable->shape.count = (int)tensor->n_sizes;
    for (size_t i = 0; i < tensor->n_sizes; i++)
        variable->shape.at[i] = tensor->sizes[i] < 0 ? -1 : tensor->sizes[i];
}

bool parse_tensor_description(Arena *arena, Bytes message, Variable *variable) {
    const Pd__Tensor *tensor = protobuf_unpack(arena, &pd__tensor__descriptor, message);
    if (tensor) declare(variable, tensor);
    return variable->element && tensor_count(&(Tensor){.shape = variable->shape}) >= 0;
}

static Variable *resolve(const Scope *scope, const char *name) {
    for (; scope->outer; scope = scope->outer) {
        Variable *local = map_get(scope->locals, name);
        if (local) return local;
    }
    return source_variable(scope->source, name);
}

static void parse_variable(const Scope *scope, const Pd__Variable *from) {
    bool is_local = scope->outer && !from->persistable;
    Variable *variable = is_local ? source_new_variable(scope->source, from->name)
                                  : source_variable(scope->source, from->name);
    if (is_local) {
        variable->depth = scope->depth;
        map_put(scope->locals, from->name, variable);
    }
    int kind = from->type->kind;
    if (kind == DENSE_TENSOR && from->type->dense) declare(variable, from->type->dense->tensor);
    if (kind == ARRAY) source_declare_array(scope->source, variable);
    variable->is_sequence = from->type->dense && from->type->dense->lod_levels > 0;
    variable->is_weight = from->persistable && kind != FEED_MINIBATCH && kind != FETCH_LIST &&
                          kind != READER && kind != RAW;
}

static SourceAttr widened(Arena *arena, const char *name, DType dtype, void *data, size_t count) {
    SourceAttr attr = source_numbers(arena, name, dtype_is_float(dtype) ? F64 : I64, count);
    Tensor narrow = {dtype, attr.numbers.shape, data};
    for (int64_t i = 0; i < (int64_t)count; i++) {
        if (dtype_is_float(dtype))
            tensor_set_float(&attr.numbers, i, tensor_get_float(&narrow, i));
        else
            tensor_set_int(&attr.numbers, i, tensor_get_int(&narrow, i));
    }
    return attr;
}

static SourceAttr parse_scalars(Arena *arena, const char *name, Pd__Scalar **items, size_t count) {
    DType dtype = I64;
    for (size_t i = 0; i < count; i++) {
        if (!items[i] || items[i]->kind > SCALAR_KIND_DOUBLE) return (SourceAttr){name};
        if (items[i]->kind == SCALAR_KIND_DOUBLE) dtype = F64;
    }
    SourceAttr attr = source_numbers(arena, name, dtype, count);
    for (int64_t i = 0; i < (int64_t)count; i++) {
        const Pd__Scalar *item = items[i];
        if (item->kind == SCALAR_KIND_DOUBLE)
            tensor_set_float(&attr.numbers, i, item->f64);
        else if (item->kind == SCALAR_KIND_LONG)
            tensor_set_int(&attr.numbers, i, item->i64);
        else
            tensor_set_int(&attr.numbers, i, item->flag);
    }
    return attr;
}

static SourceAttr parse_attr(Arena *arena, Pd__Attr *from) {
    const char *name = from->name;
    switch (from->kind) {
    case KIND_STRING: return (SourceAttr){name, SOURCE_TEXT, .text = from->text ? from->text : ""};
    case KIND_STRINGS:
        return from->n_texts ? (SourceAttr){name} : source_numbers(arena, name, I64, 0);
    case KIND_BOOL: return widened(arena, name, I32, &from->flag, 1);
    case KIND_BOOLS: return widened(arena, name, I32, from->flags, from->n_flags);
    case KIND_INT: return widened(arena, name, I32, &from->i32, 1);
    case KIND_INTS: return widened(arena, name, I32, from->i32s, from->n_i32s);
    case KIND_LONG: return widened(arena, name, I64, &from->i64, 1);
    case KIND_LONGS: return widened(arena, name, I64, from->i64s, from->n_i64s);
    case KIND_FLOAT: return widened(arena, name, F32, &from->f32, 1);
    case KIND_FLOATS: return widened(arena, name, F32, from->f32s, from->n_f32s);
    case KIND_DOUBLE: return widened(arena, name, F64, &from->f64, 1);
    case KIND_DOUBLES: return widened(arena, name, F64, from->f64s, from->n_f64s);
    case KIND_SCALAR: return parse_scalars(arena, name, &from->scalar, 1);
    case KIND_SCALARS: return parse_scalars(arena, name, from->scalars, from->n_scalars);
    default: return (SourceAttr){name};
    }
}

static void add_slot(const Scope *scope, Slots *slots, const char *name, char **names,
                     size_t count) {
    Source *source = scope->source;
    Slot slot = {name};
    for (size_t i = 0; i < count; i++)
        variables_add(source->arena, &slot.variables, resolve(scope, names[i]));
    VEC_PUSH(source->arena, slots, slot);
}

static Slots parse_slots(const Scope *scope, Pd__Slot **from, size_t count) {
    Slots slots = {0};
    for (size_t i = 0; i < count; i++)
        add_slot(scope, &slots, from[i]->name, from[i]->variables, from[i]->n_variables);
    return slots;
}

static SourceOp parse_op(const Scope *scope, const Pd__Op *from);

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_BLOCK_DEPTH
static const SourceBlock *parse_block(const Scope *outer, int index) {
    Arena *arena = outer->source->arena;
    SourceBlock *block = NEW(arena, SourceBlock);
    if (index <= 0 || (size_t)index >= outer->program->n_blocks || outer->is_taken[index]) {
        diag_error(outer->diag, "an op names block %d, which is missing or already in use", index);
        return block;
    }
    if (outer->depth == MAX_BLOCK_DEPTH) {
        diag_error(outer->diag, "blocks are nested more than %d deep", MAX_BLOCK_DEPTH);
        return block;
    }
    outer->is_taken[index] = true;
    Scope scope = *outer;
    scope.outer = outer;
    scope.depth++;
    scope.locals = map_create(arena);
    const Pd__Block *from = outer->program->blocks[index];
    for (size_t i = 0; i < from->n_variables; i++) parse_variable(&scope, from->variables[i]);
    for (size_t i = 0; i < from->n_ops; i++)
        VEC_PUSH(arena, &block->ops, parse_op(&scope, from->ops[i]));
    source_close_block(arena, block, scope.depth);
    return block;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_BLOCK_DEPTH
static SourceOp parse_op(const Scope *scope, const Pd__Op *from) {
    Source *source = scope->source;
    SourceOp op = {from->type};
    op.inputs = parse_slots(scope, from->inputs, from->n_inputs);
    op.outputs = parse_slots(scope, from->outputs, from->n_outputs);
    for (size_t i = 0; i < from->n_attrs; i++) {
        Pd__Attr *attr = from->attrs[i];
        if (attr->kind == KIND_BLOCK)
            VEC_PUSH(source->arena, &op.blocks, parse_block(scope, attr->block));
        /* An attribute that names variables is an operand in all but form. */
        if (attr->kind == KIND_VARIABLE && attr->variable)
            add_slot(scope, &op.inputs, attr->name, &attr->variable, 1);
        else if (attr->kind == KIND_VARIABLES)
            add_slot(scope, &op.inputs, attr->name, attr->variables, attr->n_variables);
        else
            VEC_PUSH(source->arena, &op.attrs, parse_attr(source->arena, attr));
    }
    /* The array that it changes is listed only as a result. */
    if (strcmp(op.type, "write_to_array") == 0)
        VEC_PUSH(source->arena, &op.inputs,
                 (Slot){"Array", slot_variables(source->arena, op.outputs)});
    return op;
}

static bool add_port(Source *source, Ports *ports, const SourceOp *op, Slots slots, Diag *diag) {
    Variables all = slot_variables(source->arena, slots);
    if (all.count && all.items[0]->is_array)
        return diag_error(diag, "%s '%s': expected a tensor, found a tensor array", op->type,
                          all.items[0]->name);
    if (slots.count != 1 || slots.items[0].variables.count != 1)
        return diag_error(diag, "a %s op does not name exactly one variable", op->type);
    Variable *variable = slots.items[0].variables.items[0];
    source_add_port(source, ports, variable->name, variable,
                    source_integer(op, "col", ports->count));
    return true;
}

/* The caller takes the place of a reader, and gives what it would have read. */
static void add_read_variables(Source *source, const SourceOp *op) {
    Variables read = slot_variables(source->arena, op->outputs);
    for (int i = 0; i < read.count; i++)
        source_add_port(source, &source->inputs, read.items[i]->name, read.items[i],
                        source->inputs.count);
}

static bool makes_reader(const SourceOp *op) {
    return strncmp(op->type, "create_", strlen("create_")) == 0 && strstr(op->type, "_reader");
}

static bool add_op(Source *source, SourceOp op, Diag *diag) {
    if (strcmp(op.type, "feed") == 0)
        return add_port(source, &source->inputs, &op, op.outputs, diag);
    if (strcmp(op.type, "fetch") == 0)
        return add_port(source, &source->outputs, &op, op.inputs, diag);
    if (strcmp(op.type, "read") == 0)
        add_read_variables(source, &op);
    else if (!makes_reader(&op))
        VEC_PUSH(source->arena, &source->ops, op);
    return true;
}

/* A program that was saved without being exported has no feed ops. */
static void add_fed_variables(Source *source, const Pd__Block *block) {
    for (size_t i = 0; i < block->n_variables; i++) {
        Variable *variable = source_variable(source, block->variables[i]->name);
        if (block->variables[i]->is_fed && !variable->is_weight)
            source_add_port(source, &source->inputs, variable->name, variable, 0);
    }
}

bool parse_legacy(Source *source, Bytes file, Diag *diag) {
    if (!protobuf_check_size(&pd__program__descriptor, file, diag)) return false;
    const Pd__Program *program = protobuf_unpack(source->arena, &pd__program__descriptor, file);
    if (!program || program->n_blocks == 0)
        return diag_error(diag,
                          "expected a Paddle ProgramDesc, found %zu bytes that do not parse as "
                          "one: the file is truncated or damaged",
                          file.size);
    size_t ops = 0;
    for (size_t i = 0; i < program->n_blocks; i++) ops += program->blocks[i]->n_ops;
    if (!check_limit(ops, MAX_SOURCE_OPS, "ops", diag)) return false;

    const Pd__Block *block = program->blocks[0];
    source->format = FORMAT_LEGACY;
    Scope scope = {source, program, NEW_ARRAY(source->arena, bool, program->n_blocks), diag};
    int errors = diag->count;
    for (size_t i = 0; i < block->n_variables; i++) parse_variable(&scope, block->variables[i]);
    for (size_t i = 0; i < block->n_ops; i++)
        if (!add_op(source, parse_op(&scope, block->ops[i]), diag)) return false;
    if (source->inputs.count == 0) add_fed_variables(source, block);
    return diag->count == errors;
}
