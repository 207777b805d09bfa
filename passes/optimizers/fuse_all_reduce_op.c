/* Gathers sums over the ranks into buckets, in the order in which their operands are finished. Each
 * bucket is one `all_reduce`, which stands where its last member did. */
#include "passes/optimizers/buckets.h"

typedef struct Bucket {
    VEC(Op *) members;
    int64_t bytes;
} Bucket;

typedef struct Bucketing {
    PassContext *context;
    const Block *body;
    const int *positions; /* by op id, of the ops that were there at the start */
} Bucketing;

static int64_t member_length(const Op *sum) {
    return dims_product(value_shape(op_result(sum, 0))).constant;
}

static Op *first_user(const Bucketing *k, const Value *value) {
    Op *first = block_last(k->body);
    FOR_EACH_USE (use, value) {
        Op *user = use_op(use);
        if (k->positions[op_id(user)] < k->positions[op_id(first)]) first = user;
    }
    return first;
}

/* Why a sum must stay where it is, or NULL. `last` is the last one of all. */
static const char *obstacle(const Bucketing *k, const Op *sum, const Op *last) {
    const Value *result = op_result(sum, 0);
    if (!dims_are_constant(value_shape(result))) return "its size is open";
    if (k->positions[op_id(first_user(k, result))] <= k->positions[op_id(last)])
        return "its result is needed before the last sum starts";
    return NULL;
}

static void hand_out(const Bucketing *k, Op *member, Value *sums, int64_t start) {
    Builder *b = pass_builder(k->context);
    builder_insert_before(b, first_user(k, op_result(member, 0)));
    builder_set_origin(b, op_origin(member));
    Value *own =
        ir_slice(b, sums, DIMS(dim_of(start)), (Ints){0}, DIMS(dim_of(member_length(member))));
    own = ir_reshape(b, own, value_shape(op_result(member, 0)));
    if (!value_is_poison(own)) pass_replace(k->context, member, &own);
}

static void fuse_bucket(const Bucketing *k, const Bucket *bucket) {
    Builder *b = pass_builder(k->context);
    int count = bucket->members.count;
    if (count < 2 || !pass_may_rewrite(k->context, bucket->members.items[0], "fuse")) return;
    builder_insert_before(b, bucket->members.items[count - 1]);
    builder_set_origin(b, (Origin){"fused_all_reduce"});
    Value **vectors = NEW_ARRAY(pass_scratch(k->context), Value *, count);
    for (int i = 0; i < count; i++) {
        const Op *member = bucket->members.items[i];
        vectors[i] = ir_reshape(b, op_operand(member, 0), DIMS(dim_of(member_length(member))));
    }
    Value *sums = ir_all_reduce(b, side_by_side(k->context, (Values){vectors, count}));
    if (value_is_poison(sums)) return;
    pass_remark(k->context, value_op(sums), "%d sums are one", count);
    pass_count(k->context, "sums", count);
    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        int64_t length = member_length(bucket->members.items[i]);
        hand_out(k, bucket->members.items[i], sums, start);
        start += padded_length(length);
    }
}

static void fuse_sums(PassContext *context, Function *function) {
    Arena *scratch = pass_scratch(context);
    int *positions = NEW_ARRAY(scratch, int, program_op_limit(pass_program(context))), position = 0;
    Bucketing k = {context, function_body(function), positions};
    VEC(Op *) sums = {0};
    FOR_EACH_OP (op, k.body) {
        positions[op_id(op)] = position++;
        if (op_is(op, "all_reduce")) VEC_PUSH(scratch, &sums, op);
    }
    Bucket open[DTYPE_COUNT] = {0};
    for (int i = 0; i < sums.count; i++) {
        const char *reason = obstacle(&k, sums.items[i], sums.items[sums.count - 1]);
        if (reason) {
            pass_missed(context, sums.items[i], "left alone: %s", reason);
            continue;
        }
        Type type = value_type(op_result(sums.items[i], 0));
        Bucket *bucket = &open[type.dtype];
        if (bucket->bytes + type_bytes(type).constant > pass_option(context, "bytes")) {
            fuse_bucket(&k, bucket);
            *bucket = (Bucket){0};
        }
        VEC_PUSH(scratch, &bucket->members, sums.items[i]);
        bucket->bytes += type_bytes(type).constant;
    }
    for (int i = 0; i < COUNT_OF(open); i++) fuse_bucket(&k, &open[i]);
}

const Pass pass_fuse_all_reduce_op = {
    .name = "fuse_all_reduce_op",
    .help = "Gathers the sums over the ranks into buckets, in the order that backward makes them",
    .options =
        (const PassOption[]){{"bytes", OPTION_INT, "26214400", "the most that a bucket holds"},
                             {0}},
    .run_on_function = fuse_sums,
};
