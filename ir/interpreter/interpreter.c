/* Runs the ops of a function in order, and keeps each value's data until its last use. */
#include "ir/interpreter/interpreter.h"

#include "ir/core/requirements.h"
#include "ir/interpreter/evaluate.h"
#include "ir/interpreter/inputs.h"
#include "ir/interpreter/state.h"
#include "ir/ops/control.h"
#include "ir/support/map.h"

/* Data that the interpreter made. A value shares it with its reshapes. */
typedef struct Storage {
    Arena *arena; /* NULL once freed or given away */
    int readers;  /* uses, of all those values, that are still to run */
} Storage;

typedef struct Slot {
    Tensor tensor;
    Storage *storage; /* NULL if the data is an input's or a param's */
} Slot;

typedef struct Run {
    Arena *arena; /* freed when the run ends */
    Diag *diag;
    const Function *function;
    int64_t *sizes;
    Builder *builder;        /* only for asking type rules */
    Requirements **late;     /* by op id, once it has run */
    Slot **slots;            /* by value id */
    Map *prepared;           /* the outputs of `prepare` by name, once it has run */
    InterpreterState *state; /* NULL if the function has no use for one */
    VEC(Stored) stores;
} Run;

/* ---- Values ---- */

static void free_storage(void *data, size_t size) {
    (void)size;
    Storage *storage = data;
    arena_destroy(storage->arena);
    storage->arena = NULL;
}

static Storage *new_storage(Run *run) {
    Storage *storage = NEW(run->arena, Storage);
    storage->arena = arena_create();
    arena_defer(run->arena, free_storage, storage, 0);
    return storage;
}

static void define(Run *run, const Value *value, Slot slot) {
    Slot **place = &run->slots[value_id(value)];
    if (!*place) *place = NEW(run->arena, Slot);
    **place = slot;
    if (!slot.storage) return;
    FOR_EACH_USE (use, value) slot.storage->readers++;
    if (slot.storage->readers == 0) free_storage(slot.storage, 0);
}

static Slot operand_slot(const Run *run, const Op *op, int index) {
    return *run->slots[value_id(op_operand(op, index))];
}

static void release(Storage *storage) {
    if (storage && --storage->readers == 0) free_storage(storage, 0);
}

static void release_operands(Run *run, const Op *op) {
    for (int i = 0; i < op_operand_count(op); i++) release(operand_slot(run, op, i).storage);
}

/* ---- Params ---- */

static bool run_prepare(Run *run) {
    run->prepared = map_create(run->arena);
    const Function *prepare = program_find_function(function_program(run->function), "prepare");
    if (!prepare || prepare == run->function) return true;
    int count = op_operand_count(block_last(function_body(prepare)));
    Tensor *outputs = NEW_ARRAY(run->arena, Tensor, count);
    if (!interpret_function(run->arena, prepare, NULL, outputs, run->diag)) return false;
    for (int i = 0; i < count; i++)
        if (function_output_name(prepare, i))
            map_put(run->prepared, function_output_name(prepare, i), &outputs[i]);
    return true;
}

static bool read_param(Run *run, const Param *param, Tensor *result) {
    const Tensor *tensor =
        run->state ? interpreter_state_tensor(run->state, param) : param_tensor(param);
    if (param_kind(param) == PARAM_PREPARED) {
        if (!run->prepared && !run_prepare(run)) return false;
        tensor = map_get(run->prepared, param_name(param));
    }
    if (!tensor || (!tensor->data && tensor_count(tensor) > 0))
        return diag_error(run->diag, "the parameter '%s' has no data", param_name(param));
    *result = *tensor;
    return true;
}

/* Keeps a copy, which the state takes over if the run succeeds. */
static bool run_store(Run *run, const Op *op) {
    Slot slot = operand_slot(run, op, 0);
    Storage *storage = new_storage(run);
    Stored stored = {op_param(op), slot.tensor, &storage->arena};
    Evaluation e = {.op = op, .scratch = run->arena, .diag = run->diag};
    if (!evaluation_allocate(&e, storage->arena, &stored.tensor)) return false;
    copy_tensor(&stored.tensor, &slot.tensor);
    VEC_PUSH(run->arena, &run->stores, stored);
    return true;
}

