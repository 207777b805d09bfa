/* The types of the model ABI. Every generated header repeats them, under this one guard, so the
 * headers of several models can be included together.
 *
 * Within one version nothing changes its meaning or place. Structs that start with `struct_size`
 * may gain fields at the end, and for each field zero is the default. */
#ifndef PGC_MODEL_ABI_1
#define PGC_MODEL_ABI_1

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { PGC_ABI_VERSION = 1, PGC_MAX_RANK = 12 };

typedef int32_t pgc_status;
enum {
    PGC_OK,
    PGC_BAD_ARGUMENT,    /* a null pointer, a bad option, or a buffer that is too small */
    PGC_BAD_INPUT,       /* an input's type, shape or values */
    PGC_BAD_WEIGHTS,     /* the weights file is missing, broken or another model's */
    PGC_UNSUPPORTED_CPU, /* the library uses instructions that this machine lacks */
    PGC_NO_RESOURCES     /* out of memory or threads */
};

/* Says why a call failed. Every function accepts NULL instead. */
typedef struct pgc_error {
    char message[2048];
} pgc_error;

typedef int32_t pgc_dtype;
enum { PGC_F32, PGC_F64, PGC_F16, PGC_BF16, PGC_I8, PGC_I16, PGC_I32, PGC_I64, PGC_U8, PGC_BOOL };

/* Dense row-major data. An input needs only the first four fields, and is never written to.
 * For an output, either set `data` and `capacity`, or zero the struct to borrow memory from the
 * context until its next run. */
typedef struct pgc_tensor {
    pgc_dtype dtype;
    int32_t rank;
    int64_t shape[PGC_MAX_RANK];
    void *data;
    size_t capacity;  /* the size of the caller's output buffer, in bytes */
    int32_t borrowed; /* set by a run if `data` is the context's */
} pgc_tensor;

static inline size_t pgc_dtype_size(pgc_dtype dtype) {
    static const unsigned char sizes[] = {4, 8, 2, 2, 1, 2, 4, 8, 1, 1};
    return dtype >= PGC_F32 && dtype <= PGC_BOOL ? sizes[dtype] : 0;
}

static inline size_t pgc_tensor_bytes(const pgc_tensor *tensor) {
    size_t bytes = pgc_dtype_size(tensor->dtype);
    for (int32_t axis = 0; axis < tensor->rank; axis++) bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

typedef struct pgc_tensor_info {
    const char *name; /* empty if it has none */
    pgc_dtype dtype;
    int32_t rank;
    int64_t shape[PGC_MAX_RANK]; /* -1 for a size that is open */
    const char *type;            /* as in "f32[n,3,h,w]" */
} pgc_tensor_info;

typedef struct pgc_info {
    size_t struct_size;
    const char *isa; /* the instructions it needs, as in "x86-64-v3" */
    size_t input_count, output_count;
    const pgc_tensor_info *inputs, *outputs;
    size_t launch_count;   /* the kernel launches in one run */
    size_t external_count; /* the tensors it reads from a weights file */
    const char *gpu_arch;  /* as in "sm_80"; NULL for a model that runs on the CPU */
} pgc_info;

/* Weights, ready to run. It never changes, so threads may share it. */
typedef struct pgc_model pgc_model;

typedef struct pgc_load_options {
    size_t struct_size;       /* sizeof(pgc_load_options) */
    const char *weights_path; /* default: the .safetensors file beside the library */
    int64_t threads;          /* for preparing those weights; default: all that are available */
    int64_t device;           /* the number of the GPU, for a model that runs on one */
} pgc_load_options;

/* The threads and the memory for running a model, one run at a time. */
typedef struct pgc_context pgc_context;

/* Calls `body(argument, i)` once for each i in [0, count), on any threads, and waits for all. */
typedef void pgc_parallel_for(void *pool, int64_t count, void (*body)(void *, int64_t),
                              void *argument);

typedef struct pgc_context_options {
    size_t struct_size; /* sizeof(pgc_context_options) */
    int32_t threads;    /* the caller's included; default: all that are available */
    int32_t profile;    /* nonzero to time each launch */
    /* The caller's thread pool, in place of one that the context starts. */
    pgc_parallel_for *parallel_for;
    void *pool;
    /* The caller's scratch memory, aligned to 64 bytes, in place of the context's own. */
    void *workspace;
    size_t workspace_bytes;
    /* For a model that runs on a GPU, where the workspace too is the device's memory. */
    void *stream;           /* a CUstream or cudaStream_t; default: the legacy default stream */
    int64_t device_outputs; /* nonzero to borrow outputs on the device, and not on the host */
    int64_t asynchronous;   /* nonzero to return without waiting, if no tensor is on the host */
    int64_t no_graphs;      /* nonzero to launch every kernel by itself */
} pgc_context_options;

typedef struct pgc_profile_entry {
    const char *description;
    double seconds;
    int64_t flops, bytes;
} pgc_profile_entry;

/* The types of the exported functions, for use with dlsym: NAME_run is a pgc_run_function. */
typedef int32_t pgc_abi_version_function(void);
typedef const pgc_info *pgc_info_function(void);
typedef pgc_status pgc_load_function(const pgc_load_options *options, pgc_model **model,
                                     pgc_error *error);
typedef void pgc_free_function(pgc_model *model);
typedef pgc_status pgc_query_function(const pgc_model *model, const pgc_tensor *inputs,
                                      size_t input_count, pgc_tensor *outputs, size_t output_count,
                                      size_t *workspace_bytes, pgc_error *error);
typedef pgc_status pgc_context_create_function(const pgc_model *model,
                                               const pgc_context_options *options,
                                               pgc_context **context, pgc_error *error);
typedef void pgc_context_free_function(pgc_context *context);
typedef pgc_status pgc_run_function(pgc_context *context, const pgc_tensor *inputs,
                                    size_t input_count, pgc_tensor *outputs, size_t output_count,
                                    pgc_error *error);
typedef const pgc_profile_entry *pgc_profile_function(const pgc_context *context, size_t launch);

#ifdef __cplusplus
}
#endif

