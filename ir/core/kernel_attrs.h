/* An op's attributes as its C kernel sees them. */
#ifndef PGC_IR_CORE_KERNEL_ATTRS_H
#define PGC_IR_CORE_KERNEL_ATTRS_H

#include "ir/core/attr.h"

/* All do but the memory plan. */
bool attr_reaches_kernel(const Attr *attr);
/* Not for ATTR_DIMS, whose values are known only at run time. */
Tensor attr_as_tensor(Arena *arena, const Attr *attr);

#endif
