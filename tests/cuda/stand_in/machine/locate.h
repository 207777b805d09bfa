/* From an instruction's addresses to the host's, with every check on the way. */
#ifndef PGC_TESTS_CUDA_STAND_IN_MACHINE_LOCATE_H
#define PGC_TESTS_CUDA_STAND_IN_MACHINE_LOCATE_H

#include "tests/cuda/stand_in/machine/shadow.h"

/* Sets `places[lane]` for each lane of `mask`. The address must be a multiple of `bytes`. */
void locate(Warp *warp, const Instruction *in, const Address *address, Mask mask, uint32_t bytes,
            Use use, char *places[LANES]);

/* One lane's first `bytes` of an access to global memory that is aligned to `alignment`. */
char *locate_part(Warp *warp, const Instruction *in, const Address *address, uint32_t lane,
                  uint32_t bytes, uint32_t alignment);

#endif
