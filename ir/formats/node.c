#include "ir/formats/node.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ir/formats/evaluate.h"

SourceAttr source_numbers(Arena *arena, const char *name, DType dtype, size_t count) {
    Tensor numbers = {dtype, INTS((int64_t)count), NEW_ARRAY(arena, int64_t, count)};
    return (SourceAttr){name, SOURCE_NUMBERS, numbers};
}

const char *attr_text(Arena *arena, const SourceAttr *attr) {
    if (attr->kind == SOURCE_TEXT) return arena_printf(arena, "\"%s\"", attr->text);
    if (attr->kind != SOURCE_NUMBERS) return "...";
    int64_t count = tensor_count(&attr->numbers);
    Text text = text_create(arena);
    for (int64_t i = 0; i < count && i < MAX_RANK; i++)
        text_printf(&text, "%s%g", i ? ", " : "", tensor_get_float(&attr->numbers, i));
    if (count == 1) return text.data;
    return arena_printf(arena, "[%s%s]", text.data, count > MAX_RANK ? ", ..." : "");
}

Value *node_error(Node *n, const char *format, ...) {
    va_list args;
    va_start(args, format);
    /* Later errors tend to follow from the first. */
    if (!n->has_poison && n->errors.count == 0)
        VEC_PUSH(n->arena, &n->errors, arena_vprintf(n->arena, format, args));
    va_end(args);
    return ir_poison(n->b);
}

Value *node_refuse(Node *n, const char *format, ...) {
    va_list args;
    va_start(args, format);
    VEC_PUSH(n->arena, &n->errors, arena_vprintf(n->arena, format, args));
    va_end(args);
    return ir_poison(n->b);
}

Value *node_results(Node *n, Values results) {
    n->results.at =
        arena_copy(n->arena, (const void *)results.at, (size_t)results.count * sizeof(Value *));
    n->results.count = results.count;
    return results.count ? results.at[0] : node_error(n, "it has no results");
}

Value *node_skip(Node *n) {
    for (int i = 0; i < n->arguments.count; i++) n->arguments.items[i].is_read = true;
    return ir_poison(n->b);
}

bool node_check_rank(Node *n, const Value *x, int least, int most) {
    int rank = value_rank(x);
    if (rank >= least && rank <= most) return true;
    const char *bound = rank < least ? "at least " : "at most ";
    node_error(n, "expected an operand of rank %s%d, found %s", least == most ? "" : bound,
               rank < least ? least : most, ir_type_name(n->b, x));
    return false;
}

int node_axis(Node *n, int64_t axis, int rank) {
    int64_t limit = rank ? rank : 1;
    if (axis >= -limit && axis < limit && limit <= MAX_RANK)
        return (int)(axis < 0 ? axis + limit : axis);
    if (limit > MAX_RANK)
        node_error(n, "expected at most %d axes, found %d", MAX_RANK, rank);
    else
        node_error(n, "expected an axis from %d to %d, found %lld", (int)-limit, (int)limit - 1,
                   (long long)axis);
    return 0;
}

void node_refuse_argument(Node *n, const Argument *argument) {
    if (argument->attr)
        node_refuse(n, "unsupported attribute %s = %s", argument->source_name,
                    attr_text(n->arena, argument->attr));
    else
        node_refuse(n, "unsupported input %s", argument->source_name);
}

/* ---- Tensors ---- */

static Argument *find(Node *n, const char *name) {
    for (int i = 0; i < n->arguments.count; i++) {
        Argument *argument = &n->arguments.items[i];
        if (strcmp(argument->name, name) != 0) continue;
        argument->is_read = true;
        if (argument->attr || argument->values.count) return argument;
    }
    return NULL;
}

bool arg_given(Node *n, const char *name) { return find(n, name) != NULL; }

Values arg_values(Node *n, const char *name) {
    const Argument *argument = find(n, name);
    if (argument && !argument->attr) return argument->values;
    Value **poison = NEW(n->arena, Value *);
    *poison = node_error(n, "its operand %s is missing", name);
    return (Values){poison, 1};
}

Value *arg_value(Node *n, const char *name) {
    Values values = arg_values(n, name);
    if (values.count == 1) return values.at[0];
    return node_error(n, "expected one tensor as its %s, found %d", name, values.count);
}

