/* Loops. The body is first imported as if nothing changed from round to round. Whatever then does
 * change, a value or one of its sizes, is made to vary, and the body is imported again. So what
 * the loop only passes along stays known, and a size is found at run time only if it must be. */
#include "ir/formats/paddle/flow.h"

/* Nested loops multiply the trials. */
enum { MAX_TRIALS = 1 << 14 };

typedef struct Carried {
    /* The variables that hold it at the start of a round, at the end, and after the loop. */
    const Variable *before, *after, *result;
    Value *first, *current, *next;
    bool varies, size_varies[MAX_RANK];
} Carried;

typedef struct Loop {
    Import *im;
    const SourceBlock *source;
    VEC(Carried) carried; /* the first is the condition */
    Checkpoint start;
    Block *body;
} Loop;

static void carry_changed_variables(Loop *loop, const SourceOp *op) {
    Variables changed = flow_changed(loop->im, op);
    for (int i = 0; i < changed.count; i++) {
        const Variable *variable = changed.items[i];
        if (variable == loop->carried.items[0].before) continue;
        VEC_PUSH(loop->im->arena, &loop->carried,
                 (Carried){variable, variable, variable, flow_peek(loop->im, variable)});
    }
}

static bool carry_condition(Loop *loop, const SourceOp *op) {
    Variables test = flow_slot(op, "Condition");
    if (test.count != 1) return false;
    const Variable *variable = test.items[0];
    VEC_PUSH(loop->im->arena, &loop->carried,
             (Carried){variable, variable, variable, import_read(loop->im, variable)});
    return true;
}

static bool carry_operands(Loop *loop, const SourceOp *op) {
    Import *im = loop->im;
    Variables operands = slot_variables(im->arena, op->inputs);
    Variables results = slot_variables(im->arena, op->outputs);
    Variables arguments = loop->source->arguments, yielded = loop->source->results;
    if (operands.count < 1 || operands.count != results.count + 1 ||
        arguments.count != results.count || yielded.count != operands.count)
        return false;
    for (int i = 0; i < operands.count; i++)
        VEC_PUSH(im->arena, &loop->carried,
                 (Carried){i ? arguments.items[i - 1] : NULL, yielded.items[i],
                           i ? results.items[i - 1] : NULL, import_read(im, operands.items[i])});
    return true;
}

static Value *new_argument(Loop *loop, const Carried *carried) {
    if (value_is_poison(carried->first)) return carried->first;
    Type type = value_type(carried->first);
    for (int axis = 0; axis < type.shape.count; axis++)
        if (carried->size_varies[axis])
            type.shape.at[axis] = program_found_size(builder_program(loop->im->b));
    return block_add_argument(loop->body, type, NULL);
}

/* Leaves the builder at the end of the body. False if something in it failed. */
static bool try_body(Loop *loop) {
    Import *im = loop->im;
    loop->body = block_create(block_function(loop->start.block));
    builder_append_to(im->b, loop->body);
    for (int i = 0; i < loop->carried.count; i++) {
        Carried *carried = &loop->carried.items[i];
        carried->current = carried->varies ? new_argument(loop, carried) : carried->first;
        if (carried->before) im->bindings[carried->before->id].value = carried->current;
    }
    flow_import_ops(im, loop->source);
    bool ok = true;
    for (int i = 0; i < loop->carried.count; i++) {
        Carried *carried = &loop->carried.items[i];
        Value *next =
            carried->first ? import_read(im, carried->after) : flow_peek(im, carried->after);
        if (next && !flow_is_blank(carried->after, carried->current))
            next = flow_match_rank(im->b, next, carried->current);
        carried->next = next;
        ok &= !(next && value_is_poison(next)) &&
              !(carried->first && value_is_poison(carried->first));
    }
    return ok && im->problems.count == loop->start.error_count;
}

static bool contains(Variables list, const Variable *variable) {
    for (int i = 0; i < list.count; i++)
        if (list.items[i] == variable) return true;
    return false;
}

