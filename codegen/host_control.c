/* The host's own part: where values lie, and what runs between the kernels.
 *
 * A block's arguments are its op's operands, in place. A loop carries its values in its results,
 * and whatever a block returns is copied there. */
#include "codegen/append.h"
#include "codegen/host_builder.h"
#include "ir/core/in_place.h"
#include "ir/core/requirements.h"

/* ---- Where values lie ---- */

/* The value whose memory `value` is. */
static const Value *holder_of(const Value *value) {
    while (!value_op(value) && block_owner(value_block(value))) {
        const Op *owner = block_owner(value_block(value));
        int index = value_index(value);
        bool is_carried = op_is(owner, "while") && index < op_result_count(owner);
        value = is_carried ? op_result(owner, index) : op_operand(owner, index);
    }
    return value;
}

static int output_index(const Value *value) {
    return block_owner(value_block(value)) ? -1 : value_output_index(value);
}

/* The context's region that holds `value`, or -1. The first are for outputs of a found size. */
static int region_of(Host *h, const Value *value) {
    if (value_is_in_workspace(value) || value_state(value)) return -1;
    if (output_index(value) >= 0) return value_has_found_size(value) ? output_index(value) : -1;
    int *number = &h->regions[value_id(value)];
    if (!*number) *number = ++h->region_count;
    return *number - 1;
}

static Inst *param_buffer(const Host *h, const Param *param) {
    return loop_load_item(h->f, h->params, POINTER, param_index(param));
}

static Inst *region_buffer(Host *h, const Value *value) {
    return loop_load_item(h->f, h->places, POINTER, region_of(h, value));
}

BufferSource host_source(Host *h, const Value *value) {
    value = holder_of(value);
    const Op *op = value_op(value);
    if (!op) return (BufferSource){FROM_INPUTS, value_index(value)};
    const Param *param = op_is(op, "param") ? op_param(op) : value_state(value);
    if (param) return (BufferSource){FROM_PARAMS, param_index(param)};
    if (region_of(h, value) >= 0) return (BufferSource){FROM_REGIONS, region_of(h, value)};
    if (output_index(value) >= 0) return (BufferSource){FROM_OUTPUTS, output_index(value)};
    return (BufferSource){FROM_WORKSPACE, h->plan.offset_slots[value_id(value)]};
}

Inst *host_buffer(Host *h, const Value *value) {
    BufferSource source = host_source(h, value);
    Inst *const arrays[] = {[FROM_INPUTS] = h->inputs,
                            [FROM_OUTPUTS] = h->outputs,
                            [FROM_PARAMS] = h->params,
                            [FROM_REGIONS] = h->places};
    if (source.kind != FROM_WORKSPACE)
        return loop_load_item(h->f, arrays[source.kind], POINTER, source.index);
    Inst *offset = loop_load_item(h->f, h->slots, I64, source.index);
    return loop_address(h->f, h->workspace, U8, loop_name(h->f, offset, dim_of(INT64_MAX)));
}

static Inst *bytes_of(const Host *h, const Value *value) {
    return loop_index(h->f, type_bytes(value_type(value)));
}

void host_reserve(Host *h, const Value *value, const Value *like) {
    if (region_of(h, value) < 0) return;
    Inst *region = loop_int(h->f, I64, region_of(h, value));
    loop_call(h->f, "pgc_reserve", (Inst *[]){h->context, region, bytes_of(h, like), h->places}, 4);
}

/* `how` is pgc_copy or pgc_store. */
static void emit_copy(const Host *h, const char *how, Inst *to, Inst *from, const Value *like) {
    loop_call(h->f, how, (Inst *[]){h->context, to, from, bytes_of(h, like)}, 4);
}

/* ---- Stores ---- */

static bool moves_param(const Op *store) {
    const Op *source = value_op_if(op_operand(store, 0), "param");
    return source && param_is_mutable(op_param(source)) && op_param(source) != op_param(store);
}

void host_save_moved_params(Host *h, const Function *function) {
    FOR_EACH_OP (op, function_body(function)) {
        if (!op_is(op, "store") || !moves_param(op)) continue;
        const Value *value = op_operand(op, 0);
        host_reserve(h, value, value);
        Inst *aside = region_buffer(h, value);
        emit_copy(h, "pgc_copy", aside, host_buffer(h, value), value);
    }
}

static void emit_store(Host *h, const Op *store) {
    const Value *value = op_operand(store, 0);
    const Op *source = value_op_if(value, "param");
    if (op_param(store) == (source ? op_param(source) : value_state(value))) return;
    Inst *from = moves_param(store) ? region_buffer(h, value) : host_buffer(h, value);
    emit_copy(h, "pgc_store", param_buffer(h, op_param(store)), from, value);
}

/* ---- Checks ---- */

