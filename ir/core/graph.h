/* Programs, and how to read and edit them.
 *
 * A program is named state plus functions. A function is one block of ops in SSA form that ends
 * in `return`. All handles are opaque and live as long as the program's arena. */
#ifndef PGC_IR_CORE_GRAPH_H
#define PGC_IR_CORE_GRAPH_H

#include "ir/core/attr.h"

typedef struct Program Program;
typedef struct Param Param;
typedef struct Function Function;
typedef struct Block Block;
typedef struct Op Op;
typedef struct Value Value;
typedef struct Use Use;
typedef struct OpDef OpDef;
typedef struct OpSet OpSet;

/* The source op that something came from, and the variable it wrote. Either may be NULL. */
typedef struct Origin {
    const char *op, *variable;
} Origin;

/* As in `conv2d 'conv1.tmp_0'`; empty if nothing is known. */
const char *origin_string(Arena *arena, Origin origin);

/* ---- Programs ---- */

Program *program_create(Arena *arena);
Arena *program_arena(const Program *program);
DimPool *program_dims(const Program *program);
/* The open size called `name`, which is an identifier; made on first use. `axis` is where it
 * stands in an input, from which its typical value is guessed. */
Dim program_size(Program *program, const char *name, int axis);
/* Open sizes in order of creation. They are the pool's first symbols: size i has id i. */
int program_size_count(const Program *program);
Dim program_size_at(const Program *program, int index);
/* A size that no input gives: the op that lists it in its attribute `binds` finds it at run time.
 * Requirements on it are checked then, and values of such a size lie outside the workspace. */
Dim program_found_size(Program *program);
/* The same under a name; invalid if an input's size has that name. */
Dim program_named_found_size(Program *program, const char *name);
/* True for a found size that no op binds yet. */
bool program_size_is_unbound(const Program *program, int index);
/* Whether any of them depends on a found size. */
bool dims_are_found(const Program *program, Dims dims);
/* Ids of ops and of values lie below these, so side tables can be arrays. */
int program_op_limit(const Program *program);
int program_value_limit(const Program *program);

/* ---- State ---- */

typedef enum ParamKind {
    PARAM_CONSTANT, /* its data is known, and may be folded */
    PARAM_BOUND,    /* read from a weights file at load; its data is what pgc writes there */
    PARAM_PREPARED, /* has no data: it is the output of `prepare` that has its name */
    /* The rest are what a checkpoint holds. The data of the first two is their initial value. */
    PARAM_TRAINABLE, /* lasts from call to call, is changed by `store`, and gets a gradient */
    PARAM_STATE,     /* the same without a gradient: moments, running statistics, counters */
    PARAM_FROZEN,    /* a constant that stays in the program even when nothing reads it */
} ParamKind;

/* The data is referenced, not copied. A name that is taken gets a numeric suffix. */
Param *program_add_param(Program *program, const char *name, ParamKind kind, Tensor tensor);
/* The param that stands for one of another program; made on first use. */
Param *program_import_param(Program *program, const Param *original);
Param *program_find_param(const Program *program, const char *name);
int program_param_count(const Program *program);
Param *program_param(const Program *program, int index);
/* Drops the constant and bound params that no op reads, and returns how many. */
int program_remove_unused_params(Program *program);

const char *param_name(const Param *param);
ParamKind param_kind(const Param *param);
const Tensor *param_tensor(const Param *param);
int param_index(const Param *param);
/* `data` must be of the param's type. After making params mutable that ops already read, call
 * `program_refresh_facts`. */
void param_set(Param *param, ParamKind kind, void *data);
bool param_is_mutable(const Param *param);  /* trainable, or state */
bool param_is_constant(const Param *param); /* constant, or frozen */
/* Works out again which values are invariant, and which elements are known. */
void program_refresh_facts(Program *program);
/* Sets `is_read[param_index(p)]` for each param p that the function reads, at any depth. */
void function_mark_read_params(const Function *function, bool *is_read);
/* Whether it reads or stores a mutable param. */
bool function_uses_state(const Function *function);

/* ---- Functions ---- */

/* `run` is the model. Two functions have no inputs, and callers never call them: `prepare` runs
 * when the model is loaded, and `init`, the start-up program, when a state is made. Every other is
 * an entry point, such as `step`, `evaluate`, `forward` or `backward`. */
Function *program_add_function(Program *program, const char *name);
void program_remove_function(Program *program, Function *function);
Function *program_find_function(const Program *program, const char *name);
/* `run`, or else the first entry point; NULL if there is none. */
Function *program_entry(const Program *program);
int program_function_count(const Program *program);
Function *program_function(const Program *program, int index);

const char *function_name(const Function *function);
bool function_is_entry_point(const Function *function);
/* An annotation: its launches keep their arguments for as long as the input shapes stay. */
bool function_is_cached(const Function *function);
void function_set_cached(Function *function);
Program *function_program(const Function *function);
/* The body's arguments are the inputs, named by `value_name`. Each of their dimensions is a
 * constant or one open size. The operands of its `return` are the outputs. */
Block *function_body(const Function *function);
/* NULL if the output has no name. */
const char *function_output_name(const Function *function, int index);
void function_set_output_name(Function *function, int index, const char *name);

/* What the open sizes must satisfy and the compiler could not prove. Checked on entry. */
typedef enum Relation { RELATION_EQUAL, RELATION_AT_LEAST } Relation;

typedef struct Requirement {
    Dim left;
    Relation relation;
    Dim right;
    const char *reason; /* as in "the operands must agree on axis 2" */
    Origin origin;
} Requirement;

int function_requirement_count(const Function *function);
const Requirement *function_requirement(const Function *function, int index);

/* ---- Blocks ---- */

