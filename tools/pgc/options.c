#include "tools/pgc/options.h"

#include <string.h>

#include "ir/support/suggest.h"
#include "tools/pgc/flags.h"

static const char *const aliases[][2] = {{"--output", "-o"}, {"-h", "--help"}};

static const unsigned compile_groups =
    FLAGS_SOURCE | FLAGS_PASSES | FLAGS_CODEGEN | FLAGS_WATCH | FLAGS_STEP;

static const Flag *find_flag(Arena *arena, const char *name, unsigned groups, Diag *diag) {
    const char *meant = name;
    for (int i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(name, aliases[i][0]) == 0) meant = aliases[i][1];
    Suggestion nearest = suggestion_for(name);
    bool is_for_another = false;
    for (const Flag *flag = flags; flag->name; flag++) {
        bool matches = strcmp(meant, flag->name) == 0;
        if (matches && (flag->group & groups)) return flag;
        is_for_another |= matches;
        if (flag->group & groups) suggestion_consider(&nearest, flag->name);
    }
    if (is_for_another)
        diag_error(diag, "this command does not take %s", name);
    else
        diag_error(diag, "unknown flag %s%s", name, suggestion_text(arena, &nearest));
    return NULL;
}

/* Reads the flag at `*cursor`, and moves the cursor on if its value is the next argument. */
static bool parse_flag(Arena *arena, char *const **cursor, unsigned groups, Options *options,
                       Diag *diag) {
    const char *word = **cursor, *equals = strchr(word, '=');
    const char *name = arena_strndup(arena, word, strcspn(word, "="));
    const Flag *flag = find_flag(arena, name, groups, diag);
    if (!flag) return false;
    const char *text = equals ? equals + 1 : NULL;
    if (text && !flag->form) return diag_error(diag, "%s takes no value, found '%s'", name, text);
    if (!text && flag->form && *flag->form != '[') {
        text = *++*cursor;
        if (!text || strncmp(text, "--", 2) == 0)
            return diag_error(diag, "%s: expected %s, found %s", name, flag->form,
                              text ? text : "nothing");
    }
    if ((flag->group & compile_groups) && !(flag->group & groups & FLAGS_TRAIN))
        options->compile_flag = flag->name;
    const char *expected =
        flag->set((Argument){arena, text, flag->form, (char *)options + flag->offset});
    return !expected || diag_error(diag, "%s: expected %s, found '%s'", name, expected, text);
}

bool options_parse(Arena *arena, char *const *arguments, unsigned groups, Options *options,
                   Diag *diag) {
    bool flags_ended = false;
    for (char *const *cursor = arguments; *cursor && !options->help; cursor++) {
        const char *word = *cursor;
        if (flags_ended || word[0] != '-') {
            if (options->program)
                return diag_error(diag, "expected one PROGRAM, found '%s' and '%s'",
                                  options->program, word);
            options->program = word;
        } else if (strcmp(word, "--") == 0) {
            flags_ended = true;
        } else if (!parse_flag(arena, &cursor, groups, options, diag)) {
            return false;
        }
    }
    return true;
}

void options_print_help(Text *out, unsigned groups) {
    enum { HELP_COLUMN = 32 };
    for (const Flag *flag = flags; flag->name; flag++) {
        if (!(flag->group & groups)) continue;
        const char *form = flag->form ? flag->form : "";
        int width = HELP_COLUMN - (int)strlen(flag->name);
        text_printf(out, "  %s %-*s %s\n", flag->name, width, form, flag->help);
    }
}