/* ---- Ops ---- */

/* All the results share one storage. */
static bool compute(Run *run, const Op *op, Arena *scratch, Tensor *results, Storage **storage) {
    if (op_is(op, "param")) return read_param(run, op_param(op), results);

    Tensor *operands = NEW_ARRAY(scratch, Tensor, op_operand_count(op));
    for (int i = 0; i < op_operand_count(op); i++) operands[i] = operand_slot(run, op, i).tensor;
    Evaluation e = {op, operands, results, run->sizes, scratch, run->diag};
    if (op_is(op, "reshape")) {
        Slot source = operand_slot(run, op, 0);
        if (!evaluate_type(&e)) return false;
        results->data = source.tensor.data;
        *storage = source.storage;
        return true;
    }
    *storage = new_storage(run);
    return evaluate(&e, (*storage)->arena);
}

static bool run_primitive(Run *run, const Op *op) {
    Arena *scratch = arena_create();
    Tensor *results = NEW_ARRAY(scratch, Tensor, op_result_count(op));
    Storage *storage = NULL;
    bool ok = compute(run, op, scratch, results, &storage);
    if (storage) storage->readers++; /* so that an unused result does not free the others */
    for (int i = 0; ok && i < op_result_count(op); i++)
        define(run, op_result(op, i), (Slot){results[i], storage});
    release(storage);
    arena_destroy(scratch);
    return ok;
}

static bool run_block(Run *run, const Block *block);

static void bind_sizes(Run *run, const Op *op, bool first) {
    SizeFlows flows = op_is_control(op) ? op_size_flows(op) : (SizeFlows){0};
    int64_t values[MAX_RANK];
    for (int i = 0; i < flows.count; i++)
        values[i] = dim_evaluate(first ? flows.at[i].first : flows.at[i].second, run->sizes);
    for (int i = 0; i < flows.count; i++) run->sizes[dim_symbol_id(flows.at[i].size)] = values[i];
}

/* The op's operands, each held for one more reader, which the caller releases. */
static void hold_operands(const Run *run, const Op *op, int count, Slot *held) {
    for (int i = 0; i < count; i++) {
        held[i] = operand_slot(run, op, i);
        if (held[i].storage) held[i].storage->readers++;
    }
}

/* Runs a block of `op` on `held`, of which the first become its results. */
static bool enter_block(Run *run, const Op *op, const Block *block, int carried, Slot *held) {
    for (int i = 0; i < op_operand_count(op); i++)
        define(run, block_argument(block, i), i < carried ? held[i] : operand_slot(run, op, i));
    for (int i = 0; i < carried; i++) release(held[i].storage);
    if (!run_block(run, block)) return false;
    hold_operands(run, block_last(block), op_result_count(op), held);
    release_operands(run, block_last(block));
    return true;
}

static bool is_true(Slot condition) { return tensor_get_int(&condition.tensor, 0) != 0; }

static bool run_loop(Run *run, const Op *op, Slot *held) {
    hold_operands(run, op, op_result_count(op), held);
    for (bind_sizes(run, op, true); is_true(held[0]); bind_sizes(run, op, false))
        if (!enter_block(run, op, op_body(op), op_result_count(op), held)) return false;
    return true;
}

/* A kernel's block, or one of a branch's. */
static bool run_once(Run *run, const Op *op, Slot *held) {
    bool first = !op_is(op, "if") || is_true(operand_slot(run, op, 0));
    if (!enter_block(run, op, first ? op_body(op) : block_next(op_body(op)), 0, held)) return false;
    bind_sizes(run, op, first);
    return true;
}

static bool run_blocks(Run *run, const Op *op) {
    Arena *scratch = arena_create();
    Slot *held = NEW_ARRAY(scratch, Slot, op_result_count(op));
    bool ok = op_is(op, "while") ? run_loop(run, op, held) : run_once(run, op, held);
    for (int i = 0; ok && i < op_result_count(op); i++) {
        define(run, op_result(op, i), held[i]);
        release(held[i].storage);
    }
    arena_destroy(scratch);
    return ok;
}

