/* What may be a kernel:
 *   - primitives only, and no chain of them deeper than DEEPEST_KERNEL;
 *   - at most one anchor, or else reductions of one shape over the same axes;
 *   - after an anchor, only elementwise ops that read it at their own index; after a concat, none;
 *     after a reduction, also those that repeat it along the reduced axes, and more reductions;
 *     and reshapes that only add or drop axes of size 1, of values with one element for each row;
 *   - results of one shape, the anchor's; with reductions, also of their operands' shape, and
 *     of those that such reshapes give;
 *   - annotations within what a back end can build. */
#include "ir/core/block_tile.h"
#include "ir/core/cascade.h"
#include "ir/core/in_place.h"
#include "ir/core/target.h"
#include "ir/core/winograd.h"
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

static bool same_shape(const Value *a, const Value *b) {
    return dims_equal(value_shape(a), value_shape(b));
}

static bool reduces(const Op *op) { return op && op_class(op) == CLASS_REDUCE; }

static bool shares_loops(const Op *op, const Op *anchor) {
    return op == anchor || (reduces(op) && reduces(anchor) &&
                            same_shape(op_operand(op, 0), op_operand(anchor, 0)) &&
                            same_shape(op_result(op, 0), op_result(anchor, 0)));
}

static bool is_one_per_row(const Value *value, const Op *anchor) {
    return reduces(anchor) && dims_are_alike(value_shape(value), value_shape(op_result(anchor, 0)));
}

/* Whether `value` has one of the anchor's own shapes. */
static bool lines_up(const Value *value, const Op *anchor) {
    return same_shape(value, op_result(anchor, 0)) ||
           (reduces(anchor) && same_shape(value, op_operand(anchor, 0)));
}

/* Whether the anchor's loops visit each element of `value` once. */
static bool lies_in_loops(const Value *value, const Op *anchor) {
    return lines_up(value, anchor) || is_one_per_row(value, anchor);
}

/* `operand` follows the anchor. Reshaped, it could be repeated along other axes than its row. */
static bool may_follow(const Op *op, const Value *operand, const Op *anchor) {
    if (reduces(op)) return true;
    const Value *result = op_result(op, 0);
    bool maps = op_class(op) == CLASS_ELEMENTWISE;
    if (is_one_per_row(operand, anchor) && is_one_per_row(result, anchor))
        return maps || op_is(op, "reshape");
    if (!maps || op_is(anchor, "concat")) return false;
    /* Open sizes that meet are required to be equal, and the result may be named after either. */
    if (!value_is_stretched(operand, result) && !value_is_stretched(op_result(anchor, 0), result))
        return true;
    return lines_up(operand, anchor) && lines_up(result, anchor);
}

static const char *problem_with(const Op *op, const Op *anchor, const Map *reaches, Reach *reach) {
    if (!op_can_be_in_kernel(op)) return "is not a primitive";
    if (op_can_anchor(op) && !shares_loops(op, anchor)) return "needs a kernel of its own";
    *reach = (Reach){1, op_can_anchor(op)};
    for (int i = 0; i < op_operand_count(op); i++) {
        Reach operand = reach_of(reaches, op_operand(op, i));
        if (operand.depth >= reach->depth) reach->depth = operand.depth + 1;
        if (!operand.follows_anchor) continue;
        reach->follows_anchor = true;
        if (!may_follow(op, op_operand(op, i), anchor)) return "cannot be part of an epilogue";
    }
    return reach->depth > DEEPEST_KERNEL ? "ends too long a chain" : NULL;
}

static const char *problem_with_results(Arena *arena, const Op *end, const Op *anchor,
                                        const Map *reaches) {
    int count = op_operand_count(end), most = op_is(anchor, "concat") ? 1 : MOST_KERNEL_RESULTS;
    if (count < 1 || count > most)
        return arena_printf(arena, "expected from 1 to %d results, found %d", most, count);
    bool uses_anchor = false;
    for (int i = 0; i < count; i++) {
        const Value *result = op_operand(end, i);
        bool follows = reach_of(reaches, result).follows_anchor;
        uses_anchor |= follows;
        if (follows) continue;
        if (anchor ? !lies_in_loops(result, anchor) : !same_shape(result, op_operand(end, 0)))
            return arena_printf(arena, "result %d needs loops of its own", i);
    }
    if (!anchor || uses_anchor) return NULL;
    return arena_printf(arena, "the result does not depend on the %s", op_name(anchor));
}

const char *kernel_problem(Arena *arena, const Block *body) {
    const Op *anchor = block_anchor(body), *end = block_last(body);
    Map *reaches = map_create(arena);
    for (const Op *op = block_first(body); op != end; op = op_next(op)) {
        Reach *reach = NEW(arena, Reach);
        const char *problem = problem_with(op, anchor, reaches, reach);
        if (problem) return arena_printf(arena, "%s %s", op_name(op), problem);
        int id = value_id(op_result(op, 0));
        *map_slot(reaches, &id, sizeof id) = reach;
    }
    return problem_with_results(arena, end, anchor, reaches);
}

static bool is_within(int64_t value, int64_t most) { return value >= 1 && value <= most; }

