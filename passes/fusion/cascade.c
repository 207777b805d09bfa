/* Joins kernels on large images into cascades (ir/core/cascade.h), so that what passes between
 * them stays in the cache. Each grows backward from its last kernel; where a chain is too long
 * for one, the cuts are put where the least must be stored. */
#include "passes/pass.h"

enum {
    FEWEST_LINES = 20,   /* of the result, for threads to get even shares */
    SHORTEST_LINE = 24,  /* shorter ones would leave register tiles too low */
    OVERLAP_PER_BYTE = 4 /* flops repeated at a cut that cost as much as storing a byte does */
};

static int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

static int64_t typical_bytes(const Value *value) {
    return dim_typical(type_bytes(value_type(value)));
}

/* Each line goes through all of them. */
static int64_t weight_bytes(const Cascade *cascade) {
    int64_t bytes = 0;
    for (int i = 0; i < cascade->count; i++) {
        const Op *anchor = kernel_anchor(cascade->stages[i].kernel);
        if (op_is(anchor, "conv")) bytes += typical_bytes(op_operand(anchor, 1));
    }
    return bytes;
}

static double bytes_saved(const CascadeStage *stage) {
    return (double)typical_bytes(op_result(stage->kernel, 0)) -
           (double)stage_overlap_flops(stage) / (double)OVERLAP_PER_BYTE;
}

/* Why the cascade would be better off without its first stage, or NULL. */
static const char *drawback(const Target *target, const Cascade *cascade) {
    const CascadeStage *first = &cascade->stages[cascade->count - 1];
    const Value *image = op_result(first->kernel, 0);
    if (kernel_is_dense_conv(first->kernel) && dim_typical(value_dim(image, 2)) < SHORTEST_LINE)
        return "its lines are short";
    if (cascade->ring_bytes + weight_bytes(cascade) > target->l2_bytes * 3 / 4)
        return "the rings and the weights would not fit in the cache";
    if (cascade->count == 1)
        return dim_typical(dim_mul(value_dim(image, 0), value_dim(image, 1))) < FEWEST_LINES
                   ? "it has few lines"
                   : NULL;
    if (typical_bytes(image) < target->l2_bytes / 2) return "its result stays in the cache anyway";
    if (bytes_saved(first) < 0) return "threads would repeat too much of each other's work";
    return NULL;
}

static const char *grow(const PassContext *context, Cascade *cascade, const Op *kernel) {
    Cascade longer = *cascade;
    const char *obstacle = cascade_prepend(&longer, kernel);
    if (!obstacle && op_needs_found_size(kernel)) obstacle = "its size depends on the data";
    if (!obstacle && !pass_option(context, "always"))
        obstacle = drawback(pass_target(context), &longer);
    if (!obstacle) *cascade = longer;
    return obstacle;
}

/* A kernel is refused until all its readers have joined, so the last of them brings it in. */
static Cascade longest_cascade(PassContext *context, const Op *last, bool explains) {
    Cascade cascade = {0};
    if (grow(context, &cascade, last)) return cascade;
    for (int i = 0; i < cascade.count; i++) {
        const Op *reader = cascade.stages[i].kernel;
        for (int j = 0; j < op_operand_count(reader); j++) {
            const Value *operand = op_operand(reader, j);
            const Op *kernel = value_op_if(operand, "fused");
            if (!kernel || cascade_stage_of(&cascade, operand)) continue;
            const char *obstacle = grow(context, &cascade, kernel);
            if (obstacle && explains)
                pass_missed(context, kernel, "not in its reader's cascade: %s", obstacle);
        }
    }
    return cascade;
}

/* The best cascades among a block's ops up to one of them. */
typedef struct Choice {
    int position;
    double saved_before, saved; /* bytes, without that op and with it */
    int stages;                 /* of the cascade that ends there, if one does */
} Choice;

