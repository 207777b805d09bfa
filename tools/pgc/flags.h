/* Every flag, as a row of one table. */
#ifndef PGC_TOOLS_PGC_FLAGS_H
#define PGC_TOOLS_PGC_FLAGS_H

#include "tools/pgc/options.h"

/* One flag's value on its way into its field. */
typedef struct Argument {
    Arena *arena;
    const char *text;
    const char *form; /* the flag's, as in "so|obj" */
    void *field;
} Argument;

/* Returns NULL, or what was expected instead. */
typedef const char *Setter(Argument argument);

typedef struct Flag {
    const char *name;
    const char *form; /* of its value; NULL if it takes none; in brackets if it may be left out */
    unsigned group;   /* FlagGroups */
    Setter *set;
    size_t offset;
    const char *help;
} Flag;

/* The last has no name. */
extern const Flag flags[];

#endif