#endif

/* Entry points and state. They have a guard of their own, since the header of a model from an older
 * pgc may come first, and lacks them. */
#ifndef PGC_MODEL_ABI_1_STATE
#define PGC_MODEL_ABI_1_STATE

#ifdef __cplusplus
extern "C" {
#endif

enum { PGC_CANNOT_SAVE = PGC_NO_RESOURCES + 1 }; /* a pgc_status: the file was not replaced */

/* What lasts from call to call: trainable params, and optimizer and random state. It serves one
 * call at a time, or any number of calls that change nothing. */
typedef struct pgc_state pgc_state;

typedef int32_t pgc_state_kind;
enum {
    PGC_TRAINABLE,
    PGC_STATE, /* moments, running statistics, counters, the learning rate */
    PGC_FROZEN /* part of the model, and never written to; checkpoints hold it too */
};

typedef struct pgc_state_info {
    pgc_tensor_info tensor;
    pgc_state_kind kind;
} pgc_state_info;

/* The name of entry point `index`; NULL after the last. The first is the one that `run` calls. */
typedef const char *pgc_entry_name_function(size_t index);
/* NULL if there is no such entry point. */
typedef const pgc_info *pgc_entry_info_function(const char *entry);
typedef pgc_status pgc_entry_query_function(const pgc_model *model, const char *entry,
                                            const pgc_tensor *inputs, size_t input_count,
                                            pgc_tensor *outputs, size_t output_count,
                                            size_t *workspace_bytes, pgc_error *error);
typedef pgc_status pgc_call_function(pgc_context *context, const char *entry,
                                     const pgc_tensor *inputs, size_t input_count,
                                     pgc_tensor *outputs, size_t output_count, pgc_error *error);
typedef pgc_run_function pgc_step_function;
typedef pgc_run_function pgc_evaluate_function;

typedef pgc_status pgc_state_create_function(const pgc_model *model, pgc_state **state,
                                             pgc_error *error);
typedef void pgc_state_free_function(pgc_state *state);
typedef pgc_status pgc_context_bind_function(pgc_context *context, pgc_state *state,
                                             pgc_error *error);
/* NULL after the last. */
typedef const pgc_state_info *pgc_state_info_function(size_t index);
/* The tensor's data is the state's own, and stays in one place. */
typedef pgc_status pgc_state_tensor_function(pgc_state *state, const char *name, pgc_tensor *tensor,
                                             pgc_error *error);
typedef pgc_status pgc_learning_rate_function(const pgc_state *state, double *rate,
                                              pgc_error *error);
typedef pgc_status pgc_set_learning_rate_function(pgc_state *state, double rate, pgc_error *error);
/* Notes are the caller's own text, such as a position in the data, saved and loaded with the
 * state. NULL stands for none. */
typedef const char *pgc_note_function(const pgc_state *state, const char *key);
typedef pgc_status pgc_set_note_function(pgc_state *state, const char *key, const char *text,
                                         pgc_error *error);
typedef pgc_status pgc_state_save_function(const pgc_state *state, const char *path,
                                           pgc_error *error);
typedef pgc_status pgc_state_load_function(pgc_state *state, const char *path, pgc_error *error);

/* What one call of `forward` leaves for its `backward`. It refers to the caller's inputs and
 * outputs of that call, so those must stay as they are until then. */
typedef struct pgc_saved pgc_saved;

typedef pgc_status pgc_saved_create_function(const pgc_model *model, pgc_saved **saved,
                                             pgc_error *error);
typedef void pgc_saved_free_function(pgc_saved *saved);
/* `outputs` are the model's own. Borrowed ones are `saved`'s, until its next forward. */
typedef pgc_status pgc_forward_function(pgc_context *context, const pgc_tensor *inputs,
                                        size_t input_count, pgc_tensor *outputs,
                                        size_t output_count, pgc_saved *saved, pgc_error *error);
/* `output_gradients` has an item for each output; one without data stands for zeros. */
typedef pgc_status pgc_backward_function(pgc_context *context, pgc_saved *saved,
                                         const pgc_tensor *output_gradients, size_t output_count,
                                         pgc_tensor *gradients, size_t gradient_count,
                                         pgc_error *error);

#ifdef __cplusplus
}
#endif

