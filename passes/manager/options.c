#include "passes/manager/options.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ir/support/suggest.h"
#include "passes/manager/manager.h"

static const char *const kind_names[] = {
    [OPTION_BOOL] = "true or false",
    [OPTION_INT] = "an integer",
    [OPTION_FLOAT] = "a number",
    [OPTION_STRING] = "a string",
};

bool is_pipeline_word(const char *text) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    return text && *text && text[strspn(text, allowed)] == '\0';
}

int pass_option_count(const Pass *pass) {
    int count = 0;
    while (pass->options && pass->options[count].name) count++;
    return count;
}

int find_option(const Pass *pass, const char *name, Diag *diag) {
    Suggestion nearest = suggestion_for(name);
    for (int i = 0; i < pass_option_count(pass); i++) {
        if (!strcmp(pass->options[i].name, name)) return i;
        suggestion_consider(&nearest, pass->options[i].name);
    }
    Arena *arena = arena_create();
    diag_error(diag, "pass %s: unknown option '%s'%s", pass->name, name,
               suggestion_text(arena, &nearest));
    arena_destroy(arena);
    return -1;
}

bool is_true(const char *text) { return !strcmp(text, "true") || !strcmp(text, "1"); }

bool is_of_kind(OptionKind kind, const char *text) {
    if (kind == OPTION_STRING) return true;
    if (kind == OPTION_BOOL) return is_true(text) || !strcmp(text, "false") || !strcmp(text, "0");
    char *end = NULL;
    errno = 0;
    if (kind == OPTION_INT)
        (void)strtoll(text, &end, 10);
    else
        (void)strtod(text, &end);
    return errno == 0 && end != text && *end == '\0';
}

bool check_option_value(const Pass *pass, const PassOption *option, const char *value, Diag *diag) {
    return is_of_kind(option->kind, value) ||
           diag_error(diag, "pass %s: option '%s': expected %s, found '%s'", pass->name,
                      option->name, kind_names[option->kind], value);
}

bool check_declared_options(const Pass *pass, Diag *diag) {
    for (int i = 0; i < pass_option_count(pass); i++) {
        const PassOption *option = &pass->options[i];
        if (!is_pipeline_word(option->name) || find_option(pass, option->name, diag) != i ||
            (unsigned)option->kind >= COUNT_OF(kind_names) || !option->fallback)
            return diag_error(
                diag, "pass %s: option '%s' needs a plain name of its own, a kind and a default",
                pass->name, option->name);
        if (!check_option_value(pass, option, option->fallback, diag)) return false;
    }
    return true;
}

void print_option(Text *text, const PassOption *option, const char *value) {
    text_printf(text, "%s=", option->name);
    if (option->kind == OPTION_BOOL) {
        text_puts(text, is_true(value) ? "true" : "false");
    } else if (option->kind != OPTION_STRING || is_pipeline_word(value)) {
        text_puts(text, value);
    } else {
        text_puts(text, "\"");
        for (const char *at = value; *at; at++)
            text_printf(text, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
        text_puts(text, "\"");
    }
}

void describe_options(Text *text, const Pass *pass) {
    for (const PassOption *option = pass->options; option && option->name; option++) {
        Text setting = text_create(text->arena);
        print_option(&setting, option, option->fallback);
        text_printf(text, "    %-20s %s\n", setting.data, option->help ? option->help : "");
    }
}

/* ---- What a running pass sees ---- */

/* `kinds` has a bit for each kind that the caller can take. */
static const char *option_text(const PassContext *context, const char *name, unsigned kinds) {
    Diag *diag = builder_diag(context->builder);
    const Pass *pass = context->step.pass;
    for (int i = 0; i < pass_option_count(pass); i++) {
        if (strcmp(pass->options[i].name, name) != 0) continue;
        if (kinds & 1U << pass->options[i].kind) return context->step.options[i];
        diag_error(diag, "the option '%s' is %s, and is read as something else", name,
                   kind_names[pass->options[i].kind]);
        return "";
    }
    diag_error(diag, "the option '%s' is not declared", name);
    return "";
}

int64_t pass_option(const PassContext *context, const char *name) {
    const char *text = option_text(context, name, 1U << OPTION_BOOL | 1U << OPTION_INT);
    return is_true(text) ? 1 : strtoll(text, NULL, 10);
}

double pass_option_float(const PassContext *context, const char *name) {
    return strtod(option_text(context, name, 1U << OPTION_FLOAT), NULL);
}

const char *pass_option_string(const PassContext *context, const char *name) {
    return option_text(context, name, 1U << OPTION_STRING);
}

const char *const *pass_option_list(const PassContext *context, const char *name) {
    static const char *const empty[] = {NULL};
    const char *at = pass_option_string(context, name);
    if (!*at) return empty;
    VEC(const char *) names = {0};
    for (at += strspn(at, ", "); *at; at += strspn(at, ", ")) {
        size_t length = strcspn(at, ",");
        while (at[length - 1] == ' ') length--;
        VEC_PUSH(context->scratch, &names, arena_strndup(context->scratch, at, length));
        at += length;
    }
    VEC_PUSH(context->scratch, &names, NULL);
    return names.items;
}
