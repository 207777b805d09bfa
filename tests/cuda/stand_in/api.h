/* The part of the CUDA driver API that the stand-in has. A test compares it with cuda.h. */
#ifndef PGC_TESTS_CUDA_STAND_IN_API_H
#define PGC_TESTS_CUDA_STAND_IN_API_H

#include <stddef.h>

#define CUDA_ERRORS(X)                 \
    X(INVALID_VALUE, 1)                \
    X(OUT_OF_MEMORY, 2)                \
    X(NOT_INITIALIZED, 3)              \
    X(NO_DEVICE, 100)                  \
    X(INVALID_DEVICE, 101)             \
    X(INVALID_CONTEXT, 201)            \
    X(INVALID_PTX, 218)                \
    X(INVALID_HANDLE, 400)             \
    X(ILLEGAL_STATE, 401)              \
    X(NOT_FOUND, 500)                  \
    X(NOT_READY, 600)                  \
    X(ILLEGAL_ADDRESS, 700)            \
    X(MISALIGNED_ADDRESS, 716)         \
    X(LAUNCH_FAILED, 719)              \
    X(NOT_SUPPORTED, 801)              \
    X(STREAM_CAPTURE_UNSUPPORTED, 900) \
    X(STREAM_CAPTURE_INVALIDATED, 901) \
    X(STREAM_CAPTURE_IMPLICIT, 906)    \
    X(UNKNOWN, 999)

#define CUDA_CONSTANTS(X)                                        \
    X(CUDA_SUCCESS, 0)                                           \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)              \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)              \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)          \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)          \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)        \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2)                       \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9)                    \
    X(CU_MEMORYTYPE_DEVICE, 2)                                   \
    X(CU_JIT_ERROR_LOG_BUFFER, 5)                                \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                     \
    X(CU_STREAM_NON_BLOCKING, 1)                                 \
    X(CU_EVENT_DISABLE_TIMING, 2)                                \
    X(CU_STREAM_CAPTURE_MODE_GLOBAL, 0)                          \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)

#ifndef CUDA_VERSION

#define CUDA_ERROR_VALUE(name, value) CUDA_ERROR_##name = (value),
#define CUDA_CONSTANT_VALUE(name, value) name = (value),
enum { CUDA_ERRORS(CUDA_ERROR_VALUE) CUDA_CONSTANTS(CUDA_CONSTANT_VALUE) };

typedef unsigned CUresult;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphNode_st *CUgraphNode;
typedef struct CUgraphExec_st *CUgraphExec;

typedef struct CUDA_KERNEL_NODE_PARAMS {
    CUfunction func;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void **kernelParams, **extra;
    void *kern;
    CUcontext ctx;
} CUDA_KERNEL_NODE_PARAMS;

#endif

/* NOLINTBEGIN(readability-*-declaration*): that test includes cuda.h first */
#pragma GCC visibility push(default)

CUresult cuGetErrorName(CUresult result, const char **name);
CUresult cuGetErrorString(CUresult result, const char **text);
CUresult cuDriverGetVersion(int *version);
CUresult cuInit(unsigned flags);

CUresult cuDeviceGetCount(int *count);
CUresult cuDeviceGet(int *device, int ordinal);
CUresult cuDeviceGetName(char *name, int size, int device);
CUresult cuDeviceGetAttribute(int *value, unsigned attribute, int device);
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, int device);
CUresult cuDevicePrimaryCtxRelease_v2(int device);
CUresult cuCtxPushCurrent_v2(CUcontext context);
CUresult cuCtxPopCurrent_v2(CUcontext *context);
CUresult cuCtxSetCurrent(CUcontext context);
CUresult cuCtxGetCurrent(CUcontext *context);
CUresult cuCtxGetDevice(int *device);
CUresult cuCtxSynchronize(void);

CUresult cuModuleLoadData(CUmodule *module, const void *text);
CUresult cuModuleLoadDataEx(CUmodule *module, const void *text, unsigned count, unsigned *options,
                            void **values);
CUresult cuModuleUnload(CUmodule module);
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name);
CUresult cuFuncSetAttribute(CUfunction function, unsigned attribute, int value);
CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra);

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t bytes);
CUresult cuMemFree_v2(CUdeviceptr address);
CUresult cuPointerGetAttributes(unsigned count, unsigned *attributes, void **values,
                                CUdeviceptr address);
CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream);
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes);
CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes);
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream);

CUresult cuStreamCreate(CUstream *stream, unsigned flags);
CUresult cuStreamDestroy_v2(CUstream stream);
CUresult cuStreamSynchronize(CUstream stream);
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags);
CUresult cuLaunchHostFunc(CUstream stream, void (*function)(void *), void *argument);
CUresult cuEventCreate(CUevent *event, unsigned flags);
CUresult cuEventDestroy_v2(CUevent event);
CUresult cuEventRecord(CUevent event, CUstream stream);
CUresult cuEventSynchronize(CUevent event);
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);

CUresult cuStreamBeginCapture_v2(CUstream stream, unsigned mode);
CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph);
CUresult cuGraphCreate(CUgraph *graph, unsigned flags);
CUresult cuGraphDestroy(CUgraph graph);
CUresult cuGraphAddKernelNode_v2(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                 size_t count, const CUDA_KERNEL_NODE_PARAMS *launch);
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags);
CUresult cuGraphExecDestroy(CUgraphExec executable);
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream);

#pragma GCC visibility pop
/* NOLINTEND(readability-*-declaration*) */

#endif
