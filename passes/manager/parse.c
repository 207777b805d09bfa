/* Pipelines as text:
 *
 *     pipeline = [step {"," step}]
 *     step     = (name | "default") ["{" [option {"," option}] "}"]
 *     option   = [pass "."] name ["=" (word | string)]
 *
 * An option of `default` names the pass in it that it is for. */
#include <string.h>

#include "passes/built_in.h"
#include "passes/manager/manager.h"
#include "passes/manager/options.h"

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
    bool is_stage; /* of the default pipeline, whose names mean the built-in passes */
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

/* The pass that an option of `default` is for. `*name` loses its prefix. */
static const Pass *take_prefix(const Parser *p, char **name) {
    char *prefix = *name, *dot = strchr(prefix, '.');
    if (!dot) {
        diag_error(p->diag, "default: expected an option as PASS.OPTION, found '%s'", prefix);
        return NULL;
    }
    *dot = '\0';
    *name = dot + 1;
    return registry_find_pass(p->registry, prefix, p->diag);
}

/* Sets it in the steps from `first` on. `pass` is NULL for `default`. */
static bool parse_option(Parser *p, const Pass *pass, int first) {
    char *name = take_word(p, "an option");
    if (name && !pass) pass = take_prefix(p, &name);
    int index = name && pass ? find_option(pass, name, p->diag) : -1;
    if (index < 0) return false;
    const char *value = "true";
    if (take(p, '='))
        value = take_value(p);
    else if (pass->options[index].kind != OPTION_BOOL)
        return expected(p, "'=' and a value");
    if (!value || !check_option_value(pass, &pass->options[index], value, p->diag)) return false;

    bool found = false;
    for (int i = first; i < p->pipeline->steps.count; i++) {
        if (p->pipeline->steps.items[i].pass != pass) continue;
        p->pipeline->steps.items[i].options[index] = value;
        found = true;
    }
    return found || diag_error(p->diag, "the pass %s is not in the default pipeline", pass->name);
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

static bool add_default(Parser *p) {
    if (p->depth) return diag_error(p->diag, "the default pipeline cannot be placed in itself");
    int first = p->pipeline->steps.count;
    Parser own = *p;
    own.is_stage = true;
    for (const Stage *stage = default_stages; stage->point; stage++)
        if (!parse_steps(own, stage->passes, 1) || !add_placed(p, PLACE_AT, stage->point))
            return false;
    return parse_options(p, NULL, first);
}

static bool parse_step(Parser *p) {
    const char *name = take_word(p, "a pass");
    if (!name) return false;
    if (!strcmp(name, "default")) return add_default(p);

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
    Pipeline wanted = {0}, unwanted = {0};
    if (!parse_steps((Parser){arena, registry, diag, &wanted}, text, 0)) return NULL;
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
