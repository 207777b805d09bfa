#include "ir/core/kernel.h"

#include <string.h>

#include "ir/core/in_place.h"
#include "ir/ops/direct.h"
#include "ir/support/map.h"

bool op_is_launched(const Op *op) {
    return op_is(op, "fused") || op_class(op) == CLASS_C_KERNEL || op_class(op) == CLASS_COLLECTIVE;
}

bool op_is_planned(const Op *op) {
    return op_is_launched(op) || (op_is_control(op) && op_result_count(op) <= MAX_RANK);
}

bool value_has_found_size(const Value *value) {
    return dims_are_found(function_program(block_function(value_block(value))), value_shape(value));
}

bool op_needs_found_size(const Op *op) {
    const Program *program = function_program(block_function(op_parent(op)));
    for (int i = 0; i < program_size_count(program); i++) {
        Dim size = program_size_at(program, i);
        if (dims_are_found(program, DIMS(size)) && op_depends_on_size(op, size)) return true;
    }
    return false;
}

bool value_is_in_workspace(const Value *value) {
    if (!value_op(value) || !op_is_planned(value_op(value)) || value_has_found_size(value))
        return false;
    return block_owner(value_block(value)) ||
           (value_output_index(value) < 0 && !value_state(value));
}

bool op_can_anchor(const Op *op) {
    OpClass class = op_class(op);
    return class == CLASS_CONTRACTION || class == CLASS_WINDOW || class == CLASS_REDUCE ||
           op_is(op, "concat");
}

bool op_can_be_in_kernel(const Op *op) {
    return op_class(op) != CLASS_COMPOSITE && op_class(op) != CLASS_STRUCTURE &&
           !op_is_launched(op) && !op_is(op, "param");
}

Op *block_anchor(const Block *body) {
    FOR_EACH_OP (op, body)
        if (op_can_anchor(op)) return op;
    return NULL;
}

Op *kernel_anchor(const Op *fused) {
    return op_is(fused, "fused") ? block_anchor(op_body(fused)) : NULL;
}

struct KernelRounds {
    Map *by_value;
};

int round_of(const KernelRounds *rounds, const Value *value) {
    const int *round = map_find(rounds->by_value, &(int){value_id(value)}, sizeof(int));
    return round ? *round : 0;
}

const KernelRounds *kernel_rounds(Arena *arena, const Block *body) {
    KernelRounds *rounds = NEW(arena, KernelRounds);
    rounds->by_value = map_create(arena);
    for (const Op *op = block_first(body); op != block_last(body); op = op_next(op)) {
        int *round = NEW(arena, int);
        for (int i = 0; i < op_operand_count(op); i++)
            if (round_of(rounds, op_operand(op, i)) > *round)
                *round = round_of(rounds, op_operand(op, i));
        *round += op_class(op) == CLASS_REDUCE;
        *map_slot(rounds->by_value, &(int){value_id(op_result(op, 0))}, sizeof(int)) = round;
    }
    return rounds;
}

RowLayout row_layout(const Op *reduction) {
    Dims shape = value_shape(op_operand(reduction, 0)), kept = value_shape(op_result(reduction, 0));
    RowLayout layout = {dims_product(kept), dim_of(1), .contiguous = dim_of(1)};
    bool is_last_run = true, is_last_axis = true;
    for (int axis = shape.count - 1; axis >= 0; axis--) {
        if (dim_is(shape.at[axis], 1)) continue;
        bool reduced = !dim_equal(shape.at[axis], kept.at[axis]);
        if (is_last_axis) layout.along = reduced;
        is_last_axis = false;
        is_last_run &= reduced == layout.along;
        if (reduced) layout.length = dim_mul(layout.length, shape.at[axis]);
        if (is_last_run) layout.contiguous = dim_mul(layout.contiguous, shape.at[axis]);
    }
    return layout;
}

bool reduction_starves_gpu(const Target *target, const Op *reduction) {
    enum { LAUNCH_ELEMENTS = 1 << 15 }; /* what a block goes through in about a launch's time */
    RowLayout layout = row_layout(reduction);
    int64_t rows = dim_typical(layout.rows), together = layout.along ? 1 : ROWS_SIDE_BY_SIDE;
    if (together > rows) together = rows > 0 ? rows : 1;
    return rows / together < target->gpu_multiprocessors / 2 &&
           dim_typical(layout.length) > LAUNCH_ELEMENTS / together;
}

Transposition kernel_transposition(const Op *fused) {
    Dims shape = value_shape(op_result(fused, 0));
    if (kernel_anchor(fused) || shape.count < 2) return (Transposition){0};
    FOR_EACH_OP (op, op_body(fused)) {
        if (!op_is(op, "transpose") || !dims_equal(value_shape(op_result(op, 0)), shape)) continue;
        Ints perm = op_ints(op, "perm");
        int first = ints_find(perm, perm.count - 1), end = first + 1;
        while (first > 0 && perm.at[first - 1] == perm.at[first] - 1) first--;
        if (end < shape.count)
            return (Transposition){op_result(op, 0), dims_slice(shape, 0, first),
                                   dims_slice(shape, first, end),
                                   dims_slice(shape, end, shape.count)};
    }
    return (Transposition){0};
}

