/* The optimizer ops of a function, in groups that can be one op. */
#ifndef PGC_PASSES_OPTIMIZERS_UPDATES_H
#define PGC_PASSES_OPTIMIZERS_UPDATES_H

#include "passes/optimizers/buckets.h"

/* An option of every pass that calls `find_groups`. */
#define LARGEST_OPTION \
    {"largest", OPTION_INT, "0", "leave out params of more elements than this; 0 for none"}

enum {
    FIRST_POWER = 3, /* the results before this one have the param's shape */
    MOST_RESULTS = 5,
};

/* The condition of a `select` between each new value and the old one. */
typedef struct Guard {
    Value *condition; /* NULL if the update is always made */
    bool skips;       /* it keeps the old value if the condition holds */
} Guard;

/* An op whose results are stored, and used for nothing else. So it can wait until the end. */
typedef struct Update {
    Op *op;
    Op *stores[MOST_RESULTS];
    int store_count; /* fewer than its results if the powers are advanced elsewhere */
    Guard guard;
} Update;

typedef VEC(Update) Group;
typedef VEC(Group *) Groups;

/* Those of two or more updates by the op `kind`, which differ only in their params, gradients,
 * rates, powers and decay. A remark says why any other is left. Those whose gradients come from a
 * bucket are a group of their own, in the bucket's order. */
Groups find_groups(PassContext *context, const Function *function, const char *kind);

/* The operand whose next value is this result. */
static inline int operand_for(int result) { return result ? result + UPDATE_RATE : UPDATE_PARAM; }
static inline int64_t update_elements(const Update *update) {
    return tensor_count(param_tensor(op_param(update->stores[0])));
}

#endif
