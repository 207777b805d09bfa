/* Pipelines as text:
 *
 *     pipeline = [step {"," step}]
 *     step     = (name | "default" | "build_strategy") ["{" [option {"," option}] "}"]
 *     option   = [pass "."] name ["=" (word | string)]
 *
 * An option of the last two is a switch, or names the pass that it is for. */
#include <string.h>

#include "passes/manager/manager.h"
#include "passes/manager/options.h"
#include "passes/manager/switches.h"

#define SPACES " \t\r\n"

/* Passes may be placed beside passes that were placed; only a circle goes deeper than this. */
enum { DEEPEST_PLACEMENT = 16 };

typedef struct Parser {
    Arena *arena;
    const Registry *registry;
    Diag *diag;
    Pipeline *pipeline;
    int depth; /* 0 in the user's own text, into which nothing is placed */
    const char *text, *at;
    Switches *switches; /* while the options of `default` or `build_strategy` are read */
    bool is_stage;      /* of the default pipeline, whose names mean the built-in passes */
    bool for_gpu;
} Parser;

/* ---- Tokens ---- */

static bool take(Parser *p, char token) {
    p->at += strspn(p->at, SPACES);
    if (*p->at != token) return false;
    if (token) p->at++;
    return true;
}

static bool expected(const Parser *p, const char *what) {
    const char *found = *p->at ? arena_printf(p->arena, "'%s'", p->at) : "the end";
    return diag_error(p->diag, "in the pass list '%s': expected %s, found %s", p->text, what,
                      found);
}

static char *take_word(Parser *p, const char *what) {
    p->at += strspn(p->at, SPACES);
    size_t length = strcspn(p->at, SPACES ",{}=");
    if (length == 0) {
        expected(p, what);
        return NULL;
    }
    p->at += length;
    return arena_strndup(p->arena, p->at - length, length);
}

static const char *take_value(Parser *p) {
    if (!take(p, '"')) return take_word(p, "a value");
    Text value = text_create(p->arena);
    for (; *p->at && *p->at != '"'; p->at++) {
        if (*p->at == '\\' && p->at[1]) p->at++;
        text_append(&value, p->at, 1);
    }
    return take(p, '"') || expected(p, "a closing quote") ? value.data : NULL;
}

/* ---- Options ---- */

static bool parse_option(Parser *p, const Pass *pass, int first);

/* NULL on an error. */
static const char *take_setting(Parser *p, bool is_bool) {
    if (take(p, '=')) return take_value(p);
    return is_bool || expected(p, "'=' and a value") ? "true" : NULL;
}

/* In the steps from `first` on, of `pass` or else of any. False if none has such an option. */
static bool set_option(const Parser *p, const Pass *pass, int first, const char *name,
                       const char *value) {
    bool found = false;
    for (int i = first; i < p->pipeline->steps.count; i++) {
        Step step = p->pipeline->steps.items[i];
        for (int k = 0; (!pass || step.pass == pass) && k < pass_option_count(step.pass); k++) {
            if (strcmp(step.pass->options[k].name, name) != 0) continue;
            step.options[k] = value;
            found = true;
        }
    }
    return found;
}

static bool follow_switch(Parser p, const Switch *chosen, int first) {
    p.text = p.at = switch_setting(p.switches, chosen);
    p.is_stage = true;
    return !p.at || parse_option(&p, NULL, first);
}

static bool parse_switch(Parser *p, const char *name, int first) {
    if (!strcmp(name, SKIP_VARS)) {
        const char *names = take_setting(p, false);
        return names && set_option(p, NULL, first, name, names);
    }
    const Switch *chosen = find_switch(p->arena, name, p->diag);
    const char *value = chosen ? take_setting(p, true) : NULL;
    return value && turn_switch(p->switches, chosen, value, p->diag) &&
           follow_switch(*p, chosen, first);
}

/* Sets it in the steps from `first` on. `pass` is NULL for `default` and `build_strategy`. */
static bool parse_option(Parser *p, const Pass *pass, int first) {
    char *name = take_word(p, "an option");
    if (name && !pass) {
        char *dot = strchr(name, '.');
        if (!dot) return parse_switch(p, name, first);
        *dot = '\0';
        pass = registry_find_pass(p->is_stage ? NULL : p->registry, name, p->diag);
        name = dot + 1;
    }
    int index = name && pass ? find_option(pass, name, p->diag) : -1;
    if (index < 0) return false;
    const char *value = take_setting(p, pass->options[index].kind == OPTION_BOOL);
    if (!value || !check_option_value(pass, &pass->options[index], value, p->diag)) return false;
    return set_option(p, pass, first, name, value) ||
           diag_error(p->diag, "the pass %s is not in the default pipeline", pass->name);
}

static bool parse_options(Parser *p, const Pass *pass, int first) {
    if (!take(p, '{') || take(p, '}')) return true;
    do {
        if (!parse_option(p, pass, first)) return false;
    } while (take(p, ','));
    return take(p, '}') || expected(p, "',' or '}'");
}

