/* PIR, the JSON format of Paddle 3. A value that is a list of tensors becomes a slot with a
 * variable for each, so the ops that only pack and unpack lists disappear here. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "ir/formats/json.h"
#include "ir/formats/limits.h"
#include "ir/formats/paddle/source.h"

enum { NEWEST_VERSION = 4 };

typedef struct Parser {
    Source *source;
    Arena *arena;
    Diag *diag;
    Map *values;        /* from an id to its Variables */
    SourceBlock *block; /* that is being read; NULL for the program's own */
    int depth;
} Parser;

static const char *string_or_empty(const json_t *json) {
    return json_is_string(json) ? json_string_value(json) : "";
}

static const char *tag(const json_t *object) {
    return string_or_empty(json_object_get(object, "#"));
}

static bool has_tag(const json_t *object, const char *name) {
    return strcmp(tag(object), name) == 0;
}

static json_t *data(const json_t *object) { return json_object_get(object, "D"); }

static json_t *first_in(const json_t *object, const char *key) {
    return json_array_get(json_object_get(object, key), 0);
}

/* ---- Attributes ---- */

/* JSON has no NaN or infinity: they are spelt out under another key. */
static json_t *payload(const json_t *typed) {
    if (has_tag(typed, "1.a_scalar")) return json_array_get(data(typed), 1);
    return data(typed) ? data(typed) : json_object_get(typed, "VD");
}

static json_t *item_at(json_t *list, size_t index) {
    json_t *item = json_is_array(list) ? json_array_get(list, index) : list;
    return json_is_object(item) ? payload(item) : item;
}

static bool store_number(Tensor *numbers, int64_t position, const json_t *item) {
    const char *word = string_or_empty(item);
    if (json_is_boolean(item))
        tensor_set_int(numbers, position, json_is_true(item));
    else if (json_is_integer(item))
        tensor_set_int(numbers, position, json_integer_value(item));
    else if (json_is_real(item))
        tensor_set_float(numbers, position, json_real_value(item));
    else if (strcasecmp(word, "nan") == 0)
        tensor_set_float(numbers, position, NAN);
    else if (strcasecmp(word, "inf") == 0)
        tensor_set_float(numbers, position, INFINITY);
    else if (strcasecmp(word, "-inf") == 0)
        tensor_set_float(numbers, position, -INFINITY);
    else
        return false;
    return true;
}

static SourceAttr parse_numbers(Arena *arena, const char *name, json_t *list) {
    size_t count = json_is_array(list) ? json_array_size(list) : 1;
    DType dtype = I64;
    for (size_t i = 0; i < count; i++)
        if (json_is_real(item_at(list, i)) || json_is_string(item_at(list, i))) dtype = F64;
    SourceAttr attr = source_numbers(arena, name, dtype, count);
    for (size_t i = 0; i < count; i++)
        if (!store_number(&attr.numbers, (int64_t)i, item_at(list, i))) return (SourceAttr){name};
    return attr;
}

static SourceAttr parse_attr(Arena *arena, const json_t *from) {
    const char *name = string_or_empty(json_object_get(from, "N"));
    const json_t *typed = json_object_get(from, "AT");
    if (!json_is_string(data(typed))) return parse_numbers(arena, name, payload(typed));

    const char *text = json_string_value(data(typed));
    const Element *element = element_named(text);
    bool is_undefined = strncasecmp(text, "undefined", strlen("undefined")) == 0;
    if (!has_tag(typed, "1.a_dtype") || (!element && !is_undefined))
        return (SourceAttr){name, SOURCE_TEXT, .text = text};
    SourceAttr code = source_numbers(arena, name, I64, 1);
    tensor_set_int(&code.numbers, 0, element ? element->code : -1);
    return code;
}

/* ---- Values ---- */

static void declare(Variable *variable, const json_t *type) {
    const json_t *sizes = json_array_get(data(type), 1);
    if (!has_tag(type, "0.t_dtensor") || json_array_size(sizes) > MAX_RANK) return;
    variable->element = element_named(tag(json_array_get(data(type), 0)));
    variable->shape.count = (int)json_array_size(sizes);
    for (int i = 0; i < variable->shape.count; i++) {
        int64_t size = json_integer_value(json_array_get(sizes, (size_t)i));
        variable->shape.at[i] = size < 0 ? -1 : size;
    }
}

static int64_t id_of(const json_t *value) {
    const json_t *id = json_object_get(value, "%");
    return json_integer_value(id ? id : json_object_get(value, "#")); /* a block's argument */
}

static const char *id_name(Parser *p, const json_t *value) {
    return arena_printf(p->arena, "%%%lld", (long long)id_of(value));
}