static bool reads_before_writing(Arena *arena, const SourceBlock *block, const Variable *variable) {
    for (int i = 0; i < block->ops.count; i++) {
        const SourceOp *op = &block->ops.items[i];
        if (contains(source_reads(arena, op), variable)) return true;
        if (!op->blocks.count && contains(source_writes(arena, op), variable)) return false;
    }
    return contains(block->results, variable);
}

/* For a Python name that is first set inside the loop, exporters start with a number of any type.
 */
static bool starts_blank(const Loop *loop, const Carried *carried) {
    if (flow_is_blank(carried->after, carried->first)) return true;
    Type first = value_type(carried->first), next = value_type(carried->next);
    return (first.dtype != next.dtype || first.shape.count != next.shape.count) &&
           value_is_invariant(carried->first) && dim_is(dims_product(first.shape), 1) &&
           !reads_before_writing(loop->im->arena, loop->source, carried->before);
}

/* Lets vary what the trial has changed. True if that was anything new. */
static bool widen(Loop *loop, Carried *carried) {
    if (carried->next == carried->current) return false;
    bool widened = !carried->varies;
    carried->varies = true;
    Type next = value_type(carried->next);
    if (widened && starts_blank(loop, carried)) {
        carried->first = flow_stand_in(loop->im->b, &loop->start, carried->after, next);
        carried->current = carried->first;
    }
    Dims current = value_shape(carried->current);
    for (int axis = 0; axis < current.count && current.count == next.shape.count; axis++) {
        if (carried->size_varies[axis] || dim_equal(current.at[axis], next.shape.at[axis]))
            continue;
        carried->size_varies[axis] = widened = true;
    }
    return widened;
}

static bool settle_body(Loop *loop) {
    Import *im = loop->im;
    for (;;) {
        bool ok = try_body(loop), widened = false;
        flow_restore(im, &loop->start);
        for (int i = 0; ok && i < loop->carried.count; i++)
            widened |= widen(loop, &loop->carried.items[i]);
        if (!widened) return ok;
        discard_block(loop->body);
        if (++im->trials > MAX_TRIALS) {
            import_report(im, "its loops are nested too deeply to settle their types");
            return false;
        }
    }
}

static void write_results(Loop *loop, const Op *op) {
    for (int i = 0, position = 0; i < loop->carried.count; i++) {
        const Carried *carried = &loop->carried.items[i];
        Value *last = op && carried->varies ? op_result(op, position++) : carried->first;
        if (last && carried->result) import_write(loop->im, carried->result, last);
    }
}

static bool build_loop(Loop *loop) {
    Import *im = loop->im;
    Value **first = NEW_ARRAY(im->arena, Value *, loop->carried.count);
    Value **next = NEW_ARRAY(im->arena, Value *, loop->carried.count);
    int count = 0;
    for (int i = 0; i < loop->carried.count; i++) {
        if (!loop->carried.items[i].varies) continue;
        first[count] = loop->carried.items[i].first;
        next[count++] = loop->carried.items[i].next;
    }
    builder_append_to(im->b, loop->body);
    ir_return(im->b, (Values){next, count});
    builder_append_to(im->b, loop->start.block);
    const Op *op = ir_while(im->b, (Values){first, count}, loop->body);
    write_results(loop, op);
    return !problems_drain(&im->problems, true) && op;
}

void import_while(Import *im, const SourceOp *op) {
    Loop loop = {im, op->blocks.count == 1 ? op->blocks.items[0] : NULL};
    bool is_pir = im->source->format == FORMAT_PIR;
    if (!loop.source || !(is_pir ? carry_operands(&loop, op) : carry_condition(&loop, op))) {
        flow_fail(im, op,
                  "expected a condition, and one block that takes and yields what it carries");
        return;
    }
    carry_changed_variables(&loop, op);
    Carried *condition = &loop.carried.items[0];
    int64_t known = 0;
    if (is_known_integer(condition->first, &known) && !known) {
        write_results(&loop, NULL);
        return;
    }
    condition->varies = true;
    loop.start = flow_checkpoint(im, op);
    if (!settle_body(&loop) || !build_loop(&loop)) flow_fail(im, op, NULL);
}