/* ---- Steps ---- */

static bool parse_steps(Parser p, const char *text, int depth);

static bool add_placed(const Parser *p, Placement placement, const char *anchor) {
    Parser placed = *p;
    placed.is_stage = false;
    for (int i = 0; registry_placed(p->registry, placement, anchor, i); i++) {
        if (p->depth == DEEPEST_PLACEMENT)
            return diag_error(
                p->diag, "passes are placed beside each other in a circle, through %s", anchor);
        if (!parse_steps(placed, registry_placed(p->registry, placement, anchor, i), p->depth + 1))
            return false;
    }
    return true;
}

static bool add_default(Parser *p, bool is_baseline) {
    if (p->depth) return diag_error(p->diag, "the default pipeline cannot be placed in itself");
    int first = p->pipeline->steps.count;
    Parser own = *p;
    own.is_stage = true;
    if (is_baseline && !parse_steps(own, "name_origins", 1)) return false;
    for (const Stage *stage = default_stages; stage->point; stage++)
        if (!parse_steps(own, stage->passes, 1) || !add_placed(p, PLACE_AT, stage->point))
            return false;
    p->switches = switches_create(p->arena, is_baseline, p->for_gpu);
    for (const Switch *each = switches; each->name; each++)
        if (!follow_switch(*p, each, first)) return false;
    if (!parse_options(p, NULL, first)) return false;
    drop_switched_off(p->switches, p->pipeline, first);
    return true;
}

static bool parse_step(Parser *p) {
    const char *name = take_word(p, "a pass");
    if (!name) return false;
    if (!strcmp(name, "default")) return add_default(p, false);
    if (!strcmp(name, "build_strategy")) return add_default(p, true);

    const Pass *pass = registry_find_pass(p->is_stage ? NULL : p->registry, name, p->diag);
    if (!pass) return false;
    Step step = {pass, NEW_ARRAY(p->arena, const char *, pass_option_count(pass)),
                 pass_is_built_in(pass),
                 registry_find_pass(p->registry, pass->name, p->diag) != pass};
    bool is_anchor = p->depth && !step.is_shadowed;
    if (is_anchor && !add_placed(p, PLACE_BEFORE, pass->name)) return false;
    for (int i = 0; i < pass_option_count(pass); i++) step.options[i] = pass->options[i].fallback;
    VEC_PUSH(p->arena, &p->pipeline->steps, step);
    return parse_options(p, pass, p->pipeline->steps.count - 1) &&
           (!is_anchor || add_placed(p, PLACE_AFTER, pass->name));
}

static bool parse_steps(Parser p, const char *text, int depth) {
    p.text = p.at = text;
    p.depth = depth;
    if (take(&p, '\0')) return true;
    do {
        if (!parse_step(&p)) return false;
    } while (take(&p, ','));
    return take(&p, '\0') || expected(&p, "','");
}

static bool has_pass(const Pipeline *pipeline, const Pass *pass) {
    for (int i = 0; i < pipeline->steps.count; i++)
        if (pipeline->steps.items[i].pass == pass) return true;
    return false;
}

Pipeline *pipeline_parse(Arena *arena, const Registry *registry, const char *text,
                         const char *disabled, Diag *diag) {
    return pipeline_parse_for(&(Target){0}, arena, registry, text, disabled, diag);
}

Pipeline *pipeline_parse_for(const Target *target, Arena *arena, const Registry *registry,
                             const char *text, const char *disabled, Diag *diag) {
    Pipeline wanted = {0}, unwanted = {0};
    if (!parse_steps((Parser){arena, registry, diag, &wanted, .for_gpu = target->gpu_arch != NULL},
                     text, 0))
        return NULL;
    if (disabled && !parse_steps((Parser){arena, registry, diag, &unwanted}, disabled, 0))
        return NULL;
    Pipeline *pipeline = NEW(arena, Pipeline);
    for (int i = 0; i < wanted.steps.count; i++)
        if (!has_pass(&unwanted, wanted.steps.items[i].pass))
            VEC_PUSH(arena, &pipeline->steps, wanted.steps.items[i]);
    return pipeline;
}

/* ---- Printing ---- */

static void print_step(Text *text, Step step) {
    int count = pass_option_count(step.pass);
    text_printf(text, "%s%s", step.is_shadowed ? BUILT_IN_PASS_PREFIX : "", step.pass->name);
    for (int i = 0; i < count; i++) {
        text_puts(text, i ? "," : "{");
        print_option(text, &step.pass->options[i], step.options[i]);
    }
    if (count) text_puts(text, "}");
}

void pipeline_print(Text *text, const Pipeline *pipeline) {
    for (int i = 0; i < pipeline->steps.count; i++) {
        if (i) text_puts(text, ",");
        print_step(text, pipeline->steps.items[i]);
    }
}