static void define(Parser *p, const json_t *result, Variables variables) {
    int64_t id = id_of(result);
    *map_slot(p->values, &id, sizeof id) = arena_copy(p->arena, &variables, sizeof variables);
}

static Variables one_variable(Parser *p, Variable *variable) {
    Variables variables = {0};
    variables_add(p->arena, &variables, variable);
    return variables;
}

static void alias(Parser *p, const json_t *result, Variable *variable) {
    define(p, result, one_variable(p, variable));
    map_put(p->source->by_name, id_name(p, result), variable);
}

static Variables parse_result(Parser *p, const json_t *result, const char *name) {
    const json_t *type = json_object_get(result, "TT");
    bool is_list = has_tag(type, "0.t_vec");
    Variables variables = {0};
    for (size_t i = 0; i < (is_list ? json_array_size(data(type)) : 1); i++) {
        const char *item = is_list ? arena_printf(p->arena, "%s.%zu", name, i) : name;
        Variable *variable = source_variable(p->source, item);
        variable->depth = p->depth;
        declare(variable, is_list ? json_array_get(data(type), i) : type);
        if (has_tag(type, "1.t_dense_tensor_array")) source_declare_array(p->source, variable);
        variables_add(p->arena, &variables, variable);
    }
    define(p, result, variables);
    return variables;
}

/* Id 0 is an operand left out. One that nothing defines is reported when it is read. */
static Variables parse_operand(Parser *p, const json_t *operand) {
    int64_t id = id_of(operand);
    if (id == 0) return (Variables){0};
    const Variables *known = map_find(p->values, &id, sizeof id);
    return known ? *known : one_variable(p, source_variable(p->source, id_name(p, operand)));
}

/* ---- Ops ---- */

/* The one tensor that an op gives a name to; NULL on an error. */
static Variable *parse_named(Parser *p, const json_t *result, const char *name, const char *what) {
    Variables variables = *name ? parse_result(p, result, name) : (Variables){0};
    if (variables.count == 1) return variables.items[0];
    diag_error(p->diag, "%s %s: expected one tensor with a name", what, id_name(p, result));
    return NULL;
}

static const char *name_attr(const SourceOp *op, const char *attr_name) {
    const SourceAttr *attr = source_attr(op, attr_name);
    return attr && attr->kind == SOURCE_TEXT ? attr->text : "";
}

static bool add_weight(Parser *p, const json_t *result, const char *name) {
    Variable *variable = parse_named(p, result, name, "weight");
    if (variable) variable->is_weight = true;
    return variable != NULL;
}

/* The state of an rnn's dropout is a parameter that is not saved. It is read as left out. */
static bool add_parameter(Parser *p, const json_t *from) {
    const json_t *result = json_object_get(from, "O"), *is_saved = first_in(from, "OA");
    const char *name = string_or_empty(json_array_get(json_object_get(from, "A"), 3));
    if (!strstr(name, "dropout_state") || !is_saved || json_integer_value(is_saved))
        return add_weight(p, result, name);
    define(p, result, (Variables){0});
    return true;
}

static bool is_persistable(const Parser *p, const json_t *op) {
    const json_t *attrs = json_object_get(op, "OA");
    for (size_t i = 0; i < json_array_size(attrs); i++) {
        SourceAttr attr = parse_attr(p->arena, json_array_get(attrs, i));
        if (strcmp(attr.name, "persistable") == 0 && attr.kind == SOURCE_NUMBERS)
            return tensor_count(&attr.numbers) == 1 && tensor_get_int(&attr.numbers, 0);
    }
    return false;
}

static bool add_input(Parser *p, const json_t *from, const SourceOp *op) {
    const char *name = name_attr(op, "name");
    if (is_persistable(p, from)) return add_weight(p, first_in(from, "O"), name);
    Ports *inputs = &p->source->inputs;
    Variable *variable = parse_named(p, first_in(from, "O"), name, "input");
    if (variable)
        source_add_port(p->source, inputs, name, variable,
                        source_integer(op, "col", inputs->count));
    return variable != NULL;
}

static bool add_output(Parser *p, const json_t *from, const SourceOp *op, Variables operands) {
    const char *name = name_attr(op, "name");
    if (operands.count != 1)
        return diag_error(p->diag, "fetch '%s': expected one tensor, found %d", name,
                          operands.count);
    Ports *outputs = &p->source->outputs;
    source_add_port(p->source, outputs, *name ? name : operands.items[0]->name, operands.items[0],
                    source_integer(op, "col", outputs->count));
    define(p, first_in(from, "O"), operands);
    return true;
}