static int64_t count_of(const Op *fused, const char *name) {
    return op_find_attr(fused, name) ? op_int(fused, name) : 1;
}

/* The copies and the sums of a matmul with `depth` must fit in a thread's own memory. */
static void check_depth(Builder *b, const Op *fused) {
    const Op *anchor = kernel_anchor(fused);
    if (!op_is(anchor, "matmul") || !op_find_attr(fused, "tile")) {
        ir_error(b, "fused: only a matmul with a tile takes a depth");
        return;
    }
    Ints tile = op_ints(fused, "tile");
    int64_t depth = op_int(fused, "depth"), run = count_of(fused, "run");
    int64_t rows = count_of(fused, "block") * tile.at[0];
    int bytes = total_bytes(anchor), step_bytes = (int)tile.at[1] * bytes;
    bool has_sums = !dim_proves_le(contraction_sizes(anchor).depth, dim_of(depth));
    if (!is_within(depth, COPY_BYTES / step_bytes))
        ir_error(b, "fused: expected a depth of 1 to %d", COPY_BYTES / step_bytes);
    else if (!is_within(run, SUMS_BYTES / step_bytes))
        ir_error(b, "fused: expected a run of 1 to %d panels", SUMS_BYTES / step_bytes);
    else if (has_sums && rows > SUMS_BYTES / step_bytes / run)
        ir_error(b, "fused: with this depth, expected a block of at most %d rows",
                 (int)(SUMS_BYTES / step_bytes / run));
    else if (op_bool(fused, "copy_left") && rows > COPY_BYTES / bytes / (depth + 1))
        ir_error(b, "fused: to copy it, expected a block of at most %d rows",
                 (int)(COPY_BYTES / bytes / (depth + 1)));
}

static void check_annotations(Builder *b, const Op *fused) {
    Ints tile = op_ints(fused, "tile");
    int results = op_operand_count(block_last(op_body(fused)));
    if (op_find_attr(fused, "tile") && (tile.count != 2 || !is_within(tile.at[0], MOST_TILE_ROWS) ||
                                        !is_within(tile.at[1], MOST_TILE_COLUMNS)))
        ir_error(b, "fused: expected a tile from [1,1] to [%d,%d], found %s", MOST_TILE_ROWS,
                 MOST_TILE_COLUMNS, dims_string(builder_arena(b), dims_of(tile)));
    else if (op_find_attr(fused, "block") && !is_within(op_int(fused, "block"), MOST_BLOCK_TILES))
        ir_error(b, "fused: expected a block of 1 to %d tiles", MOST_BLOCK_TILES);
    else if (op_find_attr(fused, "panels"))
        check_winograd_kernel(b, fused);
    else if (op_find_attr(fused, "depth"))
        check_depth(b, fused);
    if (op_find_attr(fused, "offsets") && op_ints(fused, "offsets").count != results)
        ir_error(b, "fused: expected an offset for each of %d results, found %d", results,
                 op_ints(fused, "offsets").count);
}

static void check_threads(Builder *b, const Op *fused) {
    int64_t threads = op_int(fused, "threads"), team = op_int(fused, "team");
    if (op_find_attr(fused, "threads") &&
        (!is_within(threads, MOST_BLOCK_THREADS) || threads % WARP_SIZE))
        ir_error(b, "fused: expected a multiple of %d threads, up to %d", WARP_SIZE,
                 MOST_BLOCK_THREADS);
    else if (op_find_attr(fused, "team") &&
             (!is_within(team, threads) || threads % team || (threads & (threads - 1))))
        ir_error(b, "fused: expected a team that divides the threads, which are a power of two");
}

static void check_ties(Builder *b, const Op *fused) {
    Ints tied = op_ints(fused, "tied");
    bool ok = tied.count == op_operand_count(block_last(op_body(fused)));
    for (int i = 0; i < tied.count; i++)
        ok = ok && tied.at[i] >= NOT_TIED && tied.at[i] < op_operand_count(fused);
    if (!ok) ir_error(b, "fused: expected 'tied' to give each result an operand's number, or -1");
}

static void check_holds(Builder *b, const Op *fused) {
    const Attr *holds = op_find_attr(fused, "holds");
    Type expected = {I64, DIMS(dim_of(op_operand_count(fused)))};
    if (holds && !type_equal(tensor_type(&holds->tensor), expected))
        ir_error(b, "fused: expected 'holds' to give each operand an i64 offset, or -1");
}

void check_kernel(Builder *b, const Op *fused) {
    Arena *scratch = arena_create();
    bool cascades = kernel_is_cascade(fused);
    const char *problem = cascades ? cascade_read(op_body(fused), &(Cascade){0})
                                   : kernel_problem(scratch, op_body(fused));
    if (problem) ir_error(b, "fused: %s%s", cascades ? "a stage of a cascade: " : "", problem);
    check_annotations(b, fused);
    check_threads(b, fused);
    if (op_find_attr(fused, "tied")) check_ties(b, fused);
    check_holds(b, fused);
    check_block_tile(b, fused);
    arena_destroy(scratch);
}
