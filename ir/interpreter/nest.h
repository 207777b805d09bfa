/* A nest of loops that steps through up to four tensors together, a row at a time:
 *
 *     Nest nest = nest_over(shape, LAYOUTS(to, from));
 *     while (nest_next(&nest))
 *         for (int64_t i = 0; i < nest.length; i++)
 *             out[nest.at[0] + i * nest.step[0]] = in[nest.at[1] + i * nest.step[1]];
 */
#ifndef PGC_IR_INTERPRETER_NEST_H
#define PGC_IR_INTERPRETER_NEST_H

#include "ir/core/type.h"

enum {
    NEST_TENSORS = 4,
    NEST_DEPTH = MAX_RANK + 2, /* a conv adds loops over its groups and its input channels */
    ROW_LIMIT = 512,           /* longer rows come in pieces, so that a row fits on the stack */
};

/* Where a tensor's elements lie. Offset and strides count elements. */
typedef struct Layout {
    int64_t offset;
    int64_t strides[MAX_RANK];
} Layout;

Layout layout_dense(Ints shape);
/* A dense tensor of `shape`, seen as one of `rank` axes to which it broadcasts. */
Layout layout_broadcast(Ints shape, int rank);

typedef struct Loop {
    int64_t extent, index;
    int64_t step[NEST_TENSORS];
} Loop;

typedef struct Nest {
    /* The current row: its length and, in each tensor, its start and its stride. */
    int64_t length, at[NEST_TENSORS], step[NEST_TENSORS];

    Loop loops[NEST_DEPTH];
    int depth;
    bool started, empty;
} Nest;

/* Adds an innermost loop to a nest that began zeroed, apart from `at`. It merges with the loop
 * around it if all the tensors are contiguous across the two. */
void nest_add(Nest *nest, int64_t extent, const int64_t step[NEST_TENSORS]);
#define STEPS(...) ((const int64_t[NEST_TENSORS]){__VA_ARGS__})

/* A loop for each axis of `shape`. */
Nest nest_over(Ints shape, const Layout layouts[NEST_TENSORS]);
#define LAYOUTS(...) ((const Layout[NEST_TENSORS]){__VA_ARGS__})

/* Moves to the first row, then to each next one; false after the last. */
bool nest_next(Nest *nest);

#endif
