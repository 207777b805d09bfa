/* The attributes of an op. */
#include <string.h>

#include "ir/core/internal.h"

const AttrDef *opdef_find_attr(const OpDef *def, const char *name) {
    for (const AttrDef *attr = def->attrs; attr && attr->name; attr++)
        if (!strcmp(attr->name, name)) return attr;
    return NULL;
}

int op_attr_count(const Op *op) { return op->attr_count; }

const Attr *op_attr_at(const Op *op, int index) { return &op->attrs[index]; }

const Attr *op_find_attr(const Op *op, const char *name) {
    for (int i = 0; i < op->attr_count; i++)
        if (!strcmp(op->attrs[i].name, name)) return &op->attrs[i];
    return NULL;
}

static const Attr *attr_or_zero(const Op *op, const char *name) {
    static const Attr zero = {.dims = {0}};
    const Attr *attr = op_find_attr(op, name);
    return attr ? attr : &zero;
}

int64_t op_int(const Op *op, const char *name) { return attr_or_zero(op, name)->integer; }
double op_float(const Op *op, const char *name) { return attr_or_zero(op, name)->real; }
bool op_bool(const Op *op, const char *name) { return attr_or_zero(op, name)->integer != 0; }
const char *op_string(const Op *op, const char *name) { return attr_or_zero(op, name)->string; }
DType op_dtype(const Op *op, const char *name) { return attr_or_zero(op, name)->dtype; }
Ints op_ints(const Op *op, const char *name) { return attr_or_zero(op, name)->ints; }
Dims op_dims(const Op *op, const char *name) { return attr_or_zero(op, name)->dims; }

void op_remove_annotation(Op *op, const char *name) {
    int kept = 0;
    for (int i = 0; i < op->attr_count; i++)
        if (strcmp(op->attrs[i].name, name) != 0) op->attrs[kept++] = op->attrs[i];
    op->attr_count = kept;
}

void op_put_attr(Op *op, Attr attr) {
    const AttrDef *def = opdef_find_attr(op->def, attr.name);
    op_remove_annotation(op, attr.name);
    int place = op->attr_count++;
    for (; place > 0 && opdef_find_attr(op->def, op->attrs[place - 1].name) > def; place--)
        op->attrs[place] = op->attrs[place - 1];
    attr.name = def->name;
    op->attrs[place] = attr;
}

void op_annotate(Op *op, Attr attr) {
    const AttrDef *def = opdef_find_attr(op->def, attr.name);
    if (!def || def->use != ATTR_ANNOTATION || def->kind != attr.kind) return;
    if (attr.kind == ATTR_STRING)
        attr.string = arena_strdup(op->parent->function->program->arena, attr.string);
    op_put_attr(op, attr);
}
