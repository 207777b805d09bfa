#include "ir/formats/paddle/source.h"

#include <string.h>

static const Element elements[] = {
    {0, "bool", "0.t_bool", 1, BOOL},
    {1, "int16", "0.t_i16", 2, I16},
    {2, "int32", "0.t_i32", 4, I32},
    {3, "int64", "0.t_i64", 8, I64},
    {4, "float16", "0.t_f16", 2, F16},
    {5, "float32", "0.t_f32", 4, F32},
    {6, "float64", "0.t_f64", 8, F64},
    {20, "uint8", "0.t_ui8", 1, U8},
    {21, "int8", "0.t_i8", 1, I8},
    {22, "bfloat16", "0.t_bf16", 2, BF16},
    {23, "complex64", "0.t_c64", 8, DTYPE_COUNT},
    {24, "complex128", "0.t_c128", 16, DTYPE_COUNT},
    {32, "float8_e4m3fn", "0.t_f8e4m3fn", 1, DTYPE_COUNT},
    {33, "float8_e5m2", "0.t_f8e5m2", 1, DTYPE_COUNT},
};

const Element *element_of(DType dtype) {
    const Element *element = elements;
    while (element->dtype != dtype) element++;
    return element;
}

const Element *element_with_code(int64_t code) {
    for (int i = 0; i < COUNT_OF(elements); i++)
        if (elements[i].code == code) return &elements[i];
    return NULL;
}

const Element *element_named(const char *name) {
    for (int i = 0; i < COUNT_OF(elements); i++)
        if (strcmp(elements[i].name, name) == 0 || strcmp(elements[i].pir_type, name) == 0)
            return &elements[i];
    return NULL;
}

Variable *source_new_variable(Source *source, const char *name) {
    Variable *variable = NEW(source->arena, Variable);
    *variable = (Variable){arena_strdup(source->arena, name), source->variables.count};
    if (!map_get(source->by_name, name)) map_put(source->by_name, name, variable);
    VEC_PUSH(source->arena, &source->variables, variable);
    return variable;
}

Variable *source_variable(Source *source, const char *name) {
    Variable *variable = map_get(source->by_name, name);
    return variable ? variable : source_new_variable(source, name);
}

void source_declare_array(Source *source, Variable *variable) {
    Variable *counts = source_new_variable(source, variable->name);
    counts->depth = variable->depth;
    counts->is_array = variable->is_array = true;
    variable->row_counts = counts;
}

void variables_add(Arena *arena, Variables *variables, Variable *variable) {
    VEC_PUSH(arena, variables, variable);
    if (variable->row_counts) VEC_PUSH(arena, variables, variable->row_counts);
}

static void append(Arena *arena, Variables *all, Variables more) {
    for (int i = 0; i < more.count; i++) VEC_PUSH(arena, all, more.items[i]);
}

Variables slot_variables(Arena *arena, Slots slots) {
    Variables all = {0};
    for (int i = 0; i < slots.count; i++) append(arena, &all, slots.items[i].variables);
    return all;
}

Variables slot_named(Slots slots, const char *name, int place) {
    for (int i = 0; i < slots.count; i++) {
        const Slot *slot = &slots.items[i];
        if (slot->name ? strcmp(slot->name, name) == 0 : i == place) return slot->variables;
    }
    return (Variables){0};
}

bool same_variables(Variables a, Variables b) {
    for (int i = 0; i < a.count && a.count == b.count; i++)
        if (a.items[i] != b.items[i]) return false;
    return a.count == b.count;
}

bool variables_hold(Variables variables, const Variable *variable) {
    for (int i = 0; i < variables.count; i++)
        if (variables.items[i] == variable) return true;
    return false;
}

bool source_op_is(const SourceOp *op, const char *type) {
    size_t length = strlen(type);
    return !strncmp(op->type, type, length) &&
           (!op->type[length] || !strcmp(op->type + length, "_"));
}

bool source_op_among(const SourceOp *op, const char *const *types, int count) {
    for (int i = 0; i < count; i++)
        if (source_op_is(op, types[i])) return true;
    return false;
}

Variables source_reads(Arena *arena, const SourceOp *op) {
    Variables all = slot_variables(arena, op->inputs);
    for (int i = 0; i < op->blocks.count; i++) append(arena, &all, op->blocks.items[i]->read);
    return all;
}

Variables source_writes(Arena *arena, const SourceOp *op) {
    Variables all = slot_variables(arena, op->outputs);
    for (int i = 0; i < op->blocks.count; i++) append(arena, &all, op->blocks.items[i]->written);
    return all;
}

static Variables declared_outside(Arena *arena, Variables all, int depth) {
    Variables outer = {0};
    Map *seen = map_create(arena);
    for (int i = 0; i < all.count; i++) {
        Variable *variable = all.items[i];
        void **slot = map_slot(seen, &variable->id, sizeof variable->id);
        if (!*slot && (variable->depth < depth || variable->is_weight))
            VEC_PUSH(arena, &outer, variable);
        *slot = variable;
    }
    return outer;
}

void source_close_block(Arena *arena, SourceBlock *block, int depth) {
    Variables read = {0}, written = {0};
    for (int i = 0; i < block->ops.count; i++) {
        append(arena, &read, source_reads(arena, &block->ops.items[i]));
        append(arena, &written, source_writes(arena, &block->ops.items[i]));
    }
    append(arena, &read, block->results);
    block->read = declared_outside(arena, read, depth);
    block->written = declared_outside(arena, written, depth);
}

void source_add_port(Source *source, Ports *ports, const char *name, Variable *variable,
                     int64_t column) {
    Port port = {name, variable, column, source->ops.count};
    int at = ports->count;
    VEC_PUSH(source->arena, ports, port);
    for (; at > 0 && ports->items[at - 1].column > column; at--)
        ports->items[at] = ports->items[at - 1];
    ports->items[at] = port;
}

const SourceAttr *source_attr(const SourceOp *op, const char *name) {
    for (int i = 0; i < op->attrs.count; i++)
        if (strcmp(op->attrs.items[i].name, name) == 0) return &op->attrs.items[i];
    return NULL;
}

int64_t source_integer(const SourceOp *op, const char *name, int64_t fallback) {
    const SourceAttr *attr = source_attr(op, name);
    bool given = attr && attr->kind == SOURCE_NUMBERS && tensor_count(&attr->numbers) == 1;
    return given ? tensor_get_int(&attr->numbers, 0) : fallback;
}
