/* Prints a template of the man page or of the completion, filled in from the tables of commands and
 * flags. A line that holds one of the marks below is replaced.
 *
 * usage: fill TEMPLATE */
#include <stdio.h>
#include <string.h>

#include "ir/support/file.h"
#include "tools/pgc/command.h"
#include "tools/pgc/flags.h"

static void append_roff(Text *out, const char *text) {
    for (; *text; text++) {
        const char *escape = *text == '-'    ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '`'  ? ""
                                             : NULL;
        text_append(out, escape ? escape : text, escape ? strlen(escape) : 1);
    }
}

static void append_entry(Text *out, const char *bold, const char *rest, const char *meaning) {
    text_puts(out, ".TP\n\\fB");
    append_roff(out, bold);
    text_puts(out, rest && *rest != '[' ? "\\fR " : "\\fR");
    append_roff(out, rest ? rest : "");
    text_puts(out, "\n\\&");
    append_roff(out, meaning);
    text_puts(out, "\n");
}

static void describe_commands(Text *out) {
    for (const Command *const *c = commands; *c; c++)
        append_entry(out, arena_printf(out->arena, "pgc %s", (*c)->name), (*c)->synopsis,
                     (*c)->summary);
}

static const char *commands_that_take(Arena *arena, const Flag *flag) {
    Text names = text_create(arena);
    for (const Command *const *c = commands; *c; c++)
        if ((*c)->flags & flag->group)
            text_printf(&names, "%s%s", names.length ? ", " : "", (*c)->name);
    return names.data;
}

/* In sections, by the commands that take them. */
static void describe_flags(Text *out) {
    Map *described = map_create(out->arena);
    for (const Flag *first = flags; first->name; first++) {
        const char *section = commands_that_take(out->arena, first);
        if (map_get(described, section)) continue;
        map_put(described, section, described);
        text_printf(out, ".SS For %s\n", section);
        for (const Flag *flag = first; flag->name; flag++)
            if (strcmp(section, commands_that_take(out->arena, flag)) == 0)
                append_entry(out, flag->name, flag->form, flag->help);
    }
}

static void complete_command(Text *out, const Command *command) {
    for (const Flag *flag = flags; flag->name; flag++) {
        if (!(command->flags & flag->group) || !flag->form || !strchr(flag->form, '|')) continue;
        text_printf(out, "    %s:%s) echo '%s' | tr '|' ' ' ;;\n", command->name, flag->name,
                    flag->form);
    }
    text_printf(out, "    %s:) echo '", command->name);
    for (const Flag *flag = flags; flag->name; flag++)
        if (command->flags & flag->group) text_printf(out, " %s", flag->name);
    text_puts(out, "' ;;\n");
}

static void list_completions(Text *out) {
    text_puts(out, "    :) echo '");
    for (const Command *const *c = commands; *c; c++) text_printf(out, "%s ", (*c)->name);
    text_puts(out, "--help --version' ;;\n");
    for (const Command *const *c = commands; *c; c++) complete_command(out, *c);
}

static void fill_line(Text *out, const char *line) {
    if (strstr(line, "@COMMANDS@"))
        describe_commands(out);
    else if (strstr(line, "@FLAGS@"))
        describe_flags(out);
    else if (strstr(line, "@COMPLETIONS@"))
        list_completions(out);
    else
        text_printf(out, "%s\n", line);
}

int main(int argc, char **argv) {
    Arena *arena = arena_create();
    Diag *diag = NEW(arena, Diag);
    Bytes file;
    Text out = text_create(arena);
    bool ok = argc == 2 && file_map(arena, argv[1], &file, diag);
    char *rest = ok ? arena_strndup(arena, (const char *)file.data, file.size) : NULL;
    while (rest && *rest) fill_line(&out, strsep(&rest, "\n"));
    print_lines("error", diag);
    ok = ok && fputs(out.data, stdout) >= 0;
    arena_destroy(arena);
    return !ok;
}
