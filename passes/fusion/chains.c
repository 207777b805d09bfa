#include "passes/fusion/chains.h"

enum { LONGEST_CHAIN = 2 * SHORT_CHAIN };

static bool is_cheap(const Op *op) {
    Scalar scalar = op_class(op) == CLASS_ELEMENTWISE ? op_def(op)->scalar : SCALAR_NONE;
    return scalar == SCALAR_NEG || scalar == SCALAR_ADD || scalar == SCALAR_SUB ||
           scalar == SCALAR_MUL || (scalar >= SCALAR_MIN && scalar <= SCALAR_SELECT);
}

/* What reading `operand` adds to the chain of `op`. It has no root if that would be none. */
static Chain chain_to(const Chain *chains, const Op *op, const Value *operand, Scope scope) {
    const Op *source = value_op(operand);
    if (!source || !op_can_be_in_kernel(source) || !in_scope(scope, source, op))
        return (Chain){operand};
    if (chains[op_id(source)].length) return chains[op_id(source)];
    return (Chain){value_has_one_use(operand) ? NULL : operand};
}

static Chain chain_of(const Chain *chains, const Op *op, Scope scope) {
    Chain chain = {0};
    for (int i = 0; i < op_operand_count(op); i++) {
        if (value_is_stretched(op_operand(op, i), op_result(op, 0))) continue;
        Chain part = chain_to(chains, op, op_operand(op, i), scope);
        if (!part.root || (chain.root && chain.root != part.root)) return (Chain){0};
        if (part.length >= chain.length) chain = (Chain){part.root, part.length + 1};
    }
    return chain.length <= LONGEST_CHAIN ? chain : (Chain){0};
}

void find_chains(Chain *chains, const Block *block, Scope scope) {
    FOR_EACH_OP (op, block)
        if (is_cheap(op)) chains[op_id(op)] = chain_of(chains, op, scope);
}
