#include <string.h>

#include "ir/support/suggest.h"
#include "passes/built_in.h"
#include "passes/manager/options.h"
#include "passes/plugin/internal.h"

Registry *registry_create(Arena *arena, Diag *diag) {
    Registry *registry = NEW(arena, Registry);
    *registry = (Registry){arena, diag, op_set_create(arena, diag)};
    for (int i = 0; built_in_pass(i); i++) VEC_PUSH(arena, &registry->passes, built_in_pass(i));
    return registry;
}

OpSet *registry_ops(const Registry *registry) { return registry->ops; }

const Pass *registry_pass(const Registry *registry, int index) {
    if (!registry) return built_in_pass(index);
    return index < registry->passes.count ? registry->passes.items[index] : NULL;
}

static size_t length_without_suffix(const char *name) {
    static const char suffix[] = "_pass";
    size_t length = strlen(name), stem = length - strlen(suffix);
    return length > strlen(suffix) && !strcmp(name + stem, suffix) ? stem : length;
}

bool pass_is_built_in(const Pass *pass) {
    int index = 0;
    while (built_in_pass(index) && built_in_pass(index) != pass) index++;
    return built_in_pass(index) != NULL;
}

/* The last, which is a plugin's if there are two. */
static const Pass *pass_named(const Registry *registry, const char *name) {
    size_t length = length_without_suffix(name);
    const Pass *found = NULL;
    for (int i = 0; registry_pass(registry, i); i++) {
        const Pass *pass = registry_pass(registry, i);
        if (length_without_suffix(pass->name) == length && !strncmp(pass->name, name, length))
            found = pass;
    }
    return found;
}

/* A plugin may be older than any built-in pass but those of the ABI's first release. So this list
 * never grows. */
static bool keeps_its_name(const Pass *pass) {
    static const char *const reserved[] = {
        "simplify",         "constant_folding", "cse",          "dce",
        "conv_bn_fuse",     "prim_decompose",   "layout",       "pack_weights",
        "hoist_invariants", "evaluate_prepare", "fusion_group", "schedule",
        "buffer_sharing"};
    for (int i = 0; i < COUNT_OF(reserved); i++)
        if (!strcmp(pass->name, reserved[i])) return true;
    return !pass_is_built_in(pass);
}

const Pass *registry_find_pass(const Registry *registry, const char *name, Diag *diag) {
    const Pass *pass = pass_named(registry, name);
    size_t prefix = strlen(BUILT_IN_PASS_PREFIX);
    if (!pass && !strncmp(name, BUILT_IN_PASS_PREFIX, prefix))
        pass = pass_named(NULL, name + prefix);
    if (pass) return pass;
    Arena *arena = arena_create();
    Suggestion nearest = suggestion_for(arena_strndup(arena, name, length_without_suffix(name)));
    for (int i = 0; registry_pass(registry, i); i++)
        suggestion_consider(&nearest, registry_pass(registry, i)->name);
    diag_error(diag, "unknown pass '%s'%s", name, suggestion_text(arena, &nearest));
    arena_destroy(arena);
    return NULL;
}

static bool check_pass(const Registry *registry, const Pass *pass) {
    Diag *diag = registry->diag;
    if (!is_pipeline_word(pass->name))
        return diag_error(diag, "a pass needs a name of letters, digits, '_' and '-', found '%s'",
                          pass->name ? pass->name : "");
    const Pass *namesake = pass_named(registry, pass->name);
    if ((namesake && keeps_its_name(namesake)) || !strcmp(pass->name, "default") ||
        !strcmp(pass->name, "build_strategy"))
        return diag_error(diag, "there is already a pass called '%s'", pass->name);
    if (!!pass->rules + !!pass->run_on_function + !!pass->run_on_program != 1)
        return diag_error(
            diag, "pass %s: expected one of rules, run_on_function and run_on_program", pass->name);
    for (const Rule *rule = pass->rules; rule && rule->name; rule++)
        if (!rule->rewrite && !rule->rewrite_all)
            return diag_error(diag, "pass %s: the rule '%s' has no function", pass->name,
                              rule->name);
    return check_declared_options(pass, diag);
}

void registry_add_sized_pass(Registry *registry, const Pass *pass, size_t size) {
    if (size > sizeof(Pass)) {
        diag_error(registry->diag, "a pass was built for a newer pgc than this one");
        return;
    }
    /* Fields that the plugin's header did not have yet stay zero. */
    Pass *copy = memcpy(NEW(registry->arena, Pass), pass, size);
    if (!copy->help) copy->help = "";
    if (check_pass(registry, copy)) VEC_PUSH(registry->arena, &registry->passes, copy);
}

static const char *find_point(const Registry *registry, const char *name) {
    Suggestion nearest = suggestion_for(name);
    for (const Stage *stage = default_stages; stage->point; stage++) {
        if (!strcmp(stage->point, name)) return stage->point;
        suggestion_consider(&nearest, stage->point);
    }
    diag_error(registry->diag, "the default pipeline has no point '%s'%s", name,
               suggestion_text(registry->arena, &nearest));
    return NULL;
}

void registry_place(Registry *registry, const char *passes, Placement placement,
                    const char *anchor) {
    if (placement == PLACE_AT) {
        anchor = find_point(registry, anchor);
    } else {
        const Pass *pass = registry_find_pass(registry, anchor, registry->diag);
        anchor = pass ? pass->name : NULL;
    }
    if (anchor)
        VEC_PUSH(registry->arena, &registry->placed,
                 (Placed){arena_strdup(registry->arena, passes), placement, anchor});
}

const char *registry_placed(const Registry *registry, Placement placement, const char *anchor,
                            int index) {
    for (int i = 0; registry && i < registry->placed.count; i++) {
        const Placed *placed = &registry->placed.items[i];
        if (placed->placement == placement && !strcmp(placed->anchor, anchor) && index-- == 0)
            return placed->passes;
    }
    return NULL;
}

void registry_describe(Text *text, const Registry *registry) {
    text_puts(text, "Passes:\n");
    for (int i = 0; registry_pass(registry, i); i++) {
        const Pass *pass = registry_pass(registry, i);
        text_printf(text, "  %-22s %s\n", pass->name, pass->help);
        describe_options(text, pass);
    }
    text_puts(text, "\nSwitches of build_strategy and default:");
    for (const Switch *each = switches; each->name; each++) text_printf(text, " %s", each->name);
    text_puts(text, "\nPoints of the default pipeline, for plugins:");
    for (const Stage *stage = default_stages; stage->point; stage++)
        text_printf(text, " %s", stage->point);
    text_puts(text, "\n");
}
