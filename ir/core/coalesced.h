/* Many tensors side by side in one.
 *
 * A *coalesced* param is [rows, width], and has no data of its own: it is the memory of its parts,
 * which are mutable params. They lie in order, and each begins a row. The gaps start as zeros, and
 * no checkpoint holds them. A function may read both, but store only the whole or only parts.
 *
 * In the workspace, a kernel that is a `concat` may hold operands in its result. That is part of
 * the memory plan, and an annotation of the kernel says so:
 *
 *   holds = i64[operands] [bytes...]   Where in the result each operand is written by the kernel
 *                                      that makes it, or -1 if it is copied there. */
#ifndef PGC_IR_CORE_COALESCED_H
#define PGC_IR_CORE_COALESCED_H

#include "ir/core/kernel.h"

/* ---- State ---- */

/* Why `part` cannot be coalesced with `first`, or NULL. */
const char *coalescing_obstacle(const Param *part, const Param *first);
/* The parts are distinct, and have no obstacle. */
Param *program_coalesce_params(Program *program, const char *name, Param *const *parts, int count,
                               int64_t width);

bool param_is_coalesced(const Param *param);
int param_part_count(const Param *whole);
Param *param_part(const Param *whole, int index);
Param *param_whole(const Param *part);  /* NULL unless it is a part */
size_t param_offset(const Param *part); /* in bytes, from the start of its whole */
/* Whether they share memory. `a` may be NULL. */
bool params_overlap(const Param *a, const Param *b);

static inline int64_t rows_for(int64_t elements, int64_t width) {
    return (elements + width - 1) / width;
}

/* ---- The workspace ---- */

enum { NOT_HELD = -1 };

/* Where the result of `kernel` holds its operand, or NOT_HELD. */
int64_t held_offset(const Op *kernel, int operand);
/* Whether that is so for this operand of the concat in its body, which then needs no work. */
bool kernel_holds_part(const Op *kernel, const Value *part);
/* Why the operand cannot be held; else NULL, and where it must lie. */
const char *holding_obstacle(const Op *kernel, int operand, int64_t *offset);
void verify_holding(Builder *b, const Function *function);

#endif
