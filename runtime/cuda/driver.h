/* The part of NVIDIA's driver API that the runtime calls. It is declared here so that no CUDA
 * header is needed; a test compares it with cuda.h. */
#ifndef PGC_RUNTIME_CUDA_DRIVER_H
#define PGC_RUNTIME_CUDA_DRIVER_H

#include "runtime/model.h"

typedef unsigned DriverResult;
typedef unsigned long long DriverAddress;
typedef struct CUctx_st *DriverContext;
typedef struct CUmod_st *DriverModule;
typedef struct CUfunc_st *DriverFunction;
typedef struct CUstream_st *DriverStream; /* NULL is the legacy default stream */
typedef struct CUevent_st *DriverEvent;
typedef struct CUgraph_st *DriverGraph;
typedef struct CUgraphNode_st *DriverNode;
typedef struct CUgraphExec_st *DriverExecutable;

typedef struct DriverLaunch {
    DriverFunction function;
    unsigned grid[3], block[3], shared_bytes;
    void **parameters;
    void *unused[3];
} DriverLaunch;

enum {
    DRIVER_OLDEST_VERSION = 12000,
    DRIVER_OUT_OF_MEMORY = 2,
    /* Attributes of a device, of a function and of a pointer. */
    DRIVER_CAPABILITY_MAJOR = 75,
    DRIVER_CAPABILITY_MINOR = 76,
    DRIVER_MAX_DYNAMIC_SHARED_BYTES = 8,
    DRIVER_POINTER_MEMORY_TYPE = 2,
    DRIVER_POINTER_DEVICE = 9,
    DRIVER_DEVICE_MEMORY = 2, /* a memory type */
    /* Flags of a stream and of an event. */
    DRIVER_NON_BLOCKING = 1,
    DRIVER_UNTIMED = 2,
    /* Options of the JIT. */
    DRIVER_ERROR_LOG = 5,
    DRIVER_ERROR_LOG_BYTES = 6,
};

/* Each is a name, what follows it in the symbol of libcuda.so.1, and the parameters. */
#define DRIVER_FUNCTIONS(X)                                                               \
    X(cuDriverGetVersion, , int *)                                                        \
    X(cuGetErrorName, , DriverResult, const char **)                                      \
    X(cuGetErrorString, , DriverResult, const char **)                                    \
    X(cuInit, , unsigned)                                                                 \
    X(cuDeviceGetCount, , int *)                                                          \
    X(cuDeviceGet, , int *, int)                                                          \
    X(cuDeviceGetAttribute, , int *, unsigned, int)                                       \
    X(cuDevicePrimaryCtxRetain, , DriverContext *, int)                                   \
    X(cuDevicePrimaryCtxRelease, _v2, int)                                                \
    X(cuCtxPushCurrent, _v2, DriverContext)                                               \
    X(cuCtxPopCurrent, _v2, DriverContext *)                                              \
    X(cuCtxSynchronize, , void)                                                           \
    X(cuModuleLoadDataEx, , DriverModule *, const void *, unsigned, unsigned *, void **)  \
    X(cuModuleUnload, , DriverModule)                                                     \
    X(cuModuleGetFunction, , DriverFunction *, DriverModule, const char *)                \
    X(cuFuncSetAttribute, , DriverFunction, unsigned, int)                                \
    X(cuMemAlloc, _v2, DriverAddress *, size_t)                                           \
    X(cuMemFree, _v2, DriverAddress)                                                      \
    X(cuMemcpyAsync, , DriverAddress, DriverAddress, size_t, DriverStream)                \
    X(cuMemsetD8Async, , DriverAddress, unsigned char, size_t, DriverStream)              \
    X(cuPointerGetAttributes, , unsigned, unsigned *, void **, DriverAddress)             \
    X(cuStreamCreate, , DriverStream *, unsigned)                                         \
    X(cuStreamDestroy, _v2, DriverStream)                                                 \
    X(cuStreamWaitEvent, , DriverStream, DriverEvent, unsigned)                           \
    X(cuStreamSynchronize, , DriverStream)                                                \
    X(cuLaunchKernel, , DriverFunction, unsigned, unsigned, unsigned, unsigned, unsigned, \
      unsigned, unsigned, DriverStream, void **, void **)                                 \
    X(cuEventCreate, , DriverEvent *, unsigned)                                           \
    X(cuEventDestroy, _v2, DriverEvent)                                                   \
    X(cuEventRecord, , DriverEvent, DriverStream)                                         \
    X(cuEventElapsedTime, , float *, DriverEvent, DriverEvent)                            \
    X(cuGraphCreate, , DriverGraph *, unsigned)                                           \
    X(cuGraphDestroy, , DriverGraph)                                                      \
    X(cuGraphAddKernelNode, _v2, DriverNode *, DriverGraph, const DriverNode *, size_t,   \
      const DriverLaunch *)                                                               \
    X(cuGraphInstantiateWithFlags, , DriverExecutable *, DriverGraph, unsigned long long) \
    X(cuGraphExecDestroy, , DriverExecutable)                                             \
    X(cuGraphLaunch, , DriverExecutable, DriverStream)

#define DRIVER_FIELD(name, version, ...) DriverResult (*name)(__VA_ARGS__);

typedef struct Driver {
    DRIVER_FUNCTIONS(DRIVER_FIELD)
} Driver;

/* Opens libcuda.so.1, which then stays loaded, and initialises it. */
pgc_status pgc_driver_open(Driver *driver, pgc_error *error);

/* What a call of the function `name` came to. */
pgc_status pgc_driver_status(const Driver *driver, const char *name, DriverResult result,
                             pgc_error *error);

#define DRIVER_CALL(driver, error, name, ...) \
    pgc_driver_status(driver, #name, (driver)->name(__VA_ARGS__), error)

static inline DriverAddress pgc_address(const void *pointer) { return (uintptr_t)pointer; }

#endif
