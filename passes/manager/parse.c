/* Pipelines as text:
 *
 *     pipeline = [step {"," step}]
 *     step     = "default" | name ["{" [option {"," option}] "}"]
 *     option   = name ["=" value]
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "ir/support/suggest.h"
#include "passes/manager/manager.h"
#include "passes/registry.h"

#define SPACES " \t\r\n"

typedef struct Parser {
    Arena *arena;
    Diag *diag;
    const char *text, *at;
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

/* ---- Names ---- */

static const Pass *find_pass(const Parser *p, const char *written) {
    static const char suffix[] = "_pass";
    size_t length = strlen(written);
    if (length > strlen(suffix) && !strcmp(written + length - strlen(suffix), suffix))
        length -= strlen(suffix);
    const char *name = arena_strndup(p->arena, written, length);
    Suggestion suggestion = suggestion_for(name);
    for (int i = 0; pass_at(i); i++) {
        if (!strcmp(pass_at(i)->name, name)) return pass_at(i);
        suggestion_consider(&suggestion, pass_at(i)->name);
    }
    diag_error(p->diag, "unknown pass '%s'%s", written, suggestion_text(p->arena, &suggestion));
    return NULL;
}

static int find_option(const Parser *p, const Pass *pass, const char *name) {
    Suggestion suggestion = suggestion_for(name);
    for (int i = 0; i < pass_option_count(pass); i++) {
        if (!strcmp(pass->options[i].name, name)) return i;
        suggestion_consider(&suggestion, pass->options[i].name);
    }
    diag_error(p->diag, "pass %s: unknown option '%s'%s", pass->name, name,
               suggestion_text(p->arena, &suggestion));
    return -1;
}

/* ---- Steps ---- */

static bool parse_value(OptionKind kind, const char *text, int64_t *value) {
    if (kind == OPTION_BOOL) {
        *value = !strcmp(text, "true") || !strcmp(text, "1");
        return *value || !strcmp(text, "false") || !strcmp(text, "0");
    }
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return errno == 0 && *end == '\0';
}

static bool parse_option(Parser *p, Step step) {
    const char *name = take_word(p, "an option");
    int index = name ? find_option(p, step.pass, name) : -1;
    if (index < 0) return false;
    OptionKind kind = step.pass->options[index].kind;
    const char *value = "true";
    if (take(p, '='))
        value = take_word(p, "a value");
    else if (kind != OPTION_BOOL)
        return expected(p, "'=' and a value");
    if (!value) return false;
    return parse_value(kind, value, &step.options[index]) ||
           diag_error(p->diag, "pass %s: option '%s': expected %s, found '%s'", step.pass->name,
                      name, kind == OPTION_BOOL ? "true or false" : "an integer", value);
}

static bool parse_options(Parser *p, Step step) {
    if (!take(p, '{') || take(p, '}')) return true;
    do {
        if (!parse_option(p, step)) return false;
    } while (take(p, ','));
    return take(p, '}') || expected(p, "',' or '}'");
}

static bool parse_steps(Arena *arena, const char *text, Pipeline *pipeline, Diag *diag);

static bool parse_step(Parser *p, Pipeline *pipeline) {
    const char *name = take_word(p, "a pass");
    if (!name) return false;
    if (!strcmp(name, "default")) return parse_steps(p->arena, pipeline_default, pipeline, p->diag);

    const Pass *pass = find_pass(p, name);
    if (!pass) return false;
    Step step = {pass, NEW_ARRAY(p->arena, int64_t, pass_option_count(pass))};
    for (int i = 0; i < pass_option_count(pass); i++) step.options[i] = pass->options[i].fallback;
    VEC_PUSH(p->arena, &pipeline->steps, step);
    return parse_options(p, step);
}

static bool parse_steps(Arena *arena, const char *text, Pipeline *pipeline, Diag *diag) {
    Parser p = {arena, diag, text, text};
    if (take(&p, '\0')) return true;
    do {
        if (!parse_step(&p, pipeline)) return false;
    } while (take(&p, ','));
    return take(&p, '\0') || expected(&p, "','");
}

static bool has_pass(const Pipeline *pipeline, const Pass *pass) {
    for (int i = 0; i < pipeline->steps.count; i++)
        if (pipeline->steps.items[i].pass == pass) return true;
    return false;
}

Pipeline *pipeline_parse(Arena *arena, const char *text, const char *disabled, Diag *diag) {
    Pipeline wanted = {0}, unwanted = {0};
    if (!parse_steps(arena, text, &wanted, diag)) return NULL;
    if (disabled && !parse_steps(arena, disabled, &unwanted, diag)) return NULL;
    Pipeline *pipeline = NEW(arena, Pipeline);
    for (int i = 0; i < wanted.steps.count; i++)
        if (!has_pass(&unwanted, wanted.steps.items[i].pass))
            VEC_PUSH(arena, &pipeline->steps, wanted.steps.items[i]);
    return pipeline;
}

/* ---- Printing ---- */

static void print_step(Text *text, Step step) {
    int count = pass_option_count(step.pass);
    text_puts(text, step.pass->name);
    for (int i = 0; i < count; i++) {
        const PassOption *option = &step.pass->options[i];
        text_printf(text, "%s%s=", i ? "," : "{", option->name);
        if (option->kind == OPTION_BOOL)
            text_puts(text, step.options[i] ? "true" : "false");
        else
            text_printf(text, "%" PRId64, step.options[i]);
    }
    if (count) text_puts(text, "}");
}

void pipeline_print(Text *text, const Pipeline *pipeline) {
    for (int i = 0; i < pipeline->steps.count; i++) {
        if (i) text_puts(text, ",");
        print_step(text, pipeline->steps.items[i]);
    }
}