Value *arg_optional(Node *n, const char *name) {
    return arg_given(n, name) ? arg_value(n, name) : NULL;
}

/* ---- Numbers ---- */

/* fill_constant keeps its value as text, since its float attribute would round it. */
static bool parse_number(Arena *arena, const char *text, Tensor *numbers) {
    char *end = NULL;
    errno = 0;
    int64_t integer = strtoll(text, &end, 10);
    bool is_integer = !*end && !errno;
    *numbers = source_numbers(arena, NULL, is_integer ? I64 : F64, 1).numbers;
    if (is_integer)
        tensor_set_int(numbers, 0, integer);
    else
        tensor_set_float(numbers, 0, strtod(text, &end));
    return *text && !*end;
}

static bool known_dims(const Argument *argument, Dim *items, int *count) {
    *count = 0;
    for (int i = 0; i < argument->values.count; i++) {
        Dim part[MAX_KNOWN];
        int added = 0;
        if (!value_known_elements(argument->values.at[i], part, &added)) return false;
        if (*count + added > MAX_KNOWN) return false;
        for (int k = 0; k < added; k++) items[(*count)++] = part[k];
    }
    return true;
}

static bool known_numbers(Node *n, const Argument *argument, Tensor *numbers) {
    const SourceAttr *attr = argument->attr;
    if (attr && attr->kind == SOURCE_TEXT) return parse_number(n->arena, attr->text, numbers);
    if (attr) {
        *numbers = attr->numbers;
        return attr->kind == SOURCE_NUMBERS;
    }
    const Tensor *constant = value_constant(argument->values.at[0]);
    if (constant && argument->values.count == 1) {
        *numbers = *constant;
        return true;
    }
    Dim items[MAX_KNOWN];
    int count = 0;
    if (!known_dims(argument, items, &count)) return false;
    *numbers = source_numbers(n->arena, NULL, I64, (size_t)count).numbers;
    for (int i = 0; i < count; i++) {
        if (!dim_is_constant(items[i])) return false;
        tensor_set_int(numbers, i, items[i].constant);
    }
    return true;
}

Tensor arg_numbers(Node *n, const char *name) {
    const Argument *argument = find(n, name);
    Tensor numbers;
    if (argument && known_numbers(n, argument, &numbers)) return numbers;
    if (argument && argument->values.count == 1 &&
        evaluate_small(n->arena, argument->values.at[0], THROUGH_WEIGHTS, &numbers))
        return numbers;
    if (argument && argument->attr)
        node_refuse(n, "expected numbers in the attribute %s", argument->source_name);
    else if (argument)
        node_error(n,
                   "unsupported input %s, whose value is not known until the program runs; "
                   "--const or --shape may fix it",
                   argument->source_name);
    return (Tensor){I64, INTS(0)};
}

/* False if the argument is left out or wrong. */
static bool one_number(Node *n, const char *name, Tensor *number) {
    *number = arg_numbers(n, name);
    int64_t count = tensor_count(number);
    if (count > 1)
        node_error(n, "expected one number as its %s, found %lld", name, (long long)count);
    return count == 1;
}

int64_t arg_int(Node *n, const char *name, int64_t fallback) {
    Tensor number;
    return one_number(n, name, &number) ? tensor_get_int(&number, 0) : fallback;
}

double arg_float(Node *n, const char *name, double fallback) {
    Tensor number;
    return one_number(n, name, &number) ? tensor_get_float(&number, 0) : fallback;
}

bool arg_bool(Node *n, const char *name, bool fallback) { return arg_int(n, name, fallback) != 0; }

/* A float weight is known, but must stay an operand if it is ever to be trained. */
static bool settled_numbers(Node *n, const Argument *argument, Tensor *numbers) {
    const Value *first = argument->attr ? NULL : argument->values.at[0];
    if (first && value_op_if(first, "param") && dtype_is_float(value_dtype(first))) return false;
    return known_numbers(n, argument, numbers);
}

bool arg_is_known(Node *n, const char *name) {
    const Argument *argument = find(n, name);
    Tensor numbers;
    return !argument || known_numbers(n, argument, &numbers);
}