static bool bind_size(Run *run, const Op *op) {
    Slot count = operand_slot(run, op, 0);
    int64_t size = tensor_get_int(&count.tensor, 0);
    run->sizes[dim_symbol_id(op_dims(op, "binds").at[0])] = size;
    if (size >= 0 && size <= MAX_OPEN_SIZE) return true;
    const char *origin = origin_string(run->arena, op_origin(op));
    return diag_error(run->diag, "%s%sexpected a size from 0 to 2^31 - 1, found %lld", origin,
                      *origin ? ": " : "", (long long)size);
}

/* A kernel's are checked before its first op. */
static bool check_late_requirements(Run *run, const Op *op) {
    if (op_is(block_owner(op_parent(op)), "fused")) return true;
    Requirements **late = &run->late[op_id(op)];
    if (!*late) {
        *late = NEW(run->arena, Requirements);
        **late = op_late_requirements(run->builder, op);
    }
    for (int i = 0; i < (*late)->count; i++)
        if (!check_requirement(run->arena, &(*late)->items[i], run->sizes, "", run->diag))
            return false;
    return true;
}

static bool run_op(Run *run, const Op *op) {
    if (op_class(op) != CLASS_COMPOSITE && !check_late_requirements(run, op)) return false;
    if (op_body(op)) return run_blocks(run, op);
    if (op_is(op, "bind_size")) return bind_size(run, op);
    if (op_is(op, "store")) return run_store(run, op);
    return op_is(op, "expect") || run_primitive(run, op);
}

/* Runs all but the `return`. */
static bool run_block(Run *run, const Block *block) {
    for (const Op *op = block_first(block); op != block_last(block); op = op_next(op)) {
        if (!run_op(run, op)) return false;
        release_operands(run, op);
    }
    return true;
}

/* ---- Functions ---- */

static void destroy_arena(void *arena, size_t size) {
    (void)size;
    arena_destroy(arena);
}

/* Hands the data over to `arena`, or copies it if it belongs to someone else. */
static bool keep_output(Run *run, int index, Arena *arena, Tensor *output) {
    const Op *ret = block_last(function_body(run->function));
    Slot slot = operand_slot(run, ret, index);
    *output = slot.tensor;
    if (slot.storage && slot.storage->arena) {
        arena_defer(arena, destroy_arena, slot.storage->arena, 0);
        slot.storage->arena = NULL;
        return true;
    }
    Evaluation e = {.op = ret, .scratch = run->arena, .diag = run->diag};
    if (!evaluation_allocate(&e, arena, output)) return false;
    copy_tensor(output, &slot.tensor);
    return true;
}

static bool run_function(Run *run, const Tensor *inputs, Arena *arena, Tensor *outputs) {
    const Block *body = function_body(run->function);
    run->sizes = check_inputs(run->arena, run->function, inputs, run->diag);
    if (!run->sizes) return false;
    for (int i = 0; inputs && i < block_argument_count(body); i++)
        define(run, block_argument(body, i), (Slot){inputs[i], NULL});
    if (!run_block(run, body)) return false;
    for (int i = 0; i < op_operand_count(block_last(body)); i++)
        if (!keep_output(run, i, arena, &outputs[i])) return false;
    return true;
}

bool interpret_with_state(Arena *arena, InterpreterState *state, const Function *function,
                          const Tensor *inputs, Tensor *outputs, Diag *diag) {
    Run run = {.arena = arena_create(), .diag = diag, .function = function, .state = state};
    run.slots = NEW_ARRAY(run.arena, Slot *, program_value_limit(function_program(function)));
    run.builder = builder_create(function_program(function), diag);
    run.late = NEW_ARRAY(run.arena, Requirements *, program_op_limit(function_program(function)));
    bool ok = run_function(&run, inputs, arena, outputs);
    for (int i = 0; ok && state && i < run.stores.count; i++)
        state_adopt(state, &run.stores.items[i]);
    arena_destroy(run.arena);
    return ok;
}

bool interpret_op(Arena *arena, const Op *op, const Tensor *operands, Tensor *result, Diag *diag) {
    Evaluation e = {op, operands, result, NULL, arena_create(), diag};
    bool ok = evaluate(&e, arena);
    arena_destroy(e.scratch);
    return ok;
}
