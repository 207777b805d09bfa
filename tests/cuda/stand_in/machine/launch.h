/* Running a kernel. */
#ifndef PGC_TESTS_CUDA_STAND_IN_MACHINE_LAUNCH_H
#define PGC_TESTS_CUDA_STAND_IN_MACHINE_LAUNCH_H

#include "tests/cuda/stand_in/machine/code.h"

typedef struct Launch {
    const Kernel *kernel;
    uint32_t grid[3], block[3], dynamic_bytes;
    int device;
    char *parameters;
} Launch;

typedef enum FaultKind { NO_FAULT, FAULT_ADDRESS, FAULT_ALIGNMENT, FAULT_OTHER } FaultKind;

typedef struct Fault {
    FaultKind kind;
    char message[512];
} Fault;

/* Stops at the first fault. */
Fault run_kernel(const Launch *launch);

#endif
