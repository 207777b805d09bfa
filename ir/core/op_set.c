#include "ir/core/op_set.h"

#include <ctype.h>
#include <string.h>

#include "ir/core/internal.h"
#include "ir/core/shadowing.h"
#include "ir/formats/foreign.h"

/* OpDef grows at its end. This is its size in the first ABI. */
#define OLDEST_OPDEF_SIZE (offsetof(OpDef, kernel) + sizeof(const CKernel *))

typedef struct Mapping {
    ImportFunction *import;
} Mapping;

struct OpSet {
    Arena *arena;
    Diag *diag;
    VEC(const OpDef *) defs;
    Map *by_name, *mappings[SOURCE_FORMAT_COUNT];
};

OpSet *op_set_create(Arena *arena, Diag *diag) {
    OpSet *set = NEW(arena, OpSet);
    *set = (OpSet){arena, diag, .by_name = map_create(arena)};
    for (int i = 0; i < SOURCE_FORMAT_COUNT; i++) set->mappings[i] = map_create(arena);
    return set;
}

const OpDef *op_set_find_added(const OpSet *set, const char *name) {
    return set && set->defs.count ? map_get(set->by_name, name) : NULL;
}

const OpDef *op_set_find(const OpSet *set, const char *name) {
    const OpDef *def = opdef_find(name);
    return def ? def : op_set_find_added(set, name);
}

const OpDef *op_set_at(const OpSet *set, int index) {
    int added = set ? set->defs.count : 0;
    return index >= 0 && index < added ? set->defs.items[index] : opdef_at(index - added);
}

void program_use_ops(Program *program, const OpSet *set) { program->ops = set; }
const OpSet *program_ops(const Program *program) { return program->ops; }

/* ---- Definitions ---- */

static bool is_identifier(const char *name) {
    if (!name || !*name || isdigit((unsigned char)*name)) return false;
    while (isalnum((unsigned char)*name) || *name == '_') name++;
    return !*name;
}

/* Each of these returns what is wrong, or NULL. */
static const char *fault_in_attrs(Arena *arena, const OpDef *def) {
    for (const AttrDef *attr = def->attrs; attr && attr->name; attr++) {
        const char *fault = NULL;
        if (!is_identifier(attr->name))
            fault = "is not named by an identifier";
        else if (opdef_find_attr(def, attr->name) != attr)
            fault = "is declared twice";
        else if ((unsigned)attr->kind > ATTR_TENSOR || (unsigned)attr->use > ATTR_ANNOTATION)
            fault = "has an unknown kind or use";
        else if (attr->kind == ATTR_TENSOR && attr->use == ATTR_DEFAULTED)
            fault = "is a tensor, which can have no default";
        else if (def->kernel && strcmp(attr->name, "offsets") == 0)
            fault = "has a name that is kept for the memory plan";
        if (fault) return arena_printf(arena, "the attribute '%s' %s", attr->name, fault);
    }
    return NULL;
}

static const char *fault_in(const OpSet *set, const OpDef *def) {
    if (!is_identifier(def->name)) return "expected a name of letters, digits and underscores";
    if (op_name_is_reserved(def->name)) return "a built-in op has that name";
    if (op_set_find_added(set, def->name)) return "an op of that name is already defined";
    if (!def->decompose == !def->kernel) return "expected either a decomposition or a kernel";
    if (def->op_class != CLASS_COMPOSITE && !(def->op_class == CLASS_C_KERNEL && def->kernel))
        return "its class must be left out: it follows from the decomposition or the kernel";
    if (def->kernel && !def->infer) return "an op with a kernel needs `infer`";
    if (def->kernel &&
        !(def->kernel->function && def->kernel->source && is_identifier(def->kernel->name)))
        return "expected a kernel that is made by C_KERNEL";
    if (def->operands < ANY_NUMBER || def->optional_operands < 0)
        return "the number of operands is negative";
    if (def->extra_results < 0 || def->extra_results >= MAX_RANK)
        return arena_printf(set->arena, "expected 0 to %d extra results, found %d", MAX_RANK - 1,
                            def->extra_results);
    return fault_in_attrs(set->arena, def);
}

static const AttrDef *with_memory_plan(Arena *arena, const AttrDef *attrs) {
    int count = 0;
    while (attrs && attrs[count].name) count++;
    AttrDef *all = NEW_ARRAY(arena, AttrDef, count + 2);
    for (int i = 0; i < count; i++) all[i] = attrs[i];
    all[count] = (AttrDef){"offsets", ATTR_INTS, ATTR_ANNOTATION};
    return all;
}

bool op_set_add_sized(OpSet *set, const OpDef *def, size_t size) {
    if (!def) return diag_error(set->diag, "expected the definition of an op, found NULL");
    if (size < OLDEST_OPDEF_SIZE || size > sizeof(OpDef))
        return diag_error(set->diag, "expected an OpDef of %zu bytes, found one of %zu",
                          sizeof(OpDef), size);
    OpDef *copy = NEW(set->arena, OpDef);
    memcpy(copy, def, size);
    const char *fault = fault_in(set, copy);
    if (fault)
        return diag_error(set->diag, "cannot define the op '%s': %s", copy->name ? copy->name : "",
                          fault);
    if (!copy->summary) copy->summary = "";
    if (copy->kernel) {
        copy->op_class = CLASS_C_KERNEL;
        copy->attrs = with_memory_plan(set->arena, copy->attrs);
    }
    VEC_PUSH(set->arena, &set->defs, copy);
    map_put(set->by_name, copy->name, copy);
    if (opdef_find(copy->name)) {
        copy->name = arena_printf(set->arena, "%s" SHADOW_SUFFIX, copy->name);
        map_put(set->by_name, copy->name, copy);
    }
    return true;
}

/* ---- Mappings ---- */

ImportFunction *op_set_importer(const OpSet *set, SourceFormat format, const char *type) {
    const Mapping *mapping = set ? map_get(set->mappings[format], type) : NULL;
    return mapping ? mapping->import : NULL;
}

bool op_set_map(OpSet *set, SourceFormat format, const char *type, ImportFunction *import) {
    static const char *const format_names[SOURCE_FORMAT_COUNT] = {"Paddle", "ONNX"};
    if ((unsigned)format >= SOURCE_FORMAT_COUNT || !type || !*type)
        return diag_error(set->diag,
                          "a mapping needs SOURCE_PADDLE or SOURCE_ONNX, and an op type");
    const char *fault = NULL, *domain_end = format == SOURCE_ONNX ? strrchr(type, ':') : NULL;
    if (format_reserves(format, type))
        fault = "pgc reads it itself";
    else if (op_set_importer(set, format, type))
        fault = "it is already mapped";
    else if (!import && !op_set_find(set, domain_end ? domain_end + 1 : type))
        fault = "there is no import function, and no op of that name";
    if (fault)
        return diag_error(set->diag, "cannot map the %s op '%s': %s", format_names[format], type,
                          fault);
    Mapping mapping = {import ? import : import_by_name};
    map_put(set->mappings[format], type, arena_copy(set->arena, &mapping, sizeof mapping));
    return true;
}
