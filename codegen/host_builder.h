/* A host function under construction. */
#ifndef PGC_CODEGEN_HOST_BUILDER_H
#define PGC_CODEGEN_HOST_BUILDER_H

#include "codegen/host.h"
#include "codegen/plan.h"
#include "runtime/generated.h"

/* A collective that has not been finished. */
typedef struct Started {
    const Value *result;
    int site;
} Started;

typedef struct Host {
    struct Lowering *lowering;
    const Target *target;
    Manifest *manifest;
    Builder *builder; /* only for asking type rules */
    HostCode code;
    int *regions; /* by value id: one more than its region's number, once it has one */
    int region_count;
    LoopFunction *f;
    Plan plan;
    Inst *context, *sizes, *slots, *params, *inputs, *outputs, *workspace;
    Inst *buffers;          /* of the next launch */
    Inst *places;           /* where each region is now */
    VEC(const Op *) series; /* the last launches, if they are cached and not yet emitted */
    VEC(Started) under_way;
    bool has_agreed; /* with the other ranks, that the call succeeds */
} Host;

/* The arguments of a launch, but for its buffers. */
typedef struct Launch {
    Inst *kernel; /* its address or, on a GPU, its number */
    Inst *check;  /* NULL unless it is a C kernel */
    Dim tasks, flops, bytes, overlap;
} Launch;

Launch host_prepare_launch(const Host *h, const Op *op);
/* Whether the launch may join the series. */
bool host_can_cache(Host *h, const Op *op);
/* Emits it, as must be done before anything that has to follow those launches. */
void host_end_series(Host *h);

/* All but its `return`. */
void host_emit_block(Host *h, const Block *block);
void host_emit_control(Host *h, const Op *op);

void host_start_collective(Host *h, const Op *op);
/* Finishes those that `op` must wait for. */
void host_await_collectives(Host *h, const Op *op);
/* Where the collective stands, if it cannot run there; else NULL. */
const char *collective_obstacle(const Op *op);

/* Copies aside each mutable param that is stored to another, since it may itself be replaced. */
void host_save_moved_params(Host *h, const Function *function);

BufferSource host_source(Host *h, const Value *value);
Inst *host_buffer(Host *h, const Value *value);
/* Gives `value` room for the bytes of `like`, if it lies in a region. */
void host_reserve(Host *h, const Value *value, const Value *like);
/* The op's late requirements. */
void host_check_sizes(Host *h, const Op *op);
/* In place of the launch of a kernel that codegen/append.h describes. */
void host_emit_append(Host *h, const Op *op);

#endif
