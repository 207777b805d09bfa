#include "ir/support/suggest.h"

#include <string.h>

enum { LONGEST_NAME = 63 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/* The fewest insertions, deletions, changes and swaps of neighbours that turn `a` into `b`. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strlen(a), columns = strlen(b);
    if (rows > LONGEST_NAME || columns > LONGEST_NAME) return SIZE_MAX;
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j) {
                best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = smaller(best, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

Suggestion suggestion_for(const char *typed) {
    return (Suggestion){typed, NULL, (strlen(typed) + 1) / 3 + 1};
}

void suggestion_consider(Suggestion *suggestion, const char *candidate) {
    size_t distance = edit_distance(suggestion->typed, candidate);
    if (distance < suggestion->distance)
        *suggestion = (Suggestion){suggestion->typed, candidate, distance};
}

const char *suggestion_text(Arena *arena, const Suggestion *suggestion) {
    if (!suggestion->nearest) return "";
    return arena_printf(arena, "; did you mean '%s'?", suggestion->nearest);
}
