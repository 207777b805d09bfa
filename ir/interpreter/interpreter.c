/* Runs the ops of a function in order, and keeps each value's data until its last use. */
#include "ir/interpreter/interpreter.h"

#include "ir/interpreter/evaluate.h"
#include "ir/interpreter/inputs.h"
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
    const int64_t *sizes;
    Slot **slots;  /* by value id */
    Map *prepared; /* the outputs of `prepare` by name, once it has run */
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
    run->slots[value_id(value)] = arena_copy(run->arena, &slot, sizeof slot);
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
    const Tensor *tensor = param_tensor(param);
    if (param_kind(param) == PARAM_PREPARED) {
        if (!run->prepared && !run_prepare(run)) return false;
        tensor = map_get(run->prepared, param_name(param));
    }
    if (!tensor || (!tensor->data && tensor_count(tensor) > 0))
        return diag_error(run->diag, "the parameter '%s' has no data", param_name(param));
    *result = *tensor;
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

static bool run_fused(Run *run, const Op *op) {
    const Block *body = op_body(op);
    for (int i = 0; i < op_operand_count(op); i++)
        define(run, block_argument(body, i), operand_slot(run, op, i));
    if (!run_block(run, body)) return false;
    for (int i = 0; i < op_result_count(op); i++)
        define(run, op_result(op, i), operand_slot(run, block_last(body), i));
    release_operands(run, block_last(body));
    return true;
}

/* Runs all but the `return`. */
static bool run_block(Run *run, const Block *block) {
    for (const Op *op = block_first(block); op != block_last(block); op = op_next(op)) {
        if (!(op_is(op, "fused") ? run_fused(run, op) : run_primitive(run, op))) return false;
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

bool interpret_function(Arena *arena, const Function *function, const Tensor *inputs,
                        Tensor *outputs, Diag *diag) {
    Run run = {.arena = arena_create(), .diag = diag, .function = function};
    run.slots = NEW_ARRAY(run.arena, Slot *, program_value_limit(function_program(function)));
    bool ok = run_function(&run, inputs, arena, outputs);
    arena_destroy(run.arena);
    return ok;
}

bool interpret_op(Arena *arena, const Op *op, const Tensor *operands, Tensor *result, Diag *diag) {
    Evaluation e = {op, operands, result, NULL, arena_create(), diag};
    bool ok = evaluate(&e, arena);
    arena_destroy(e.scratch);
    return ok;
}
