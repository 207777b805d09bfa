/* The queue of a GPU. The host function runs in every call, but its launches and copies are only
 * written down, as commands. A stretch of them is submitted to the stream when the host needs a
 * result, or the call ends. */
#ifndef PGC_RUNTIME_CUDA_STREAM_H
#define PGC_RUNTIME_CUDA_STREAM_H

#include "runtime/cuda/gpu.h"
#include "runtime/queue.h"

enum { MOST_GRAPHS = 128, NO_SITE = -1 };

/* Bytes that keep their room when they are emptied. */
typedef struct List {
    char *data;
    size_t size, capacity;
} List;

/* All that decides what a launch does, with no padding, so that stretches compare as bytes. */
typedef struct Command {
    DriverFunction function;
    unsigned blocks, threads, shared_bytes;
    int32_t site;
    size_t parameter_count;
    uint64_t parameters[];
} Command;

#define FOR_EACH_COMMAND(command, list)                         \
    for (Command *command = (Command *)(list).data;             \
         (size_t)((char *)command - (list).data) < (list).size; \
         command = (Command *)(command->parameters + command->parameter_count))

/* One that has been submitted before. */
typedef struct Stretch {
    uint64_t hash;
    int64_t last_use;       /* 0 for an empty place */
    DriverExecutable graph; /* NULL, and `commands` empty, until it comes again */
    List commands;
} Stretch;

struct Queue {
    pgc_context_options options;
    Region failure; /* a FailureRecord, on the device */
    bool is_clear;  /* as far as the host knows */
    bool has_entered, must_wait;
    List commands;   /* the stretch so far */
    List deliveries; /* of Copy */
    Region staged;   /* on the device: the caller's tensors that kernels cannot use in place */
    Region c_call;   /* on the host: a C kernel's tensors */
    int64_t scalar;  /* the last that was read */
    List pointers;   /* to the parameters of one command */
    List events;     /* of DriverEvent, for the profile */
    int64_t uses;
    size_t stretch_count;
    Stretch stretches[];
};

/* Calls the driver, and is false if that fails, which fails the launcher. */
#define QUEUE_CALL(launcher, name, ...)                                                        \
    pgc_succeeds(launcher, DRIVER_CALL(&(launcher)->device->driver, pgc_first_error(launcher), \
                                       name, __VA_ARGS__))

/* The new end of the list; NULL if the launcher fails for want of memory. */
void *pgc_list_add(Launcher *launcher, List *list, size_t bytes);

/* As pgc_device_enter and pgc_device_leave. */
bool pgc_stream_enter(Launcher *launcher);
void pgc_stream_leave(Launcher *launcher);

/* A copy by the driver, after what has been submitted. */
void pgc_stream_copy(Launcher *launcher, void *to, const void *from, size_t bytes);
/* Waits for what has been submitted, and learns whether a check has failed. */
void pgc_stream_wait(Launcher *launcher);

/* Frees the graphs and the events. */
void pgc_forget_stretches(Launcher *launcher);

#endif
