/* Matching an op to its importer's signature, and accounting for all that the importer left. */
#include <string.h>

#include "ir/formats/paddle/node.h"

/* These say where or how an op ran, or matter only to a gradient or to a fusion that is off. */
static const char harmless[] =
    " op_callstack op_device op_dist_attr op_namescope op_role op_role_var origin_id struct_name"
    " name persistable stop_gradient is_test place place_type force_cpu use_cudnn use_mkldnn"
    " use_onednn mkldnn_data_type onednn_data_type use_quantizer with_quant_attr workspace_size_MB"
    " exhaustive_search fuse_alpha fuse_beta fuse_brelu_threshold x_data_format y_data_format ";

/* What a quantisation tool measured, for back ends that compute in integers. */
static const char calibration[] =
    " activation_bits out_threshold quantization_type skip_quant weight_bits ";

/* These switch on a fusion or a quantisation, unless they are empty or hold their neutral value. */
static const char neutral_at_0[] =
    " force_fp32_output fuse_activation fuse_brelu fuse_relu fuse_relu_before_depthwise_conv"
    " fuse_residual_connection fuse_with_relu fused_reshape_Out fused_reshape_X fused_reshape_Y"
    " fused_transpose_Out fused_transpose_X fused_transpose_Y use_addto ";
static const char neutral_at_1[] = " head_number Scale_in Scale_in_eltwise Scale_out Scale_weights"
                                   " Scale_x Scale_y scale_out scale_x scale_y ";

bool attr_is_harmless(const char *name) {
    size_t length = strlen(name);
    if (length == 0 || strchr(name, ' ')) return false;
    for (const char *at = strstr(harmless, name); at; at = strstr(at + 1, name))
        if (at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

static bool is_empty(const Argument *argument) {
    const SourceAttr *attr = argument->attr;
    if (!attr) return argument->values.count == 0;
    if (attr->kind == SOURCE_TEXT) return !*attr->text;
    return attr->kind == SOURCE_NUMBERS && tensor_count(&attr->numbers) == 0;
}

/* ---- Signatures ---- */

static bool skip(const char **at, const char *token) {
    *at += strspn(*at, " ");
    if (strncmp(*at, token, strlen(token)) != 0) return false;
    *at += strlen(token);
    return true;
}

static const char *take_word(Arena *arena, const char **at) {
    const char *start = *at + strspn(*at, " ");
    *at = start + strcspn(start, " ,:|()");
    return arena_strndup(arena, start, (size_t)(*at - start));
}

/* `name: A|B|C`. What is passed over is a placeholder, and counts as read. */
static void bind_first(Node *n, const char *name, const char **at) {
    bool found = strcmp(name, "_") == 0;
    do {
        const char *candidate = take_word(n->arena, at);
        for (int i = 0; i < n->arguments.count; i++) {
            Argument *argument = &n->arguments.items[i];
            if (strcmp(argument->source_name, candidate) != 0) continue;
            bool chosen = !found && !is_empty(argument);
            argument->name = chosen ? name : "";
            argument->is_read = !chosen;
            found |= chosen;
        }
    } while (skip(at, "|"));
}

static void bind_arguments(Node *n, const SourceOp *op, const char *at) {
    int position = 0;
    do {
        const char *name = take_word(n->arena, &at);
        if (skip(&at, ":")) {
            bind_first(n, name, &at);
        } else if (*name && position < op->inputs.count) {
            Argument *operand = &n->arguments.items[position++];
            operand->name = operand->source_name = name;
        }
    } while (skip(&at, ","));
}

static void add_outputs(Node *n, const SourceOp *op, const char *slot_name) {
    for (int i = 0; i < op->outputs.count; i++) {
        const Slot *slot = &op->outputs.items[i];
        if (slot->name && strcmp(slot->name, slot_name) != 0) continue;
        for (int k = 0; k < slot->variables.count; k++)
            VEC_PUSH(n->arena, &paddle_node(n)->outputs, slot->variables.items[k]);
    }
}

static Argument operand_argument(Node *n, const char *slot, int position, Values values) {
    const char *name = slot ? slot : arena_printf(n->arena, "%d", position);
    Argument argument = {name, name, NULL, values};
    if (strcmp(name, "X") == 0) argument.name = "x";
    if (strcmp(name, "Y") == 0) argument.name = "y";
    return argument;
}

void node_bind(Node *n, const SourceOp *op, const char *signature, const Values *operands) {
    paddle_node(n)->source = op;
    for (int i = 0; i < op->inputs.count; i++)
        VEC_PUSH(n->arena, &n->arguments,
                 operand_argument(n, op->inputs.items[i].name, i, operands[i]));
    for (int i = 0; i < op->attrs.count; i++) {
        const SourceAttr *attr = &op->attrs.items[i];
        VEC_PUSH(n->arena, &n->arguments, (Argument){attr->name, attr->name, attr});
    }

    const char *list = strchr(signature, '('), *arrow = strstr(signature, "->");
    if (list || paddle_node(n)->format == FORMAT_PIR)
        bind_arguments(n, op, list ? list + 1 : "x, y");
    const char *at = arrow ? arrow + strlen("->") : "Out";
    do add_outputs(n, op, take_word(n->arena, &at));
    while (skip(&at, ","));
}

/* ---- What was not read ---- */

static bool holds_only(const SourceAttr *attr, double value) {
    if (attr->kind != SOURCE_NUMBERS) return false;
    for (int64_t i = 0; i < tensor_count(&attr->numbers); i++)
        if (tensor_get_float(&attr->numbers, i) != value) return false;
    return true;
}

/* As in Out0_threshold: the range of one tensor in a slot. */
static bool is_slot_threshold(const char *name) {
    const char *number = name + strcspn(name, "0123456789");
    return *number && strcmp(number + strspn(number, "0123456789"), "_threshold") == 0;
}

static bool changes_nothing(Arena *arena, const Argument *argument) {
    const SourceAttr *attr = argument->attr;
    if (!attr) return is_empty(argument);
    if (strchr(attr->name, ' ')) return false;
    const char *word = arena_printf(arena, " %s ", attr->name);
    if (strstr(neutral_at_0, word)) return is_empty(argument) || holds_only(attr, 0);
    if (strstr(neutral_at_1, word)) return is_empty(argument) || holds_only(attr, 1);
    return attr_is_harmless(attr->name) || strstr(calibration, word) ||
           is_slot_threshold(attr->name);
}

void node_report_unread(Node *n) {
    for (int i = 0; i < n->arguments.count; i++) {
        const Argument *argument = &n->arguments.items[i];
        if (!argument->is_read && !changes_nothing(n->arena, argument))
            node_refuse_argument(n, argument);
    }
}
