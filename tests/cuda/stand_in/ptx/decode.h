/* From a statement to instructions. A decoder takes the words of the opcode that it understands;
 * if any is left, the instruction is unknown. */
#ifndef PGC_TESTS_CUDA_STAND_IN_PTX_DECODE_H
#define PGC_TESTS_CUDA_STAND_IN_PTX_DECODE_H

#include "tests/cuda/stand_in/ptx/reader.h"

typedef void Decoder(Reader *reader);

/* ---- decode.c ---- */

void read_instruction(Reader *reader, Token opcode);

_Noreturn void refuse_instruction(Reader *reader);
_Noreturn void refuse_operands(Reader *reader);
void require_target(Reader *reader, int since);

bool take(Reader *reader, const char *word);

/* The place of the word that it took in a list with spaces between, or -1. */
int take_one_of(Reader *reader, const char *words);

/* These refuse the instruction if there is none. The type is the first that is left. */
uint8_t require_one_of(Reader *reader, const char *words);
Type take_type(Reader *reader);

/* The operands, which must be this many. */
Operand *operands(Reader *reader, int count);

/* The elements of a vector of this length. A scalar counts as a vector of one. */
const Operand *elements(Reader *reader, const Operand *operand, int count);

/* ---- operations.c: the machine's tables ---- */

void list_operations(Reader *reader);
const Operation *find_operation(Reader *reader, const char *name);
int operand_count(const Operation *operation);
int operand_bytes(const Operation *operation, int index);

/* Takes all the words that are left, and joins them. */
const char *take_name(Reader *reader);

/* The operands of the statement, which must be as many as the operation has. */
Operand *operands_for(Reader *reader, const char *name);

Instruction *emit_operation(Reader *reader, const char *name, const Operand *operands);

/* Returns the temporary that holds the result. */
Operand emit_unary(Reader *reader, const char *name, Operand source);

/* ---- decode_arithmetic.c and decode_conversions.c ---- */

Decoder decode_arithmetic, decode_comparison, decode_conversion, decode_move;

/* `how` has the types, the rounding and the mode. */
void emit_conversion(Reader *reader, Instruction how, Operand result, Operand source);

/* ---- decode_memory.c ---- */

Decoder decode_load, decode_store, decode_atomic, decode_reduction, decode_address_conversion,
    decode_copy, decode_load_matrices, decode_fence;

/* The names of the Combinations. */
#define COMBINATIONS "add min max and or xor exch cas inc dec"

/* ---- decode_collectives.c ---- */

Decoder decode_barrier, decode_shuffle, decode_vote, decode_warp_reduction, decode_active_mask,
    decode_mma;

#endif