#endif

/* Models that run on a GPU. Their inputs and outputs may lie on the host or on the device. */
#ifndef PGC_MODEL_ABI_1_DEVICE
#define PGC_MODEL_ABI_1_DEVICE

#ifdef __cplusplus
extern "C" {
#endif

/* More of pgc_status. */
enum {
    PGC_NO_DEVICE = PGC_CANNOT_SAVE + 1, /* no driver or no GPU, or one that is too old */
    PGC_DEVICE_ERROR                     /* a call of the driver failed */
};

/* Waits for the context's asynchronous calls, and fails if one of them has. */
typedef pgc_status pgc_wait_function(pgc_context *context, pgc_error *error);
/* Either side may be the host's memory or the device's. It waits for all of the device's work. */
typedef pgc_status pgc_transfer_function(const pgc_model *model, void *to, const void *from,
                                         size_t bytes, pgc_error *error);

#ifdef __cplusplus
}
#endif

#endif

/* Groups of processes, or *ranks*, that run one model together. */
#ifndef PGC_MODEL_ABI_1_GROUP
#define PGC_MODEL_ABI_1_GROUP

#ifdef __cplusplus
extern "C" {
#endif

/* More of pgc_status. After the first two the state is as it was, and the group still works. */
enum {
    PGC_RANK_FAILED = PGC_DEVICE_ERROR + 1, /* the call failed on another rank */
    PGC_RANKS_DIFFER,                       /* in their programs, entry points or sizes */
    PGC_GROUP_ERROR /* communication failed, and other ranks may be waiting */
};

typedef int32_t pgc_collective_kind;
enum { PGC_SUM, PGC_BROADCAST };

/* It works in place, and leaves the same bits on every rank. A sum is of f32, f64, i32 or i64. */
typedef struct pgc_collective {
    pgc_collective_kind kind;
    pgc_dtype dtype;
    void *data;
    int64_t count;
    int32_t root; /* of a broadcast */
    void *stream; /* for a group on a GPU: it follows the work that is on this stream */
} pgc_collective;

/* An adapter library fills this in, or you do. It serves one context at a time. All ranks start the
 * same collectives in the same order; several may be under way, and are finished in any order. */
typedef struct pgc_group pgc_group;
struct pgc_group {
    size_t struct_size; /* sizeof(pgc_group) */
    int32_t rank, size;
    int32_t local_rank, local_size; /* among the ranks on this machine */
    int32_t on_device;              /* nonzero if the data is a GPU's memory */
    /* Does not wait for the other ranks. `*ticket` is for `finish`. */
    pgc_status (*start)(pgc_group *group, const pgc_collective *collective, void **ticket,
                        pgc_error *error);
    /* Waits for it or, on a GPU, has the collective's stream wait. */
    pgc_status (*finish)(pgc_group *group, void *ticket, pgc_error *error);
    /* Called between kernels while any is under way or, on a GPU, after the host has waited for
     * them, to learn whether one has failed. May be NULL. */
    pgc_status (*progress)(pgc_group *group, pgc_error *error);
    /* For its owner. All ranks call it, once no context uses the group. */
    void (*close)(pgc_group *group);
};

/* All ranks call it. It checks that they hold one program, and gives each the state that rank 0 has
 * bound. From then on the context's collectives span the group; after NULL, only this rank. */
typedef pgc_status pgc_context_join_function(pgc_context *context, pgc_group *group,
                                             pgc_error *error);

#ifdef __cplusplus
}
#endif

#endif