/* `split` gives every item of a list, and `slice` the one at `index`. */
static bool unpack(Parser *p, const json_t *from, const SourceOp *op, Variables list) {
    const json_t *results = json_object_get(from, "O");
    const SourceAttr *index = source_attr(op, "index");
    bool has_index = index && index->kind == SOURCE_NUMBERS && tensor_count(&index->numbers) == 1;
    int64_t at = has_index ? tensor_get_int(&index->numbers, 0) : 0;
    for (size_t i = 0; i < json_array_size(results); i++, at++) {
        const json_t *result = json_array_get(results, i);
        if (at < 0 || at >= list.count)
            return diag_error(p->diag, "%s is item %lld of a list of %d", id_name(p, result),
                              (long long)at, list.count);
        alias(p, result, list.items[at]);
    }
    return true;
}

static bool combine(Parser *p, const json_t *from, const SourceOp *op) {
    for (int i = 0; i < op->inputs.count; i++)
        if (op->inputs.items[i].variables.count != 1)
            return diag_error(p->diag, "%s: expected a list of tensors, found a list of lists",
                              id_name(p, first_in(from, "O")));
    define(p, first_in(from, "O"), slot_variables(p->arena, op->inputs));
    return true;
}

static bool is_one_value(Variables variables) {
    return variables.count && variables.count == (variables.items[0]->row_counts ? 2 : 1);
}

/* The operand that a result overwrites, or -1. Such an op's name ends in an underscore. */
static int64_t overwritten(const SourceOp *op, size_t results, size_t index) {
    static const struct {
        const char *type;
        Ints operands; /* by result */
    } known[] = {
        {"adam_", {7, {0, 3, 4, 5, 6, 7, 8}}},
        {"adamw_", {7, {0, 3, 4, 5, 6, 7, 8}}},
        {"assign_out_", {1, {1}}},
        {"batch_norm_", {3, {-1, 1, 2}}},
        {"momentum_", {3, {0, 2, 4}}},
        {"sgd_", {2, {0, 3}}},
        {"share_data_", {0}},
        {"where_", {1, {1}}},
        {"sync_batch_norm_", {3, {-1, 1, 2}}},
    };
    for (int i = 0; i < COUNT_OF(known); i++)
        if (strcmp(op->type, known[i].type) == 0)
            return index < (size_t)known[i].operands.count ? known[i].operands.at[index] : -1;
    const char *underscore = strrchr(op->type, '_');
    return underscore && !underscore[1] && results == 1 ? 0 : -1;
}

static Variables parse_output(Parser *p, const SourceOp *op, const json_t *results, size_t index) {
    const json_t *result = json_array_get(results, index);
    int64_t target = overwritten(op, json_array_size(results), index);
    if (target < 0 || target >= op->inputs.count)
        return parse_result(p, result, id_name(p, result));
    Variables operand = op->inputs.items[target].variables;
    if (operand.count == 0 && index > 0) return operand;
    if (!is_one_value(operand)) return parse_result(p, result, id_name(p, result));
    alias(p, result, operand.items[0]);
    return operand;
}

/* An op that gives its operand a name is an assignment to the variable of that name. */
static void name_operand(Parser *p, SourceOp *op, const char *name) {
    Variable *variable = source_variable(p->source, name);
    *op = (SourceOp){"assign", op->inputs};
    VEC_PUSH(p->arena, &op->outputs, (Slot){NULL, one_variable(p, variable)});
}

/* `detach` makes a twin, which sees whatever later overwrites the other. */
static void add_op(Parser *p, SourceOp op) {
    SourceOps *ops = p->block ? &p->block->ops : &p->source->ops;
    VEC_PUSH(p->arena, ops, op);
    Variables read = slot_variables(p->arena, op.inputs);
    Variables written = slot_variables(p->arena, op.outputs);
    for (int i = 0; i < written.count; i++) {
        Variable *changed = written.items[i];
        for (Variable *twin = changed->twin; twin && twin != changed; twin = twin->twin) {
            SourceOp copy = {"share_data_"};
            VEC_PUSH(p->arena, &copy.inputs, (Slot){NULL, one_variable(p, changed)});
            VEC_PUSH(p->arena, &copy.outputs, (Slot){NULL, one_variable(p, twin)});
            VEC_PUSH(p->arena, ops, copy);
        }
    }
    if (strcmp(op.type, "share_data_") != 0 || read.count != 1 || written.count != 1) return;
    Variable *original = read.items[0], *twin = written.items[0];
    if (twin->twin || twin == original) return;
    twin->twin = original->twin ? original->twin : original;
    original->twin = twin;
}