static void choose(Choice *choices, Choice *choice, const Cascade *longest) {
    const Choice *earliest = choice;
    double saved = 0;
    for (int i = 1; i < longest->count; i++) {
        const CascadeStage *stage = &longest->stages[i];
        const Choice *there = &choices[op_id(stage->kernel)];
        if (there->position < earliest->position) earliest = there;
        saved += bytes_saved(stage);
        if (earliest->saved_before + saved <= choice->saved) continue;
        choice->saved = earliest->saved_before + saved;
        choice->stages = i + 1;
    }
}

static void choose_in_block(PassContext *context, const Block *block, Choice *choices) {
    Choice last = {0};
    FOR_EACH_OP (op, block) {
        Choice *choice = &choices[op_id(op)];
        *choice = (Choice){last.position + 1, last.saved, last.saved};
        Cascade longest = longest_cascade(context, op, true);
        choose(choices, choice, &longest);
        if (pass_option(context, "always") && longest.count > 1) choice->stages = longest.count;
        last = *choice;
    }
}

/* The tile keeps its columns, for which the weights are packed. */
static void tile_by_line(Op *kernel) {
    Ints tile = op_ints(kernel, "tile");
    Dim pixels = value_dim(op_result(kernel, 0), 2);
    if (dim_is_constant(pixels))
        tile.at[0] = ceil_div(pixels.constant, ceil_div(pixels.constant, tile.at[0]));
    op_annotate(kernel, attr_ints("tile", tile));
    op_annotate(kernel, attr_bool("by_line", true));
    op_remove_annotation(kernel, "prefetch");
}

typedef VEC(Value *) Operands;

static void copy_stage(PassContext *context, Cloner *cloner, const Op *kernel, Operands *operands) {
    for (int i = 0; i < op_operand_count(kernel); i++) {
        Value *operand = op_operand(kernel, i);
        if (cloner_value(cloner, operand) != operand) continue;
        Block *body = builder_block(pass_builder(context));
        cloner_map_value(cloner, operand, block_add_argument(body, value_type(operand), NULL));
        VEC_PUSH(pass_scratch(context), operands, operand);
    }
    Op *copy = cloner_copy(cloner, kernel);
    if (copy && kernel_is_dense_conv(copy)) tile_by_line(copy);
}

/* Returns the op that takes the place of the stages; NULL on an error. */
static Op *join(PassContext *context, const Cascade *cascade, Op *last) {
    Builder *b = pass_builder(context);
    Block *body = block_create(block_function(op_parent(last)));
    Cloner *cloner = cloner_create(pass_scratch(context), b);
    Operands operands = {0};
    builder_append_to(b, body);
    for (int i = MOST_CASCADE_STAGES - 1; i >= 0; i--)
        if (i < cascade->count) copy_stage(context, cloner, cascade->stages[i].kernel, &operands);
    ir_return(b, VALUES(cloner_value(cloner, op_result(last, 0))));
    builder_insert_before(b, last);
    Op *joined = ir_fused(b, (Values){operands.items, operands.count}, body);
    if (joined) pass_replace(context, last, (Value *[]){op_result(joined, 0)});
    return joined;
}

static void make_cascades(PassContext *context, Function *function) {
    if (pass_target(context)->gpu_arch) return;
    Choice *choices =
        NEW_ARRAY(pass_scratch(context), Choice, program_op_limit(pass_program(context)));
    FOR_EACH_BLOCK (block, function) {
        choose_in_block(context, block, choices);
        for (Op *op = block_last(block); op; op = op_previous(op)) {
            int stages = choices[op_id(op)].stages;
            if (!stages || !pass_may_rewrite(context, op, "cascade")) continue;
            Cascade cascade = longest_cascade(context, op, false);
            if (stages < cascade.count) cascade.count = stages;
            pass_remark(context, op, "ends a cascade of %d kernels", cascade.count);
            op = join(context, &cascade, op);
            if (!op) return;
        }
    }
}

const Pass pass_cascade = {
    .name = "cascade",
    .help = "Runs chains of kernels on large images a line at a time, within the cache",
    .options =
        (const PassOption[]){{"always", OPTION_BOOL, "false", "also where it does not pay"}, {0}},
    .run_on_function = make_cascades,
};