static Inst *new_check(const Host *h, Origin origin, const char *message) {
    Arena *arena = h->f->arena;
    const char *from = origin_string(arena, origin);
    message = arena_printf(arena, "%s%s%s", from, *from ? ": " : "", message);
    return loop_int(h->f, I64, manifest_add_check(arena, h->manifest, message));
}

void host_check_sizes(Host *h, const Op *op) {
    LoopFunction *f = h->f;
    Requirements late = op_late_requirements(h->builder, op);
    if (late.count) host_end_series(h);
    for (int i = 0; i < late.count; i++) {
        const Requirement *rule = &late.items[i];
        bool exact = rule->relation == RELATION_EQUAL;
        Inst *left = loop_index(f, rule->left), *right = loop_index(f, rule->right);
        WHEN (f, loop_binary(f, exact ? SCALAR_NE : SCALAR_LT, left, right)) {
            Inst *check = new_check(h, rule->origin,
                                    arena_printf(f->arena, "%s: expected %s%s", rule->reason,
                                                 exact ? "" : "at least ",
                                                 dim_string(f->arena, rule->right)));
            loop_call(f, "pgc_check_failed", (Inst *[]){h->context, check, left}, 3);
        }
    }
}

/* ---- Control ---- */

/* False once the run has failed, which ends every loop. */
static Inst *read_condition(Host *h, const Value *condition) {
    loop_call(h->f, "pgc_read_condition",
              (Inst *[]){h->context, host_buffer(h, condition), h->buffers}, 3);
    return loop_with(h->f, SCALAR_NE, loop_load_item(h->f, h->buffers, I64, 0), 0);
}

static void reload_sizes(const Host *h, const Op *op) {
    if (op_dims(op, "binds").count) loop_bind_sizes(h->f, builder_program(h->builder), h->sizes);
}

/* Copies the operands of `source` to the results of `op`, and gives the sizes that `op` binds their
 * first or their second values. All of it goes by the sizes as they were. */
static void hand_over(Host *h, const Op *source, const Op *op, bool first) {
    for (int i = 0; i < op_result_count(op); i++) {
        const Value *from = op_operand(source, i), *to = op_result(op, i);
        if (source != op && op_as_append(value_op(from)).entry) continue;
        host_reserve(h, to, from);
        Inst *target = host_buffer(h, to);
        emit_copy(h, "pgc_copy", target, host_buffer(h, from), from);
    }
    SizeFlows flows = op_size_flows(op);
    for (int i = 0; i < flows.count; i++)
        loop_store_item(h->f, h->sizes, dim_symbol_id(flows.at[i].size),
                        loop_index(h->f, first ? flows.at[i].first : flows.at[i].second));
}

static void emit_if(Host *h, const Op *op) {
    Inst *condition = read_condition(h, op_operand(op, 0));
    for (const Block *block = op_body(op); block; block = block_next(block)) {
        bool first = block == op_body(op);
        WHEN (h->f, first ? condition : loop_not(h->f, condition)) {
            host_emit_block(h, block);
            hand_over(h, block_last(block), op, first);
        }
    }
}

static void emit_while(Host *h, const Op *op) {
    hand_over(h, op, op, true);
    Inst *goes_on = loop_variable(h->f, read_condition(h, op_result(op, 0)), 1);
    while_begin(h->f, goes_on);
    reload_sizes(h, op);
    host_emit_block(h, op_body(op));
    hand_over(h, block_last(op_body(op)), op, false);
    loop_set(h->f, goes_on, read_condition(h, op_result(op, 0)));
    loop_end(h->f);
}

static void emit_bind_size(Host *h, const Op *op) {
    Inst *arguments[] = {
        h->context, new_check(h, op_origin(op), "expected a size from 0 to 2^31 - 1"), NULL, NULL};
    arguments[2] = host_buffer(h, op_operand(op, 0));
    arguments[3] =
        loop_address(h->f, h->sizes, I64, dim_of(dim_symbol_id(op_dims(op, "binds").at[0])));
    loop_call(h->f, "pgc_read_size", arguments, COUNT_OF(arguments));
}

void host_emit_append(Host *h, const Op *op) {
    Append append = op_as_append(op);
    Inst *arguments[] = {h->context, NULL, NULL, NULL, NULL, h->places};
    arguments[1] = loop_int(h->f, I64, region_of(h, holder_of(append.carried)));
    arguments[2] = bytes_of(h, append.carried);
    arguments[3] = host_buffer(h, append.entry);
    arguments[4] = bytes_of(h, append.entry);
    loop_call(h->f, "pgc_append", arguments, COUNT_OF(arguments));
}

void host_emit_control(Host *h, const Op *op) {
    if (op_is(op, "if")) emit_if(h, op);
    if (op_is(op, "while")) emit_while(h, op);
    if (op_is(op, "bind_size")) emit_bind_size(h, op);
    if (op_is(op, "store")) emit_store(h, op);
    reload_sizes(h, op);
}