static bool parse_op(Parser *p, const json_t *from);

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_BLOCK_DEPTH
static bool parse_block(const Parser *outer, const json_t *from, SourceOp *owner) {
    if (outer->depth == MAX_BLOCK_DEPTH)
        return diag_error(outer->diag, "blocks are nested more than %d deep", MAX_BLOCK_DEPTH);
    Parser p = *outer;
    p.block = NEW(p.arena, SourceBlock);
    p.depth++;
    const json_t *arguments = json_object_get(from, "args"), *ops = json_object_get(from, "ops");
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        const json_t *argument = json_array_get(arguments, i);
        Variables variables = parse_result(&p, argument, id_name(&p, argument));
        for (int k = 0; k < variables.count; k++)
            VEC_PUSH(p.arena, &p.block->arguments, variables.items[k]);
    }
    for (size_t i = 0; i < json_array_size(ops); i++)
        if (!parse_op(&p, json_array_get(ops, i))) return false;
    source_close_block(p.arena, p.block, p.depth);
    VEC_PUSH(p.arena, &owner->blocks, p.block);
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_BLOCK_DEPTH
static bool parse_op(Parser *p, const json_t *from) {
    const json_t *attrs = json_object_get(from, "A"), *operands = json_object_get(from, "I");
    const json_t *results = json_object_get(from, "O");
    if (has_tag(from, "p")) return add_parameter(p, from);
    if (!*tag(from)) return diag_error(p->diag, "expected an op, found an item without a \"#\"");

    /* Dialect 1 holds the ordinary ops; the others keep their prefix. */
    SourceOp op = {strncmp(tag(from), "1.", 2) == 0 ? tag(from) + 2 : tag(from)};
    for (size_t i = 0; i < json_array_size(attrs); i++)
        VEC_PUSH(p->arena, &op.attrs, parse_attr(p->arena, json_array_get(attrs, i)));
    for (size_t i = 0; i < json_array_size(operands); i++)
        VEC_PUSH(p->arena, &op.inputs, (Slot){NULL, parse_operand(p, json_array_get(operands, i))});

    if (has_tag(from, "1.data") || has_tag(from, "1.feed")) return add_input(p, from, &op);
    if (has_tag(from, "1.fetch"))
        return add_output(p, from, &op, slot_variables(p->arena, op.inputs));
    if (has_tag(from, "0.combine")) return combine(p, from, &op);
    if (has_tag(from, "0.split") || has_tag(from, "0.slice"))
        return unpack(p, from, &op, slot_variables(p->arena, op.inputs));

    if (has_tag(from, "2.yield") && p->block) {
        p->block->results = slot_variables(p->arena, op.inputs);
        return true;
    }

    if (has_tag(from, "0.set_parameter")) name_operand(p, &op, name_attr(&op, "parameter_name"));
    if (has_tag(from, "0.shadow_output")) name_operand(p, &op, name_attr(&op, "output_name"));

    const json_t *regions = json_object_get(from, "regions");
    for (size_t i = 0; i < json_array_size(regions); i++)
        if (!parse_block(p, first_in(json_array_get(regions, i), "blocks"), &op)) return false;
    for (size_t i = 0; i < json_array_size(results); i++)
        VEC_PUSH(p->arena, &op.outputs, (Slot){NULL, parse_output(p, &op, results, i)});
    add_op(p, op);
    return true;
}

/* Each op has one list of results under this key. */
static size_t count_ops(Bytes file) {
    static const char key[] = "\"O\"";
    size_t count = 0;
    for (size_t i = 0; i + strlen(key) <= file.size; i++)
        count += memcmp(file.data + i, key, strlen(key)) == 0;
    return count;
}

bool parse_pir(Source *source, Bytes file, Diag *diag) {
    if (!check_limit(count_ops(file), MAX_SOURCE_OPS, "ops", diag)) return false;
    const json_t *root =
        parse_json(source->arena, file, 0, "expected a PIR program, found broken JSON", diag);
    if (!root) return false;

    const json_t *header = json_object_get(root, "base_code");
    const json_t *block = first_in(first_in(json_object_get(root, "program"), "regions"), "blocks");
    const json_t *ops = json_object_get(block, "ops");
    if (strcmp(string_or_empty(json_object_get(header, "magic")), "pir") != 0 ||
        !json_is_array(ops))
        return diag_error(diag, "expected a PIR program, with \"base_code\" and \"program\", found "
                                "other JSON");
    long long version = json_integer_value(json_object_get(header, "version"));
    if (version > NEWEST_VERSION)
        return diag_error(diag, "expected a PIR version up to %d, found %lld", NEWEST_VERSION,
                          version);

    Parser parser = {source, source->arena, diag, map_create(source->arena)};
    source->format = FORMAT_PIR;
    for (size_t i = 0; i < json_array_size(ops); i++)
        if (!parse_op(&parser, json_array_get(ops, i))) return false;
    return true;
}
