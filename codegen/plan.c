#include "codegen/plan.h"

#include "codegen/kernels/scalar.h"

static Inst *larger(LoopFunction *f, Inst *a, Inst *b) { return emit_combine(f, SCALAR_MAX, a, b); }

static void record_offsets(Plan *plan, const Buffer *buffer, Inst *offset) {
    LoopFunction *f = plan->function;
    int first = plan->offset_slots[value_id(buffer->value)] = plan->length++;
    loop_store_item(f, plan->slots, first, offset);
    for (int i = 0; i < buffer_lodgers(buffer).count; i++) {
        Lodger lodger = buffer_lodgers(buffer).items[i];
        int slot = plan->offset_slots[value_id(lodger.value)] =
            lodger.offset ? plan->length++ : first;
        if (lodger.offset)
            loop_store_item(f, plan->slots, slot,
                            loop_binary(f, SCALAR_ADD, offset, loop_int(f, I64, lodger.offset)));
    }
}

/* Each value goes just above those that are alive with it and were planned below it. At the
 * typical sizes, that is no higher than planned. Returns the workspace's size. */
static Inst *place_buffers(Plan *plan, const Function *function) {
    LoopFunction *f = plan->function;
    Buffers buffers = function_buffers(f->arena, function);
    stack_buffers(f->arena, buffers);
    Inst **ends = NEW_ARRAY(f->arena, Inst *, program_value_limit(function_program(function)));
    Inst *zero = loop_int(f, I64, 0), *total = zero;
    for (int i = 0; i < buffers.count; i++) {
        const Buffer *buffer = buffers.items[i];
        Inst *offset = zero;
        for (int j = 0; j < buffer->beneath.count; j++)
            offset = larger(f, offset, ends[value_id(buffer->beneath.items[j]->value)]);
        int id = value_id(buffer->value);
        record_offsets(plan, buffer, offset);
        Inst *size = loop_index(f, type_bytes(value_type(buffer->value)));
        size = larger(f, size, zero); /* sizes may not suit a block that does not run */
        size = loop_with(f, SCALAR_AND, loop_with(f, SCALAR_ADD, size, BUFFER_ALIGNMENT - 1),
                         -BUFFER_ALIGNMENT);
        ends[id] = loop_binary(f, SCALAR_ADD, offset, size);
        total = larger(f, total, ends[id]);
    }
    return total;
}

Plan emit_plan(Arena *arena, const Function *function, const char *name) {
    const Program *program = function_program(function);
    LoopFunction *f = loop_function_create(arena, program_dims(program), name);
    f->runs_once = true;
    loop_bind_sizes(f, program, loop_parameter(f, POINTER));
    Inst *slots = loop_parameter(f, POINTER);
    Plan plan = {f, slots, 1, NEW_ARRAY(arena, int, program_value_limit(program))};

    const Op *end = block_last(function_body(function));
    for (int i = 0; i < op_operand_count(end); i++)
        for (int axis = 0; axis < value_rank(op_operand(end, i)); axis++)
            loop_store_item(f, slots, plan.length++,
                            loop_index(f, value_dim(op_operand(end, i), axis)));
    for (int i = 0; i < function_requirement_count(function); i++) {
        const Requirement *requirement = function_requirement(function, i);
        loop_store_item(f, slots, plan.length++, loop_index(f, requirement->left));
        loop_store_item(f, slots, plan.length++, loop_index(f, requirement->right));
    }
    loop_store_item(f, slots, 0, place_buffers(&plan, function));
    return plan;
}

void plan_add_cache(Plan *plan, int words) {
    loop_store_item(plan->function, plan->slots, plan->length, loop_int(plan->function, I64, 0));
    plan->length += words;
}
