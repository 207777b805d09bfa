/* The host's part in collectives: each is started where it stands, and finished before the first
 * use of its result. */
#include "codegen/host_builder.h"
#include "ir/core/in_place.h"
#include "runtime/model.h"

static void finish(Host *h, int index) {
    host_end_series(h);
    Inst *site = loop_int(h->f, I64, h->under_way.items[index].site);
    loop_call(h->f, "pgc_finish_collective", (Inst *[]){h->context, site}, 2);
    h->under_way.items[index] = h->under_way.items[--h->under_way.count];
}

void host_start_collective(Host *h, const Op *op) {
    LoopFunction *f = h->f;
    const Value *result = op_result(op, 0);
    if (op_is(op, "rank")) {
        loop_call(f, "pgc_write_rank", (Inst *[]){h->context, host_buffer(h, result)}, 2);
        return;
    }
    Dim count = dims_product(value_shape(result));
    CollectiveSite site = {h->code.sites.count, op_is(op, "all_reduce") ? PGC_SUM : PGC_BROADCAST,
                           (pgc_dtype)value_dtype(result), (int32_t)op_int(op, "root"),
                           !dim_is_constant(count)};
    Inst *arguments[5] = {h->context,
                          loop_table(f, arena_copy(f->arena, &site, sizeof site), sizeof site)};
    arguments[2] = host_buffer(h, result);
    arguments[3] = host_buffer(h, op_operand(op, 0));
    arguments[4] = loop_index(f, count);
    loop_call(f, "pgc_start_collective", arguments, COUNT_OF(arguments));
    VEC_PUSH(f->arena, &h->under_way, (Started){result, site.number});
    /* The plan gives its memory to the next op. */
    if (!value_first_use(result)) finish(h, h->under_way.count - 1);
}

static bool reads(const Op *op, const Value *value) {
    for (int i = 0; i < op_operand_count(op); i++)
        if (op_operand(op, i) == value) return true;
    return false;
}

static bool writes_state(const Op *op) {
    for (int i = 0; i < op_result_count(op); i++)
        if (value_state(op_result(op, i))) return true;
    return false;
}

void host_await_collectives(Host *h, const Op *op) {
    if (!h->code.collective_count) return;
    /* Every collective can fail, so all have started by then. */
    if (writes_state(op) && !h->has_agreed) {
        host_end_series(h);
        loop_call(h->f, "pgc_agree", (Inst *[]){h->context}, 1);
        h->has_agreed = true;
        h->under_way.count = 0;
    }
    /* The runtime finishes the rest, before it makes the stores. */
    if (op_is(op, "store") || op_is(op, "return")) return;
    for (int i = h->under_way.count - 1; i >= 0; i--)
        if (reads(op, h->under_way.items[i].result)) finish(h, i);
}

const char *collective_obstacle(const Op *op) {
    const Function *function = block_function(op_parent(op));
    if (block_owner(op_parent(op))) return "inside control flow, where ranks may part ways";
    if (value_has_found_size(op_result(op, 0))) return "of a size that depends on the data";
    /* A state is made before it joins a group, and then becomes rank 0's. */
    bool is_done_by_joining = op_is(op, "broadcast_from") && op_int(op, "root") == 0;
    return function_is_entry_point(function) || is_done_by_joining ? NULL
                                                                   : "outside an entry point";
}
