/* What the runtime needs from the machine itself. */
#ifndef PGC_RUNTIME_CPU_H
#define PGC_RUNTIME_CPU_H

#include <stdint.h>

/* A feature of `isa`, such as "x86-64-v3", that this processor or its operating system lacks;
 * NULL if there is none. The ISA must be one of this architecture's. */
const char *pgc_cpu_missing_feature(const char *isa);

typedef uint64_t FloatMode;

/* Makes this thread flush denormals, round to nearest and trap nothing. Returns the old mode. */
FloatMode pgc_float_mode_enter(void);
void pgc_float_mode_restore(FloatMode mode);

/* Tells the processor that this thread is waiting in a loop. */
void pgc_cpu_relax(void);

/* A clock that never goes back. */
int64_t pgc_nanoseconds(void);

#endif
