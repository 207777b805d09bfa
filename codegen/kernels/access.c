/* Loads and stores of tensor elements. How the offset depends on the lane decides between one
 * scalar, a run of neighbours and a gather. */
#include "codegen/kernels/kernel.h"

enum { HEAVIEST_INDEX = 96 };

static Place place_in(const KernelBuilder *k, int buffer, const Value *value, Dims index) {
    Dims shape = value_shape(value);
    if (k->ring_lines && k->ring_lines[buffer]) {
        shape.at[0] = dim_of(1);
        shape.at[1] = dim_of(k->ring_lines[buffer]);
        index.at[0] = dim_of(0);
        index.at[1] = dim_mod(index.at[1], shape.at[1]);
    }
    return (Place){k->buffers[buffer], value_dtype(value), dims_flatten(index, shape),
                   dims_product(shape)};
}

bool index_is_intricate(Dims index) {
    int weight = 0;
    for (int i = 0; i < index.count; i++) weight += loop_dim_weight(index.at[i]);
    return weight > HEAVIEST_INDEX;
}

bool kernel_locate(const KernelBuilder *k, const Value *value, Dims index, Place *place) {
    for (const Op *op = value_op(value); op; op = value_op(value)) {
        if (op_class(op) != CLASS_VIEW || index_is_intricate(index)) return false;
        index = op_def(op)->index(op, index);
        value = op_operand(op, 0);
    }
    *place = place_in(k, value_index(value), value, index);
    return true;
}

static bool lies_inside(Place place, Dim first, int count) {
    return dim_proves_le(dim_of(0), first) && dim_proves_le(dim_plus(first, count), place.size);
}

static Access span_access(const KernelBuilder *k, Place place) {
    Dim first = dim_sub(place.offset, k->span.lane);
    bool neighbours = loop_dim_lanes(k->f, first) == 1;
    return (Access){place.buffer, memory_dtype(place.dtype), neighbours ? first : place.offset,
                    k->span.lanes, k->span.mask};
}

static Inst *load_uniform(KernelBuilder *k, Place place) {
    LoopFunction *f = k->f;
    Access access = {place.buffer, memory_dtype(place.dtype), place.offset, 1};
    if (!k->span.may_be_off) return loop_load(f, access);
    Inst *bits = loop_variable(f, loop_number(f, access.element, 0), 1);
    WHEN (f, loop_inside(f, place.offset, place.size)) loop_set(f, bits, loop_load(f, access));
    return loop_get(f, bits);
}

Inst *kernel_load(KernelBuilder *k, Place place) {
    if (loop_dim_lanes(k->f, place.offset) == 1)
        return from_memory(k->f, load_uniform(k, place), place.dtype);
    Access access = span_access(k, place);
    Inst *permuted = loop_dim_lanes(k->f, access.offset) > 1 ? load_permuted(k, place) : NULL;
    if (permuted) return permuted;
    /* A mask on a load only keeps it inside its buffer, and packed weights are padded for this. */
    if (access.mask && loop_dim_lanes(k->f, access.offset) == 1 &&
        lies_inside(place, access.offset, access.lanes))
        access.mask = NULL;
    return from_memory(k->f, loop_load(k->f, access), place.dtype);
}

void kernel_store(KernelBuilder *k, Place place, Inst *element) {
    loop_store(k->f, span_access(k, place), to_memory(k->f, element, place.dtype));
}

void kernel_store_result(KernelBuilder *k, int number, Dims index, Inst *element) {
    int buffer = op_operand_count(k->fused) + number;
    kernel_store(k, place_in(k, buffer, kernel_result(k, number), index), element);
}
