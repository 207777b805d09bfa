/* A program's inputs under the user's LoadOptions, for any format. */
#ifndef PGC_IR_FORMATS_INPUTS_H
#define PGC_IR_FORMATS_INPUTS_H

#include "ir/formats/load.h"

/* Reports each shape or value in `options` that is for none of the program's inputs. */
bool check_input_names(const LoadOptions *options, const char *const *names, int count, Diag *diag);

/* What `options` give for the input `name`, or NULL. */
const Ints *given_shape(const LoadOptions *options, const char *name);
const Tensor *given_value(const LoadOptions *options, const char *name);

/* As in `[?,3,224,224]`. */
const char *declared_shape_string(Arena *arena, Ints shape);

/* Replaces the declared `shape`, where -1 is an open size, with that of the value or shape given
 * for the input. False, with an error, if the rank differs. */
MUST_USE bool resolve_input_shape(Arena *arena, const LoadOptions *options, const char *name,
                                  Ints *shape, Diag *diag);

/* An input of the function being built: a constant if its value is given, else a new argument
 * whose open sizes are named after it and the axis, as in `x_0` and `x_2`. Poison on an error. */
Value *declare_input(Builder *b, const LoadOptions *options, const char *name, DType dtype,
                     Ints shape);

/* For a format that names open sizes. Those of one name are one size, in all inputs. */
typedef struct SizeNames {
    Map *known;               /* from a name to its Dim; the inputs share it */
    const char *at[MAX_RANK]; /* NULL for a size that is fixed, or has no name */
} SizeNames;

/* Notes the sizes that `options` give to this input, for the others that have them too. */
void fix_named_sizes(Arena *arena, const LoadOptions *options, const char *name, int rank,
                     const SizeNames *sizes);
Value *declare_named_input(Builder *b, const LoadOptions *options, const char *name, DType dtype,
                           Ints shape, const SizeNames *sizes);

#endif