bool arg_is(Node *n, const char *name, double value) {
    const Argument *argument = find(n, name);
    Tensor number;
    if (!argument) return true;
    return settled_numbers(n, argument, &number) && tensor_count(&number) == 1 &&
           tensor_get_float(&number, 0) == value;
}

Value *arg_scalar(Node *n, const char *name, DType dtype, double fallback) {
    const Argument *argument = find(n, name);
    Tensor number;
    if (argument && !argument->attr && !settled_numbers(n, argument, &number))
        return ir_cast(n->b, ir_reshape(n->b, arg_value(n, name), (Dims){0}), dtype);
    if (!one_number(n, name, &number)) return ir_scalar(n->b, dtype, fallback);
    if (dtype_is_float(number.dtype)) return ir_scalar(n->b, dtype, tensor_get_float(&number, 0));
    return ir_integer(n->b, dtype, tensor_get_int(&number, 0));
}

static int list_length(Node *n, const char *name, int64_t count) {
    if (count <= MAX_RANK) return (int)count;
    node_error(n, "expected at most %d items in its %s, found %lld", MAX_RANK, name,
               (long long)count);
    return 0;
}

Ints arg_ints(Node *n, const char *name) {
    Tensor numbers = arg_numbers(n, name);
    Ints list = {list_length(n, name, tensor_count(&numbers))};
    for (int i = 0; i < list.count; i++) list.at[i] = tensor_get_int(&numbers, i);
    return list;
}

Dims arg_dims(Node *n, const char *name) {
    const Argument *argument = find(n, name);
    Dim items[MAX_KNOWN];
    int count = 0;
    if (!argument || argument->attr || !known_dims(argument, items, &count))
        return dims_of(arg_ints(n, name));
    Dims list = {list_length(n, name, count)};
    for (int i = 0; i < list.count; i++) list.at[i] = items[i];
    return list;
}

int arg_axis(Node *n, const char *name, int64_t fallback, int rank) {
    return node_axis(n, arg_int(n, name, fallback), rank);
}

Ints arg_axes(Node *n, const char *name, int rank) {
    Ints axes = arg_ints(n, name);
    for (int i = 0; i < axes.count; i++) {
        axes.at[i] = node_axis(n, axes.at[i], rank);
        if (ints_find(axes, axes.at[i]) == i) continue;
        node_error(n, "axis %d is repeated in its %s", (int)axes.at[i], name);
        return (Ints){0};
    }
    return axes;
}

DType arg_dtype(Node *n, const char *name, DType fallback) {
    int64_t code = arg_int(n, name, -1);
    ElementType element = n->element_type(code);
    if (element.dtype != DTYPE_COUNT) return element.dtype;
    if (element.name)
        node_refuse(n, "unsupported element type %s", element.name);
    else if (code >= 0)
        node_refuse(n, "unsupported element type %lld", (long long)code);
    return fallback;
}

/* ---- Strings ---- */

const char *arg_string(Node *n, const char *name, const char *fallback) {
    const Argument *argument = find(n, name);
    if (!argument) return fallback;
    if (argument->attr && argument->attr->kind == SOURCE_TEXT) return argument->attr->text;
    node_refuse(n, "expected a string as its %s", argument->source_name);
    return fallback;
}

Strings arg_strings(Node *n, const char *name) {
    const Argument *argument = find(n, name);
    if (argument && argument->attr && argument->attr->kind == SOURCE_TEXTS)
        return argument->attr->texts;
    if (argument) node_refuse(n, "expected strings as its %s", argument->source_name);
    return (Strings){0};
}

int arg_choice(Node *n, const char *name, const char *choices) {
    const Argument *argument = find(n, name);
    if (!argument) return 0;
    const SourceAttr *attr = argument->attr;
    const char *text = attr && attr->kind == SOURCE_TEXT ? attr->text : "";
    int index = 0;
    for (const char *at = choices; *at; index++) {
        size_t length = strcspn(at, "|");
        if (strlen(text) == length && strncmp(text, at, length) == 0) return index;
        at += length + (at[length] == '|');
    }
    node_refuse(n, "unsupported attribute %s = \"%s\"; expected %s", argument->source_name, text,
                choices);
    return 0;
}