bool value_is_stretched(const Value *operand, const Value *result) {
    if (value_rank(operand) != value_rank(result)) return true;
    for (int i = 0; i < value_rank(result); i++)
        if (dim_is(value_dim(operand, i), 1) && !dim_is(value_dim(result, i), 1)) return true;
    return false;
}

static Dims squeezed(Dims shape) {
    Dims rest = {0};
    for (int i = 0; i < shape.count; i++)
        if (!dim_is(shape.at[i], 1)) rest.at[rest.count++] = shape.at[i];
    return rest;
}

bool dims_are_alike(Dims a, Dims b) { return dims_equal(squeezed(a), squeezed(b)); }

bool op_is_depthwise_conv(const Op *op) {
    if (!op_is(op, "conv")) return false;
    const Value *filter = op_operand(op, 1);
    int64_t groups = op_int(op, "groups");
    return groups > 1 && dim_is(value_dim(filter, 0), groups) && dim_is(value_dim(filter, 1), 1);
}

bool op_has_padding(const Op *op) {
    Dims low = op_dims(op, "pad_low"), high = op_dims(op, "pad_high");
    for (int i = 0; i < MAX_RANK; i++)
        if ((i < low.count && !dim_is(low.at[i], 0)) ||
            (i < high.count && !dim_proves_le(high.at[i], dim_of(0))))
            return true;
    return false;
}

bool op_is_pointwise_conv(const Op *op) {
    if (!op_is(op, "conv") || op_has_padding(op)) return false;
    Dims filter = value_shape(op_operand(op, 1));
    Ints strides = op_ints(op, "strides");
    return dim_is(dims_product(dims_slice(filter, 2, filter.count)), 1) &&
           ints_equal(strides, ints_repeat(strides.count, 1));
}

static Product2D conv_sizes(const Op *op) {
    Dims filter = value_shape(op_operand(op, 1)), pixels = value_shape(op_result(op, 0));
    pixels.at[op_bool(op, "channels_last") ? pixels.count - 1 : 1] = dim_of(1);
    Dim groups = dim_of(op_int(op, "groups"));
    return (Product2D){groups, dims_product(pixels), dim_div(filter.at[0], groups),
                       dims_product(dims_slice(filter, 1, filter.count))};
}

/* Batch axes along which the right operand does not change are just more rows. */
static Product2D matmul_sizes(const Op *op) {
    Dims result = value_shape(op_result(op, 0)), right = value_shape(op_operand(op, 1));
    bool shared = dim_is(dims_product(dims_slice(right, 0, right.count - 2)), 1);
    int first_row_axis = shared ? 0 : result.count - 2;
    return (Product2D){dims_product(dims_slice(result, 0, first_row_axis)),
                       dims_product(dims_slice(result, first_row_axis, result.count - 1)),
                       result.at[result.count - 1], right.at[right.count - 2]};
}

static Product2D direct_sizes(const Op *op) {
    DirectConv conv = op_direct(op);
    Dim pixels = dims_product(conv.y), out = dim_of(conv.out);
    Dim cells = dim_of(direct_taps(&conv) * (conv.depthwise ? 1 : conv.in)), one = dim_of(1);
    if (conv.gives == DIRECT_Y) return (Product2D){one, pixels, out, cells};
    Dim parts = dim_of(direct_part_count(&conv));
    if (conv.gives == DIRECT_FILTER) return (Product2D){parts, cells, out, dim_div(pixels, parts)};
    Dim depth = dim_of(direct_taps(&conv) * (conv.depthwise ? 1 : conv.out));
    return (Product2D){one, dims_product(conv.x), dim_of(conv.in),
                       dim_ceil_div(depth, dims_product(dims_of(conv.window.strides)))};
}

Product2D contraction_sizes(const Op *op) {
    if (op_is_direct(op)) return direct_sizes(op);
    return op_is(op, "conv") ? conv_sizes(op) : matmul_sizes(op);
}

Precision contraction_precision(const Op *op) {
    if (!op_find_attr(op, "precision")) return PRECISION_FP32;
    for (Precision precision = PRECISION_TF32; precision <= PRECISION_BF16; precision++)
        if (!strcmp(op_string(op, "precision"), precision_name(precision))) return precision;
    return PRECISION_FP32;
}

int total_bytes(const Op *contraction) {
    return dtype_size(value_dtype(op_result(contraction, 0))) == 8 ? 8 : 4;
}

void function_drop_memory_plan(const Function *function) {
    FOR_EACH_NESTED_OP (op, function) {
        if (op_is_planned(op)) op_remove_annotation(op, "offsets");
        if (op_can_be_tied(op)) op_remove_annotation(op, "tied");
        if (op_is(op, "fused")) op_remove_annotation(op, "holds");
        if (op_is(op, "store")) op_remove_annotation(op, "in_place");
    }
}

void drop_memory_plan(const Program *program) {
    for (int i = 0; i < program_function_count(program); i++)
        function_drop_memory_plan(program_function(program, i));
}

bool is_packed(const Value *weights) {
    const Op *source = value_op(weights);
    while (source && op_class(source) == CLASS_VIEW && !op_is(source, "unpack"))
        source = value_op(op_operand(source, 0));
    return op_is(source, "unpack");
}
