#include "tools/pgc/reduce/reductions.h"

/* Numbers one more place, and says whether it is chosen. */
static bool chooses_next(Selection *s) {
    int place = s->count++;
    return place >= s->first && place < s->end;
}

static Block *entry_body(const Program *program) { return function_body(program_entry(program)); }

/* ---- Ops and outputs ---- */

static bool is_weight(const Op *op) { return op_result_count(op) && !op_operand_count(op); }
static bool is_computed(const Op *op) { return op_result_count(op) && op_operand_count(op); }
static bool has_stand_in(const Op *op) { return op_stand_in(op) != NULL; }

static void select_ops(Selection *s, const Program *program, bool (*fits)(const Op *), Fate fate) {
    FOR_EACH_OP (op, entry_body(program))
        if (fits(op) && chooses_next(s)) s->edit->fates[op_id(op)] = fate;
}

static void return_earlier(Selection *s, const Program *program) {
    select_ops(s, program, is_computed, FATE_DROPPED);
}

static void cut_values(Selection *s, const Program *program) {
    select_ops(s, program, is_computed, FATE_INPUT);
}

static void bypass_ops(Selection *s, const Program *program) {
    select_ops(s, program, has_stand_in, FATE_BYPASSED);
}

static void cut_weights(Selection *s, const Program *program) {
    select_ops(s, program, is_weight, FATE_INPUT);
}

static void drop_outputs(Selection *s, const Program *program) {
    for (int i = 0; i < op_operand_count(block_last(entry_body(program))); i++)
        s->edit->drops_output[i] = chooses_next(s);
}

/* ---- Sizes ---- */

/* A batch becomes 1, and the other open sizes each of a few values in turn. */
static void fix_open_sizes(Selection *s, const Program *program) {
    static const int64_t sizes[] = {2, 32, 64, 256};
    int count = program_size_count(program);
    for (int i = 0; count && i < COUNT_OF(sizes); i++) {
        if (!chooses_next(s)) continue;
        s->edit->open_sizes = NEW_ARRAY(program_arena(program), int64_t, count);
        for (int id = 0; id < count; id++)
            s->edit->open_sizes[id] = dim_typical(program_size_at(program, id)) == 1 ? 1 : sizes[i];
    }
}

/* Each size that has not been seen is tried as 1, as 2, and halved. */
static void shrink_sizes_of(Selection *s, Map *seen, const Value *value) {
    for (int axis = 0; axis < value_rank(value); axis++) {
        Dim size = value_dim(value, axis);
        void **slot = map_slot(seen, &size, sizeof size);
        if (*slot || !dim_is_constant(size)) continue;
        *slot = seen;
        int64_t smaller[] = {1, 2, (size.constant + 1) / 2};
        for (int i = 0; i < COUNT_OF(smaller); i++) {
            if (smaller[i] >= size.constant || !chooses_next(s)) continue;
            s->edit->old_size = size.constant;
            s->edit->new_size = smaller[i];
        }
    }
}

static void shrink_sizes(Selection *s, const Program *program) {
    const Block *body = entry_body(program);
    Map *seen = map_create(program_arena(program));
    for (int i = 0; i < block_argument_count(body); i++)
        shrink_sizes_of(s, seen, block_argument(body, i));
    FOR_EACH_OP (op, body)
        if (is_weight(op)) shrink_sizes_of(s, seen, op_result(op, 0));
}

const Reduction *reduction_at(int index) {
    static const Reduction reductions[] = {
        {"fixed the open sizes", RUNS_SINGLE, fix_open_sizes},
        {"returned earlier values", RUNS_LAST, return_earlier},
        {"dropped outputs", RUNS_ALL, drop_outputs},
        {"turned values into inputs", RUNS_ALL, cut_values},
        {"bypassed ops", RUNS_ALL, bypass_ops},
        {"turned weights into inputs", RUNS_ALL, cut_weights},
        {"shrank a size", RUNS_SINGLE, shrink_sizes},
    };
    return index < COUNT_OF(reductions) ? &reductions[index] : NULL;
}

/* ---- Bulk ---- */

static void weigh_value(Bulk *bulk, const Value *value) {
    for (int axis = 0; axis < value_rank(value); axis++)
        bulk->open_sizes += !dim_is_constant(value_dim(value, axis));
    bulk->elements += (double)dim_typical(dims_product(value_shape(value)));
}

static void weigh_block(Bulk *bulk, const Block *block) {
    bulk->inputs_and_outputs += block_argument_count(block) + op_operand_count(block_last(block));
    for (int i = 0; i < block_argument_count(block); i++)
        weigh_value(bulk, block_argument(block, i));
    FOR_EACH_OP (op, block) {
        bulk->ops += !op_is(op, "return");
        for (int i = 0; i < op_result_count(op); i++) weigh_value(bulk, op_result(op, i));
        for (const Block *inner = op_body(op); inner; inner = block_next(inner))
            weigh_block(bulk, inner);
    }
}

Bulk program_bulk(const Program *program) {
    Bulk bulk = {0};
    for (int i = 0; i < program_function_count(program); i++)
        weigh_block(&bulk, function_body(program_function(program, i)));
    return bulk;
}

bool bulk_is_less(Bulk a, Bulk b) {
    if (a.ops != b.ops) return a.ops < b.ops;
    if (a.inputs_and_outputs != b.inputs_and_outputs)
        return a.inputs_and_outputs < b.inputs_and_outputs;
    return a.open_sizes != b.open_sizes ? a.open_sizes < b.open_sizes : a.elements < b.elements;
}
