#include "passes/manager/switches.h"

#include <string.h>

#include "ir/support/suggest.h"
#include "passes/manager/options.h"

struct Switches {
    Arena *arena;
    VEC(bool) is_on; /* by row */
};

Switches *switches_create(Arena *arena, bool all_off, bool for_gpu) {
    Switches *state = NEW(arena, Switches);
    state->arena = arena;
    for (const Switch *each = switches; each->name; each++)
        VEC_PUSH(arena, &state->is_on,
                 (each->on_by_default || (for_gpu && each->on_for_gpus)) && !all_off);
    return state;
}

const Switch *find_switch(Arena *arena, const char *name, Diag *diag) {
    Suggestion nearest = suggestion_for(name);
    suggestion_consider(&nearest, SKIP_VARS);
    for (const Switch *each = switches; each->name; each++) {
        if (!strcmp(each->name, name)) return each;
        suggestion_consider(&nearest, each->name);
    }
    diag_error(diag, "expected a switch, or an option as PASS.OPTION, found '%s'%s", name,
               suggestion_text(arena, &nearest));
    return NULL;
}

bool turn_switch(Switches *state, const Switch *chosen, const char *value, Diag *diag) {
    if (!is_of_kind(OPTION_BOOL, value))
        return diag_error(diag, "%s: expected true or false, found '%s'", chosen->name, value);
    state->is_on.items[chosen - switches] = is_true(value);
    return true;
}

const char *switch_setting(const Switches *state, const Switch *chosen) {
    return state->is_on.items[chosen - switches] ? chosen->when_on : chosen->when_off;
}

static bool is_switched_off(const Switches *state, Step step) {
    if (!step.is_built_in) return false;
    const char *word = arena_printf(state->arena, " %s ", step.pass->name);
    for (int i = 0; i < state->is_on.count; i++)
        if (!state->is_on.items[i] && strstr(switches[i].passes, word)) return true;
    return false;
}

void drop_switched_off(const Switches *state, Pipeline *pipeline, int first) {
    int kept = first;
    for (int i = first; i < pipeline->steps.count; i++)
        if (!is_switched_off(state, pipeline->steps.items[i]))
            pipeline->steps.items[kept++] = pipeline->steps.items[i];
    pipeline->steps.count = kept;
}
