/* Ops between the ranks of a group. Each takes a list, which is what a fused buffer becomes. */
#include "ir/formats/paddle/node.h"
#include "ir/ops/collectives.h"

static void check_ring(Node *n) {
    long long ring = arg_int(n, "ring_id", 0);
    if (ring) node_refuse(n, "unsupported ring_id = %lld; there is one group, of all ranks", ring);
}

static Value *on_each(Node *n, Value *(*exchange)(Node *, Value *)) {
    check_ring(n);
    /* Paddle's is not the derivative: it takes the ranks to hold one loss between them. */
    if (paddle_node(n)->source->wanted.count) node_refuse(n, "unsupported gradient of this op");
    Values all = arg_values(n, "x");
    Value **results = NEW_ARRAY(n->arena, Value *, all.count);
    for (int i = 0; i < all.count; i++) results[i] = exchange(n, all.at[i]);
    return node_results(n, (Values){results, all.count});
}

static Value *summed(Node *n, Value *x) { return ir_all_reduce(n->b, x); }

static Value *from_root(Node *n, Value *x) {
    return ir_broadcast_from(n->b, x, arg_int(n, "root", 0));
}

static Value *all_reduce(Node *n) {
    long long kind = arg_int(n, "reduce_type", 0);
    if (kind) node_refuse(n, "unsupported reduce_type = %lld; only sums are", kind);
    if (arg_bool(n, "use_model_parallel", false))
        node_refuse(n, "unsupported use_model_parallel; all ranks hold the same weights");
    return on_each(n, summed);
}

static Value *broadcast(Node *n) { return on_each(n, from_root); }

/* A collective is waited for where its result is first used, so these have nothing left to do. */
static Value *wait_for(Node *n) {
    check_ring(n);
    return node_results(n, arg_values(n, "x"));
}

const Importer collective_importers[] = {
    {all_reduce, NULL, "c_allreduce_sum(_: use_calc_stream)",
     "c_allreduce_sum|all_reduce(x, _: use_calc_stream)"},
    {all_reduce, NULL, "all_reduce -> out"},
    {broadcast, NULL, "c_broadcast(_: use_calc_stream)",
     "c_broadcast|broadcast(x, _: use_calc_stream)"},
    {broadcast, NULL, "broadcast -> out"},
    {wait_for, NULL,
     "c_sync_calc_stream|c_sync_comm_stream|c_wait_comm|c_wait_compute|depend(_: Dep)"},
    {0},
};
