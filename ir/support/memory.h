#ifndef PGC_IR_SUPPORT_MEMORY_H
#define PGC_IR_SUPPORT_MEMORY_H

/* Called when an arena gets no memory for bookkeeping; by default `abort`. It must not return. */
extern void (*when_out_of_memory)(void);

#endif
