/* What an op needs of the sizes and the compiler cannot prove. */
#include "ir/core/internal.h"

static bool is_checked_on_entry(const Function *function, Requirement requirement) {
    Dim excess = dim_sub(requirement.left, requirement.right);
    Dim key[] = {dim_of(requirement.relation), excess};
    Dim mirror[] = {dim_of(RELATION_EQUAL), dim_times(excess, -1)};
    return map_find(function->required, key, sizeof key) ||
           (requirement.relation == RELATION_EQUAL &&
            map_find(function->required, mirror, sizeof mirror));
}

static void check_on_entry(Function *function, Requirement requirement) {
    Dim key[] = {dim_of(requirement.relation), dim_sub(requirement.left, requirement.right)};
    *map_slot(function->required, key, sizeof key) = function;
    VEC_PUSH(function->program->arena, &function->requirements, requirement);
}

/* One that no type rule gives needs an op to carry it. */
static void add_expect_op(Builder *b, Requirement requirement) {
    ir_create(b, "expect", NO_VALUES,
              ATTRS(attr_dims("sizes", DIMS(requirement.left, requirement.right)),
                    attr_bool("at_least", requirement.relation == RELATION_AT_LEAST),
                    attr_string("reason", requirement.reason)),
              NULL);
}

static void add_requirement(Builder *b, Requirement requirement) {
    Function *function = b->block->function;
    if (is_checked_on_entry(function, requirement)) return;
    const Block *block = b->block->stands_for ? b->block->stands_for : b->block;
    if (b->late)
        VEC_PUSH(builder_arena(b), b->late, requirement);
    else if (block == function->body &&
             !dims_are_found(b->program, DIMS(requirement.left, requirement.right)))
        check_on_entry(function, requirement);
    else if (!b->inferring)
        add_expect_op(b, requirement);
}

bool ir_require(Builder *b, Dim left, Relation relation, Dim right, const char *reason, ...) {
    bool exact = relation == RELATION_EQUAL;
    if (exact && dim_equal(left, right) && dim_is_valid(left)) return true;
    if (dim_proves_le(right, left) && (!exact || dim_proves_le(left, right))) return true;

    Arena *arena = builder_arena(b);
    va_list args;
    va_start(args, reason);
    Requirement requirement = {left, relation, right, arena_vprintf(arena, reason, args),
                               b->origin};
    va_end(args);
    if (!dim_is_valid(dim_sub(left, right)) || dim_proves_lt(left, right) ||
        (exact && dim_proves_lt(right, left))) {
        ir_error(b, "%s: expected %s%s, found %s", requirement.reason, exact ? "" : "at least ",
                 dim_string(arena, right), dim_string(arena, left));
        return false;
    }
    add_requirement(b, requirement);
    return true;
}

static void collect(Builder *b, const Op *op) {
    b->origin = op->origin;
    op_infer_types(b, op, NEW_ARRAY(builder_arena(b), Type, op->result_count));
    for (const Op *inner = op_is(op, "fused") ? op->body->first : NULL; inner; inner = inner->next)
        collect(b, inner);
}

Requirements op_late_requirements(Builder *b, const Op *op) {
    Requirements late = {0};
    if (program_size_count(b->program) == 0) return late;
    Builder collector = *b;
    builder_append_to(&collector, op->parent);
    collector.late = &late;
    collect(&collector, op);
    return late;
}