/* A block that belongs to no op yet; pass it to `ir_create`. */
Block *block_create(Function *function);
Value *block_add_argument(Block *block, Type type, const char *name);
/* For a function's body. Nothing may still use it. */
void block_remove_last_argument(Block *block);
int block_argument_count(const Block *block);
Value *block_argument(const Block *block, int index);
Op *block_first(const Block *block);
Op *block_last(const Block *block);  /* the `return`, once the block is complete */
Op *block_owner(const Block *block); /* NULL for a function's body */
Function *block_function(const Block *block);
/* The next block of the same op, or NULL. Set it before the op is made. */
Block *block_next(const Block *block);
void block_set_next(Block *block, Block *next);

/* A function's body and the blocks of its control flow, outer ones first, but not kernels' bodies.
 */
Block *block_following(const Block *block);
#define FOR_EACH_BLOCK(block, function) \
    for (Block *block = function_body(function); block; block = block_following(block))
/* The ops of all those blocks, in the order in which they are written. As with FOR_EACH_OP, the
 * loop's body may insert before `op`, and erase it unless it is control flow. */
Op *op_following(const Op *op); /* NULL after the last, and after NULL */
#define FOR_EACH_NESTED_OP(op, function)                                                    \
    for (Op *op = block_first(function_body(function)), *op##_after = op_following(op); op; \
         op = op##_after, op##_after = op_following(op))

/* The loop's body may erase or move `op`, and insert before it. */
#define FOR_EACH_OP(op, block)                                       \
    for (Op *op = block_first(block), *after_##op = op_next(op); op; \
         op = after_##op, after_##op = op_next(op))

/* ---- Ops ---- */

const OpDef *op_def(const Op *op);
const char *op_name(const Op *op);
bool op_is(const Op *op, const char *name); /* false for NULL */
int op_id(const Op *op);
Origin op_origin(const Op *op);
Block *op_parent(const Op *op);
Op *op_next(const Op *op); /* NULL after the last op, and after NULL */
Op *op_previous(const Op *op);

int op_operand_count(const Op *op);
Value *op_operand(const Op *op, int index); /* NULL for a trailing optional operand left out */
int op_result_count(const Op *op);
Value *op_result(const Op *op, int index);
Block *op_body(const Op *op); /* NULL unless the op has a block */

/* Attributes that are present, in the order of the op's definition. Defaults are filled in. */
int op_attr_count(const Op *op);
const Attr *op_attr_at(const Op *op, int index);
const Attr *op_find_attr(const Op *op, const char *name);
/* An attribute that is absent reads as zero, empty or NULL. */
int64_t op_int(const Op *op, const char *name);
double op_float(const Op *op, const char *name);
bool op_bool(const Op *op, const char *name);
const char *op_string(const Op *op, const char *name);
DType op_dtype(const Op *op, const char *name);
Ints op_ints(const Op *op, const char *name);
Dims op_dims(const Op *op, const char *name);

/* Only for annotations: attributes that do not change what the op computes. */
void op_annotate(Op *op, Attr attr);
void op_remove_annotation(Op *op, const char *name);

/* The strings must live as long as the program. */
void op_set_origin(Op *op, Origin origin);
void op_set_operand(Op *op, int index, Value *value);
/* For an op with blocks: adds `value` as its last operand, and as each block's last argument. */
void op_capture(Op *op, Value *value);
/* Has a `while` carry one more value, after the others, and gives its argument, which the body
 * returns unchanged for now. The loop binds the sizes of `type` that are new; NULL if it cannot. */
Value *loop_carry(Op *loop, Value *first, Type type);
/* Within its block, or to another; `op` goes before `position`. */
void op_move_before(Op *op, Op *position);
/* No result may still be used. */
void op_erase(Op *op);
/* An op that stores, or binds or checks sizes, always counts as used. */
bool op_is_used(const Op *op);
bool op_is_control(const Op *op); /* `if`, `while` or `run_program` */
Dims op_bound_sizes(const Op *op);
/* Whether its attributes, its operands' types or its blocks mention the size. */
bool op_depends_on_size(const Op *op, Dim size);

/* ---- Values ---- */

Type value_type(const Value *value);
DType value_dtype(const Value *value);
Dims value_shape(const Value *value);
int value_rank(const Value *value);
Dim value_dim(const Value *value, int axis);
int value_id(const Value *value);
const char *value_name(const Value *value); /* NULL if it has none */
void value_set_name(Value *value, const char *name);
Op *value_op(const Value *value);    /* NULL for a block's argument */
int value_index(const Value *value); /* among its op's results, or its block's arguments */
Block *value_block(const Value *value);
/* The op that made `value`, if it is called `name`. */
Op *value_op_if(const Value *value, const char *name);

/* What the builder returns after an error. Any op built on it is poison too, silently. */
bool value_is_poison(const Value *value);
/* The data of a `constant`, or of a `param` that is constant; else NULL. */
const Tensor *value_constant(const Value *value);
/* True if it is the same in every run, so that it can be computed ahead of them. */
bool value_is_invariant(const Value *value);

/* Small integer tensors are tracked through shape arithmetic. This gives the elements in
 * row-major order, or false if they are only known at run time or are more than MAX_KNOWN. */
enum { MAX_KNOWN = 2 * MAX_RANK };
bool value_known_elements(const Value *value, Dim elements[MAX_KNOWN], int *count);

Use *value_first_use(const Value *value);
bool value_has_one_use(const Value *value);
Use *use_next(const Use *use);
Op *use_op(const Use *use);
int use_index(const Use *use);
#define FOR_EACH_USE(use, value) for (Use *use = value_first_use(value); use; use = use_next(use))

/* Makes every user of `old` use `replacement`. */
void value_replace(Value *old, Value *replacement);

#endif
