/* What each pass did, recorded as the pipeline runs, for the report's table of passes. */
#ifndef PGC_TOOLS_PGC_REPORT_HISTORY_H
#define PGC_TOOLS_PGC_REPORT_HISTORY_H

#include "passes/instruments.h"

typedef struct History History;

History *history_record(Arena *arena, Instruments *instruments);
/* False for other instruments, such as those of the trial runs of `pgc check`. */
bool history_observes(const History *history, const Instruments *instruments);

void passes_section(Text *out, const History *history);

#endif
