#include "tools/pgc/report/history.h"

#include <math.h>
#include <string.h>

#include "ir/formats/text/text.h"
#include "ir/support/diff.h"
#include "tools/pgc/report/page.h"

/* A diff is cut off where no one would read on, so that any program's report can be opened. */
enum { CONTEXT_LINES = 2, LONGEST_DIFF = 5000 };

typedef struct Entry {
    const char *pass;
    int position;
    bool required, skipped;
    double seconds;
    int ops_before, ops_after;
    int added, removed, remark_count;
    Text remarks, diff; /* in HTML */
} Entry;

struct History {
    Arena *arena;
    VEC(Entry) entries;
    Entry current;
    Text before, after; /* the program around the current pass */
};

/* ---- Recording ---- */

/* With those inside kernels, but not the kernels themselves. */
static int count_block(const Block *block) {
    int count = 0;
    FOR_EACH_OP (op, block) {
        count += !op_is(op, "fused") && !op_is(op, "return");
        for (const Block *inner = op_body(op); inner; inner = block_next(inner))
            count += count_block(inner);
    }
    return count;
}

/* Returns the number of its ops. */
static int take_snapshot(Text *text, const Program *program) {
    text->length = 0;
    pgir_print(text, program);
    int count = 0;
    for (int i = 0; i < program_function_count(program); i++)
        count += count_block(function_body(program_function(program, i)));
    return count;
}

static void before_pass(void *self, const PassRun *run) {
    History *h = self;
    h->current = (Entry){.pass = arena_strdup(h->arena, run->text),
                         .position = run->position,
                         .ops_before = take_snapshot(&h->before, run->program),
                         .remarks = text_create(h->arena),
                         .diff = text_create(h->arena)};
}

static void remark(void *self, const Remark *remark) {
    History *h = self;
    Text *out = &h->current.remarks;
    h->current.remark_count++;
    text_puts(out, remark->missed ? "<b>missed</b> " : "<b>remark</b> ");
    const char *origin = remark->op ? origin_string(h->arena, op_origin(remark->op)) : "";
    if (remark->op)
        page_element(out, "span class=faint",
                     arena_printf(h->arena, "%s: ", *origin ? origin : op_name(remark->op)));
    text_markup(out, remark->message);
    text_puts(out, "\n");
}

static void print_diff_line(Text *out, const char *line) {
    const char *tag = *line == '+' ? "ins" : *line == '-' ? "del" : *line == '@' ? "i" : NULL;
    if (tag) text_printf(out, "<%s>", tag);
    page_code(out, line);
    if (tag) text_printf(out, "</%s>", tag);
    text_puts(out, "\n");
}

static void record_diff(Entry *entry, const char *before, const char *after) {
    Arena *arena = arena_create();
    Text unified = text_create(arena);
    diff_print(&unified, diff_lines(arena, before, after, DIFF_IGNORE_NUMBERING), CONTEXT_LINES);
    int count = 0;
    char *rest = NULL;
    for (char *at = strtok_r(unified.data, "\n", &rest); at; at = strtok_r(NULL, "\n", &rest)) {
        entry->added += *at == '+';
        entry->removed += *at == '-';
        if (count++ < LONGEST_DIFF) print_diff_line(&entry->diff, at);
    }
    if (count > LONGEST_DIFF)
        text_printf(&entry->diff, "<b>%d more lines; --print-changed=diff prints them all</b>\n",
                    count - LONGEST_DIFF);
    arena_destroy(arena);
}

static void after_pass(void *self, const PassRun *run) {
    History *h = self;
    Entry *entry = &h->current;
    entry->required = run->required;
    entry->skipped = run->skipped;
    entry->seconds = run->seconds;
    entry->ops_after = take_snapshot(&h->after, run->program);
    record_diff(entry, h->before.data, h->after.data);
    VEC_PUSH(h->arena, &h->entries, *entry);
}

History *history_record(Arena *arena, Instruments *instruments) {
    History *h = NEW(arena, History);
    *h = (History){arena, .before = text_create(arena), .after = text_create(arena)};
    instruments_observe(instruments, (Observer){h, before_pass, after_pass, remark});
    return h;
}

bool history_observes(const History *history, const Instruments *instruments) {
    for (int i = 0; i < instruments->observers.count; i++)
        if (instruments->observers.items[i].self == history) return true;
    return false;
}

/* ---- The table ---- */

static void print_cells(Text *out, Arena *arena, const Entry *entry, double longest) {
    text_printf(out, "<span class=number>%d</span>", entry->position);
    text_puts(out, "<span>");
    page_element(out, "code", entry->pass);
    text_puts(out, entry->required ? " <i class=faint>required</i></span>" : "</span>");
    page_amount(out, arena_printf(arena, "%.2f ms", 1e3 * entry->seconds), entry->seconds, longest);
    text_puts(out, "<span class=number>");
    if (entry->ops_before != entry->ops_after) text_printf(out, "%d &rarr; ", entry->ops_before);
    text_printf(out, "%d</span><span class=number>", entry->ops_after);
    if (entry->diff.length)
        text_printf(out, "+%d &minus;%d", entry->added, entry->removed);
    else
        text_puts(out, entry->skipped ? "skipped" : "unchanged");
    text_puts(out, "</span><span class=number>");
    if (entry->remark_count) text_printf(out, "%d", entry->remark_count);
    text_puts(out, "</span>");
}

static void print_entry(Text *out, Arena *arena, const Entry *entry, double longest) {
    bool opens = entry->diff.length || entry->remark_count;
    text_puts(out, opens ? "<details><summary>" : "<div class=faint>");
    print_cells(out, arena, entry, longest);
    if (opens) text_puts(out, "</summary>");
    if (entry->remark_count) text_printf(out, "<pre>%s</pre>", entry->remarks.data);
    if (entry->diff.length) text_printf(out, "<pre>%s</pre>", entry->diff.data);
    text_puts(out, opens ? "</details>\n" : "</div>\n");
}

void passes_section(Text *out, const History *history) {
    const Entry *entries = history->entries.items;
    int count = history->entries.count, changing = 0;
    if (!count) {
        text_puts(out, "<p>None ran: <code>--passes=default</code> runs the usual ones.</p>\n");
        return;
    }
    double total = 0, longest = 0;
    for (int i = 0; i < count; i++) {
        total += entries[i].seconds;
        longest = fmax(longest, entries[i].seconds);
        changing += entries[i].diff.length > 0;
    }
    Arena *arena = arena_create();
    text_puts(out, "<div class=figures>");
    page_figure(out, arena_printf(arena, "%d of %d", changing, count), "changed the program");
    page_figure(out, arena_printf(arena, "%.1f ms", 1e3 * total), "in passes");
    page_figure(
        out, arena_printf(arena, "%d &rarr; %d", entries->ops_before, entries[count - 1].ops_after),
        "ops");
    text_puts(out, "</div>\n<div class=rows><div class=head><span class=number>#</span>"
                   "<span>Pass</span><span class=number>Time</span><span class=number>Ops</span>"
                   "<span class=number>Lines</span><span class=number>Remarks</span></div>\n");
    for (int i = 0; i < count; i++) print_entry(out, arena, &entries[i], longest);
    text_puts(out, "</div>\n");
    arena_destroy(arena);
}
