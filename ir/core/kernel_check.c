/* What may be a kernel:
 *   - primitives only, with one result, and no chain of them deeper than DEEPEST_KERNEL;
 *   - at most one anchor, on which the result depends;
 *   - after the anchor, only elementwise ops that read it at their own index; after a concat, none;
 *   - annotations within what a back end can build. */
#include "ir/core/kernel.h"
#include "ir/support/map.h"

enum { MOST_TILE_ROWS = 32, MOST_TILE_COLUMNS = 128, MOST_BLOCK_TILES = 1 << 30 };

typedef struct Reach {
    int depth;
    bool follows_anchor;
} Reach;

static Reach reach_of(const Map *reaches, const Value *value) {
    int id = value_id(value);
    const Reach *known = map_find(reaches, &id, sizeof id);
    return known ? *known : (Reach){0};
}

static const char *problem_with(const Op *op, const Op *anchor, const Map *reaches, Reach *reach) {
    if (!op_can_be_in_kernel(op)) return "is not a primitive";
    if (op_can_anchor(op) && op != anchor) return "needs a kernel of its own";
    *reach = (Reach){1, op == anchor};
    for (int i = 0; i < op_operand_count(op); i++) {
        Reach operand = reach_of(reaches, op_operand(op, i));
        if (operand.depth >= reach->depth) reach->depth = operand.depth + 1;
        if (!operand.follows_anchor) continue;
        reach->follows_anchor = true;
        if (op_is(anchor, "concat") || op_class(op) != CLASS_ELEMENTWISE ||
            value_is_stretched(op_operand(op, i), op_result(op, 0)))
            return "cannot be part of an epilogue";
    }
    return reach->depth > DEEPEST_KERNEL ? "ends too long a chain" : NULL;
}

static void check_body(Builder *b, const Op *fused, Arena *scratch) {
    const Op *anchor = kernel_anchor(fused), *end = block_last(op_body(fused));
    Map *reaches = map_create(scratch);
    for (const Op *op = block_first(op_body(fused)); op != end; op = op_next(op)) {
        Reach *reach = NEW(scratch, Reach);
        const char *problem = problem_with(op, anchor, reaches, reach);
        if (problem) {
            ir_error(b, "fused: %s %s", op_name(op), problem);
            return;
        }
        int id = value_id(op_result(op, 0));
        *map_slot(reaches, &id, sizeof id) = reach;
    }
    if (op_operand_count(end) != 1)
        ir_error(b, "fused: expected one result, found %d", op_operand_count(end));
    else if (anchor && !reach_of(reaches, op_operand(end, 0)).follows_anchor)
        ir_error(b, "fused: the result does not depend on the %s", op_name(anchor));
}

static bool is_within(int64_t value, int64_t most) { return value >= 1 && value <= most; }

static void check_annotations(Builder *b, const Op *fused) {
    Ints tile = op_ints(fused, "tile");
    if (op_find_attr(fused, "tile") && (tile.count != 2 || !is_within(tile.at[0], MOST_TILE_ROWS) ||
                                        !is_within(tile.at[1], MOST_TILE_COLUMNS)))
        ir_error(b, "fused: expected a tile from [1,1] to [%d,%d], found %s", MOST_TILE_ROWS,
                 MOST_TILE_COLUMNS, dims_string(builder_arena(b), dims_of(tile)));
    if (op_find_attr(fused, "block") && !is_within(op_int(fused, "block"), MOST_BLOCK_TILES))
        ir_error(b, "fused: expected a block of 1 to %d tiles", MOST_BLOCK_TILES);
    if (op_find_attr(fused, "offsets") && op_ints(fused, "offsets").count != 1)
        ir_error(b, "fused: expected one offset, found %d", op_ints(fused, "offsets").count);
}

void check_kernel(Builder *b, const Op *fused) {
    Arena *scratch = arena_create();
    check_body(b, fused, scratch);
    check_annotations(b, fused);
    arena_destroy(scratch);
}
