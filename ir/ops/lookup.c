/* Rows of a table, by their numbers. */
#include "ir/ops/families.h"

static void embedding(Builder *b, const Op *op, Value **results) {
    Value *table = op_operand(op, 0), *ids = op_operand(op, 1);
    if (value_rank(table) != 2 || !dtype_is_integer(value_dtype(ids))) {
        ir_error(b, "embedding: expected a table of rank 2 and integer ids, found %s and %s",
                 ir_type_name(b, table), ir_type_name(b, ids));
        return;
    }
    Dim rows = value_dim(table, 0);
    ids = ir_cast(b, ids, I64);
    Value *valid = ir_binary(b, "le", ir_integer(b, I64, 0), ids);
    valid = ir_binary(b, "and", valid, ir_binary(b, "lt", ids, ir_dim(b, I64, rows)));
    Arena *arena = builder_arena(b);
    ids = ir_check(b, ids, valid,
                   arena_printf(arena, "expected an id in [0, %s)", dim_string(arena, rows)));
    results[0] = ir_gather(b, table, ids, 0);

    if (op_int(op, "padding_index") < 0) return;
    Value *padding = ir_binary(b, "eq", ids, ir_integer(b, I64, op_int(op, "padding_index")));
    padding = ir_align(b, padding, 0, value_rank(ids) + 1);
    results[0] = ir_select(b, padding, ir_scalar(b, value_dtype(table), 0), results[0]);
}

const OpDef lookup_ops[] = {
    {"embedding", "the table's row for each id, and zeros for the padding index", .operands = 2,
     .attrs = ATTR_DEFS({"padding_index", ATTR_INT, ATTR_DEFAULTED, -1}), .decompose = embedding},
    {0},
};
