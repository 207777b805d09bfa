/* What the instructions do. Each comment lists the slots. */
#ifndef PGC_TESTS_CUDA_STAND_IN_MACHINE_HANDLERS_H
#define PGC_TESTS_CUDA_STAND_IN_MACHINE_HANDLERS_H

#include "tests/cuda/stand_in/machine/code.h"

/* An instruction that computes each lane from the same lane of its operands. */
typedef struct Operation {
    const char *name;  /* without the modifiers for rounding, flushing and saturation */
    const char *bytes; /* a digit for each operand, the result first; `p` for a predicate */
    Handler *run;
    int since; /* the first target that has it */
} Operation;

/* Each ends with a row without a name. */
extern const Operation integer_operations[], bit_operations[], float_operations[],
    conversion_operations[];

Handler run_rounded;
Handler run_trap;

/* result, a, b */
typedef enum CarryMode { CARRY_IN = 1, CARRY_OUT = 2, SUBTRACT = 4 } CarryMode;
Handler run_with_carry;

/* result, source */
typedef enum ConvertMode {
    TO_INTEGRAL = 1,
    SATURATE = 2,
    FLUSH = 4,
    RELU = 8,
    FINITE = 16,
} ConvertMode;
Handler run_convert;

/* the elements */
Handler run_load, run_store;

/* result, operand, and for `cas` the new value */
typedef enum Combination {
    COMBINE_ADD,
    COMBINE_MIN,
    COMBINE_MAX,
    COMBINE_AND,
    COMBINE_OR,
    COMBINE_XOR,
    COMBINE_EXCH,
    COMBINE_CAS,
    COMBINE_INC,
    COMBINE_DEC,
} Combination;
Handler run_atomic;
uint64_t combine(Combination how, Type type, uint64_t old, uint64_t operand, uint64_t replacement);

/* the number of source bytes; none; the number of groups that may stay pending */
Handler run_copy_async, run_commit_copies, run_wait_for_copies;

/* result, whether the source lane was in range, value, lane, clamp and segment mask */
typedef enum ShuffleMode { SHUFFLE_UP, SHUFFLE_DOWN, SHUFFLE_BFLY, SHUFFLE_IDX } ShuffleMode;
Handler run_shuffle;

/* result, predicate */
typedef enum VoteMode { VOTE_ALL, VOTE_ANY, VOTE_UNI, VOTE_BALLOT, VOTE_COUNT } VoteMode;
Handler run_vote, run_block_vote;

/* result, value; result; none */
Handler run_warp_reduction, run_active_mask, run_warp_barrier;

/* the matrices; `mode` says whether to transpose */
Handler run_load_matrices;

/* D, C, A and B start at these; `count` is K and `from` the type of A and B */
enum { MMA_D = 0, MMA_C = 4, MMA_A = 8, MMA_B = 12 };
Handler run_mma;

#endif
