/* Comparing two texts line by line. */
#ifndef PGC_IR_SUPPORT_DIFF_H
#define PGC_IR_SUPPORT_DIFF_H

#include "ir/support/text.h"

typedef enum DiffKind { DIFF_SAME, DIFF_REMOVED, DIFF_ADDED } DiffKind;

typedef struct DiffLine {
    DiffKind kind;
    const char *text; /* points into `before` if it was removed, else into `after` */
    int length;       /* without the newline */
} DiffLine;

typedef VEC(DiffLine) Diff;

typedef enum DiffMode {
    DIFF_EXACT,
    /* For .pgir, where one new value renumbers all that follow: lines are the same if they differ
     * only in the numbers that the printer gives to values, as in %12 and %name.12. A line whose
     * operand is now another value, defined on another line, still differs. */
    DIFF_IGNORE_NUMBERING,
} DiffMode;

/* Every line of both texts, in order. Near to linear in time, and not always the shortest. */
Diff diff_lines(Arena *arena, const char *before, const char *after, DiffMode mode);

/* The hunks of a unified diff, with `context` lines around each change; nothing if none differs. */
void diff_print(Text *out, Diff diff, int context);

#endif
