/* What the parts of the driver share. One lock covers all of it. */
#ifndef PGC_TESTS_CUDA_STAND_IN_DRIVER_DRIVER_H
#define PGC_TESTS_CUDA_STAND_IN_DRIVER_DRIVER_H

#include "tests/cuda/stand_in/api.h"
#include "tests/cuda/stand_in/controls.h"
#include "tests/cuda/stand_in/machine/launch.h"

extern StandInCounters counters;

/* ---- calls.c ---- */

typedef enum Needs {
    NOTHING,
    INITIALISED,
    CONTEXT,
    WORKING_CONTEXT, /* in which no kernel has faulted */
} Needs;

CUresult begin_call(const char *name, Needs needs);
void end_call(const CUresult *result);

/* Notes and prints why a call fails. cuGetErrorString repeats it. */
void note_mistake(CUresult result, const char *format, ...) PRINTF_LIKE(2, 3);
#define MISTAKE(result, ...) (note_mistake(result, __VA_ARGS__), (CUresult)(result))

#define TRY(call)                \
    do {                         \
        CUresult tried = (call); \
        if (tried) return tried; \
    } while (0)

#define REQUIRE(condition, error, ...)                                     \
    do {                                                                   \
        if (!(condition)) return MISTAKE(CUDA_ERROR_##error, __VA_ARGS__); \
    } while (0)

/* Starts every function of the API, and holds the lock until it returns. */
#define ENTER(needs)                                                                 \
    __attribute__((cleanup(end_call))) CUresult begun = begin_call(__func__, needs); \
    TRY(begun)

/* ---- objects.c ---- */

typedef enum ObjectKind { MODULE = 1, FUNCTION, STREAM, EVENT, GRAPH, EXECUTABLE } ObjectKind;

/* The start of what a handle points to. It outlives its object, so that a stale handle is noticed.
 */
typedef struct Object {
    ObjectKind kind; /* 0 once it is destroyed */
    CUcontext context;
    Arena *arena;
    struct Object *owner, *older;
} Object;

/* An object with an owner goes when the owner does, and has no arena. */
void *create_object(ObjectKind kind, size_t size, Object *owner);
void destroy_object(Object *object);
void destroy_objects_of(CUcontext context);

CUresult check_handle(const void *handle, ObjectKind kind);
CUresult destroy_handle(void *handle, ObjectKind kind);

/* It must also belong to the current context. */
CUresult check_own_handle(const void *handle, ObjectKind kind);

/* ---- contexts.c ---- */

struct CUstream_st {
    Object object;
    bool is_blocking;
    CUgraph capture;
    bool is_capture_relaxed, is_capture_broken;
};

struct CUctx_st {
    int device, references;
    CUresult fault; /* stays until the last reference goes */
    char fault_message[sizeof(Fault)];
    struct CUstream_st default_stream;
    VEC(CUstream) capturing;
    Arena *arena;
};

CUresult check_needs(Needs needs);
CUcontext current_context(void);
int capability(void);
uint32_t max_shared_bytes(void);

/* ---- work.c ---- */

typedef struct Work {
    enum { LAUNCH, COPY, FILL, RECORD, WAIT, CALL } kind;
    CUfunction function;
    Launch launch;
    CUdeviceptr to, from; /* for FILL, `from` is the byte */
    size_t bytes;         /* for LAUNCH, of the parameters */
    CUevent event;
    int64_t awaited; /* the number of a RECORD, or 0 once that has run */
    void (*callback)(void *);
    void *argument;
} Work;

/* Replaces NULL by the default stream. */
CUresult resolve_stream(CUstream *stream);

/* Adds a copy of the work to the stream, or to the graph that it captures. */
CUresult submit(CUstream stream, const Work *work);

/* Runs the work of a stream, or of all if it is NULL, with whatever that must wait for. */
CUresult finish_work(CUcontext context, CUstream stream);
CUresult finish_event(CUevent event);
void drop_work(CUcontext context);

/* ---- The rest ---- */

struct CUevent_st {
    Object object;
    bool is_timed, is_recorded;
    int pending;
    int64_t last_record; /* work is numbered from 1, as it is submitted */
    double milliseconds;
};

/* The parameters are put in the arena. */
CUresult describe_launch(Arena *arena, const CUDA_KERNEL_NODE_PARAMS *given, Work *work);

/* Where the host keeps these bytes, which may be its own; NULL if they are out of bounds. */
char *find_bytes(CUdeviceptr address, size_t bytes);
void free_memory_of(int device);

CUresult capture_work(CUstream stream, const Work *work);

/* Fails, and spoils the captures, if there are any that forbid this. */
typedef enum Hazard { ALLOCATES, WAITS_FOR_ALL, USES_DEFAULT_STREAM } Hazard;
CUresult check_captures(Hazard hazard);

#endif
