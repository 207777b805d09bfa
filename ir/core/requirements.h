/* Requirements that cannot be checked on entry: those on found sizes, and those of blocks that may
 * never run. They are not stored, but follow from each op's type rule, and are checked just
 * before it runs. */
#ifndef PGC_IR_CORE_REQUIREMENTS_H
#define PGC_IR_CORE_REQUIREMENTS_H

#include "ir/core/builder.h"

typedef VEC(Requirement) Requirements;

/* For `fused`, its body's. They live in the program's arena. */
Requirements op_late_requirements(Builder *b, const Op *op);

#endif
