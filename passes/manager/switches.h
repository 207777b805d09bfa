/* Which of the build-strategy switches are on. */
#ifndef PGC_PASSES_MANAGER_SWITCHES_H
#define PGC_PASSES_MANAGER_SWITCHES_H

#include "passes/built_in.h"
#include "passes/manager/manager.h"

/* Written like a switch, it is an option of every pass that has it. */
#define SKIP_VARS "mem_opt_skip_vars"

typedef struct Switches Switches;

Switches *switches_create(Arena *arena, bool all_off, bool for_gpu);
/* NULL on an error, which suggests the nearest name. */
const Switch *find_switch(Arena *arena, const char *name, Diag *diag);
MUST_USE bool turn_switch(Switches *state, const Switch *chosen, const char *value, Diag *diag);
/* The option that it sets as it stands now, or NULL. */
const char *switch_setting(const Switches *state, const Switch *chosen);
/* Of the steps from `first` on. */
void drop_switched_off(const Switches *state, Pipeline *pipeline, int first);

#endif
