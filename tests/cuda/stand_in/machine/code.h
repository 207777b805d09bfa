/* A kernel as the machine runs it: instructions that each act on the lanes of a warp at once. */
#ifndef PGC_TESTS_CUDA_STAND_IN_MACHINE_CODE_H
#define PGC_TESTS_CUDA_STAND_IN_MACHINE_CODE_H

#include "ir/support/arena.h"

enum { LANES = 32, MAX_THREADS = 1024, ROW_BYTES = 4 * LANES, MAX_SLOTS = 14 };
enum { LARGEST_ACCESS = 16, MATRIX_ROW_BYTES = 16 };

/* A bit for each lane. */
typedef uint32_t Mask;
#define ALL_LANES UINT32_MAX
#define FOR_EACH_LANE(lane, mask)                                        \
    for (Mask lane##_left = (mask), lane = 0;                            \
         lane##_left && (lane = (Mask)__builtin_ctz(lane##_left), true); \
         lane##_left &= lane##_left - 1)

/* Where a register or a constant starts among a warp's registers, in bytes. It is a row of 64-bit
 * lanes if it is that wide, a Mask if it is a predicate, and otherwise a row of 32-bit lanes. */
typedef uint32_t Slot;

/* The first rows. */
typedef enum Special {
    SPECIAL_TID = 0,
    SPECIAL_NTID = 3,
    SPECIAL_CTAID = 6,
    SPECIAL_NCTAID = 9,
    SPECIAL_LANEID = 12,
    SPECIAL_WARPID,
    SPECIAL_CARRY, /* which has no name */
    SPECIAL_COUNT,
} Special;

/* Constant memory is global memory that cannot be written. */
typedef enum Space { GENERIC, GLOBAL, SHARED, LOCAL, PARAM } Space;

/* Where spaces lie among generic addresses, and the first address of shared memory. */
#define SHARED_WINDOW (UINT64_C(1) << 53)
#define LOCAL_WINDOW (UINT64_C(1) << 52)
enum { SHARED_START = 1024 };

typedef enum Kind { BITS, UNSIGNED, SIGNED, FLOAT, BFLOAT, TF32, PREDICATE } Kind;

typedef struct Type {
    uint8_t kind, bytes;
} Type;

typedef enum Rounding { NEAREST, TO_ZERO, DOWN, UP, NEAREST_AWAY } Rounding;

typedef enum Flow {
    FLOW_NEXT,
    FLOW_BRANCH,
    FLOW_EXIT,
    FLOW_MEMBERS, /* waits for the lanes that `members` names */
    FLOW_ALIGNED, /* waits for the whole warp */
    FLOW_BARRIER, /* waits for the whole block */
} Flow;

typedef struct Warp Warp;
typedef struct Instruction Instruction;
typedef void Handler(Warp *warp, const Instruction *in, Mask mask);

typedef struct Address {
    int64_t offset;
    Slot base;
    uint8_t space;
    bool is_wide;
} Address;

struct Instruction {
    Handler *run;
    Slot guard;
    Mask guard_flip;
    uint8_t flow, rounding;
    Type type, from;
    uint8_t count;           /* of the elements, matrices or bytes that it moves */
    uint8_t mode;            /* its handler's to define */
    Slot at[MAX_SLOTS];      /* results first */
    bool is_wide, from_wide; /* whether registers have 64 bits, where the types do not tell */
    int line;
    union {
        int target;
        Slot members;
        Handler *rounded; /* what to run under `rounding` */
        struct {
            Address address, source;
        };
    };
};

typedef struct Constant {
    Slot slot;
    bool is_wide;
    bool is_dynamic; /* `value` is an offset in dynamic shared memory */
    uint64_t value;
} Constant;

typedef struct Parameter {
    uint32_t offset, bytes;
} Parameter;

typedef struct Kernel {
    const char *name;
    VEC(Instruction) code;
    VEC(Constant) constants;
    VEC(Parameter) parameters;
    uint32_t register_bytes, parameter_bytes, local_bytes;
    uint32_t shared_bytes;                  /* static; dynamic shared memory follows */
    uint32_t shared_grain;                  /* the smallest access that may reach shared memory */
    uint32_t max_threads, required_threads; /* 0 if not stated */
} Kernel;

#endif
