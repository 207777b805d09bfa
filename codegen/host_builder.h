/* A host function under construction. */
#ifndef PGC_CODEGEN_HOST_BUILDER_H
#define PGC_CODEGEN_HOST_BUILDER_H

#include "codegen/host.h"
#include "codegen/plan.h"

typedef struct Host {
    struct Lowering *lowering;
    Manifest *manifest;
    Builder *builder; /* only for asking type rules */
    HostCode code;
    int *regions; /* by value id: one more than its region's number, once it has one */
    int region_count;
    LoopFunction *f;
    Plan plan;
    Inst *context, *sizes, *slots, *params, *inputs, *outputs, *workspace;
    Inst *buffers; /* of the next launch */
    Inst *places;  /* where each region is now */
} Host;

/* All but its `return`. */
void host_emit_block(Host *h, const Block *block);
void host_emit_control(Host *h, const Op *op);

/* Copies aside each mutable param that is stored to another, since it may itself be replaced. */
void host_save_moved_params(Host *h, const Function *function);

Inst *host_buffer(Host *h, const Value *value);
/* Gives `value` room for the bytes of `like`, if it lies in a region. */
void host_reserve(Host *h, const Value *value, const Value *like);
/* The op's late requirements. */
void host_check_sizes(const Host *h, const Op *op);
/* In place of the launch of a kernel that codegen/append.h describes. */
void host_emit_append(Host *h, const Op *op);

#endif
