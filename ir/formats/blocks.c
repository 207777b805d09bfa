#include "ir/formats/blocks.h"

void discard_block(Block *block) {
    while (block_last(block)) op_erase(block_last(block));
}

bool is_known_integer(const Value *value, int64_t *known) {
    Dim items[MAX_KNOWN];
    int count = 0;
    if (!value_known_elements(value, items, &count) || count != 1) return false;
    *known = items[0].constant;
    return dim_is_constant(items[0]);
}

bool depends_on_sizes_from(const Program *program, Dim size, int count) {
    for (int i = count; i < program_size_count(program); i++)
        if (dim_depends_on(size, program_size_at(program, i))) return true;
    return false;
}

bool any_poison(Values values) {
    for (int i = 0; i < values.count; i++)
        if (value_is_poison(values.at[i])) return true;
    return false;
}
