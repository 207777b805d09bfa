#include "tools/pgc/check/probes.h"

static bool is_telling_use(const Use *use) {
    static const char *const saturating[] = {"sigmoid", "hard_sigmoid", "tanh",       "softmax",
                                             "arg_max", "arg_min",      "log_softmax"};
    const Op *op = use_op(use);
    for (int i = 0; i < COUNT_OF(saturating); i++)
        if (op_is(op, saturating[i])) return true;
    return op_class(op) == CLASS_CONTRACTION || op_is(op, "conv_transpose");
}

static bool is_telling(const Value *value) {
    const Use *use = value_first_use(value);
    return use && dtype_is_float(value_dtype(value)) && !value_is_invariant(value) &&
           value_output_index(value) < 0 && (use_next(use) || is_telling_use(use));
}

static bool is_kernel_result(const Value *value) {
    const Param *param = op_param(value_op(value));
    return op_is_launched(value_op(value)) || (param && param_kind(param) == PARAM_PREPARED);
}

static Probes collect(Arena *arena, const Program *program, bool (*is_wanted)(const Value *)) {
    Probes probes = {0};
    FOR_EACH_OP (op, function_body(program_entry(program)))
        for (int i = 0; i < op_result_count(op); i++)
            if (is_wanted(op_result(op, i))) VEC_PUSH(arena, &probes, op_result(op, i));
    return probes;
}

Probes telling_values(Arena *arena, const Program *program) {
    return collect(arena, program, is_telling);
}

Probes kernel_results(Arena *arena, const Program *program) {
    return collect(arena, program, is_kernel_result);
}

static Op *entry_return(const Program *program) {
    return block_last(function_body(program_entry(program)));
}

static void set_outputs(Program *program, Values outputs) {
    Builder *b = builder_create(program, NEW(program_arena(program), Diag));
    builder_append_to(b, op_parent(entry_return(program)));
    op_erase(entry_return(program));
    ir_return(b, outputs);
    drop_memory_plan(program);
}

void return_probes(Program *program, Probes probes) {
    Arena *arena = program_arena(program);
    const Op *end = entry_return(program);
    Probes outputs = {0};
    for (int i = 0; i < op_operand_count(end); i++) VEC_PUSH(arena, &outputs, op_operand(end, i));
    for (int i = 0; i < probes.count; i++) VEC_PUSH(arena, &outputs, probes.items[i]);
    set_outputs(program, (Values){outputs.items, outputs.count});
}

bool return_only(Program *program, int index) {
    if (index < 0 || index >= op_operand_count(entry_return(program))) return false;
    set_outputs(program, VALUES(op_operand(entry_return(program), index)));
    for (Op *op = op_previous(entry_return(program)), *previous; op; op = previous) {
        previous = op_previous(op);
        if (!op_is_used(op)) op_erase(op);
    }
    return true;
}
