/* The patience method: lines that occur once in both texts anchor the match, the longest run of
 * them that keeps its order is taken, and the gaps between are compared in the same way. */
#include "ir/support/diff.h"

#include <ctype.h>
#include <string.h>

#include "ir/support/map.h"

enum { UNMATCHED = -1, DEEPEST_GAP = 16 };

/* What equal lines share. The counts are for the range being compared. */
typedef struct Class {
    int in_before, in_after, place_after;
} Class;

typedef struct Line {
    const char *text;
    int length;
    Class *class;
    int match; /* its line in the other text */
} Line;

typedef VEC(Line) Lines;

typedef struct Range {
    int before, before_end, after, after_end;
} Range;

/* ---- Lines ---- */

static size_t name_length(const char *at, const char *end) {
    const char *start = at;
    while (at < end && (isalnum((unsigned char)*at) || *at == '_' || *at == '.')) at++;
    return (size_t)(at - start);
}

static size_t without_number(const char *name, size_t length) {
    size_t stem = length;
    while (stem && isdigit((unsigned char)name[stem - 1])) stem--;
    return !stem || name[stem - 1] == '.' ? stem : length;
}

/* The next %name in the line, without its sigil; NULL if there is none. */
static const char *next_name(const char *at, const Line *line, size_t *length) {
    const char *end = line->text + line->length, *sigil = memchr(at, '%', (size_t)(end - at));
    if (sigil) *length = name_length(sigil + 1, end);
    return sigil ? sigil + 1 : NULL;
}

static void make_key(Text *key, const Line *line, DiffMode mode) {
    const char *at = line->text, *name;
    size_t length = 0;
    key->length = 0;
    while (mode == DIFF_IGNORE_NUMBERING && (name = next_name(at, line, &length))) {
        text_append(key, at, (size_t)(name - at) + without_number(name, length));
        at = name + length;
    }
    text_append(key, at, (size_t)(line->text + line->length - at));
}

static Lines split(Arena *arena, Map *classes, const char *text, DiffMode mode) {
    Lines lines = {NEW(arena, Line), 0, 1};
    Text key = text_create(arena);
    while (*text) {
        Line line = {text, (int)strcspn(text, "\n"), NULL, UNMATCHED};
        make_key(&key, &line, mode);
        void **slot = map_slot(classes, key.data, key.length);
        if (!*slot) *slot = NEW(arena, Class);
        line.class = *slot;
        VEC_PUSH(arena, &lines, line);
        text += line.length + (text[line.length] == '\n');
    }
    return lines;
}

/* ---- Matching ---- */

static bool join_if_equal(Line *before, int i, Line *after, int j) {
    if (before[i].class != after[j].class) return false;
    before[i].match = j;
    after[j].match = i;
    return true;
}

static bool is_open(Range r) { return r.before < r.before_end && r.after < r.after_end; }

static void count_classes(const Line *before, const Line *after, Range r) {
    for (int i = r.before; i < r.before_end; i++) *before[i].class = (Class){0};
    for (int j = r.after; j < r.after_end; j++) *after[j].class = (Class){0};
    for (int i = r.before; i < r.before_end; i++) before[i].class->in_before++;
    for (int j = r.after_end - 1; j >= r.after; j--) {
        after[j].class->in_after++;
        after[j].class->place_after = j;
    }
}

/* Matches the longest increasing run of lines that occur once on both sides or, failing those, of
 * any lines with the first of their like. Returns false if the sides have no line in common. */
static bool match_anchors(Arena *arena, Line *before, Line *after, Range r, bool only_unique) {
    int *ends = NEW_ARRAY(arena, int, r.before_end - r.before), longest = 0;
    int *previous = NEW_ARRAY(arena, int, r.before_end - r.before);
    for (int i = r.before; i < r.before_end; i++) {
        const Class *class = before[i].class;
        if (!class->in_after || (only_unique && class->in_before + class->in_after > 2)) continue;
        int low = 0;
        for (int high = longest; low < high;) {
            int middle = (low + high) / 2;
            if (before[ends[middle]].class->place_after < class->place_after)
                low = middle + 1;
            else
                high = middle;
        }
        if (low < longest && before[ends[low]].class == class) continue;
        previous[i - r.before] = low ? ends[low - 1] : UNMATCHED;
        ends[low] = i;
        longest += low == longest;
    }
    for (int i = longest ? ends[longest - 1] : UNMATCHED; i >= 0; i = previous[i - r.before])
        join_if_equal(before, i, after, before[i].class->place_after);
    return longest > 0;
}

static void match_range(Arena *arena, Line *before, Line *after, Range r, int depth) {
    while (is_open(r) && join_if_equal(before, r.before, after, r.after)) r.before++, r.after++;
    while (is_open(r) && join_if_equal(before, r.before_end - 1, after, r.after_end - 1))
        r.before_end--, r.after_end--;
    if (!is_open(r) || depth == DEEPEST_GAP) return;
    count_classes(before, after, r);
    if (!match_anchors(arena, before, after, r, true) &&
        !match_anchors(arena, before, after, r, false))
        return;
    for (int i = r.before; i <= r.before_end; i++) {
        int j = i < r.before_end ? before[i].match : r.after_end;
        if (j == UNMATCHED) continue;
        match_range(arena, before, after, (Range){r.before, i, r.after, j}, depth + 1);
        r.before = i + 1;
        r.after = j + 1;
    }
}

/* ---- Renumbering ---- */

/* The numbered values of one function that matched lines define. */
typedef struct Renaming {
    Map *forward;  /* from the name before to the name after */
    Map *backward; /* the reverse */
} Renaming;

static bool maps_to(const Map *map, const char *from, const char *to) {
    const char *found = map_get(map, from);
    return !found || strcmp(found, to) == 0;
}

/* Records the values that a pair of lines defines: those before " = " or, in the head of a block,
 * before ":". Returns false if they use values that do not correspond. */
static bool follow_names(Arena *arena, Renaming renaming, const Line *old, const Line *new) {
    const char *equals = memmem(old->text, (size_t)old->length, " = ", 3);
    bool same = true;
    const char *from = old->text, *to = new->text;
    size_t from_length = 0, to_length = 0;
    while ((from = next_name(from, old, &from_length)) && (to = next_name(to, new, &to_length))) {
        if (without_number(from, from_length) == from_length) continue;
        char *was = arena_strndup(arena, from, from_length),
             *is = arena_strndup(arena, to, to_length);
        if ((equals && from < equals) || from[from_length] == ':') {
            map_put(renaming.forward, was, is);
            map_put(renaming.backward, is, was);
        }
        same &= maps_to(renaming.forward, was, is) && maps_to(renaming.backward, is, was);
    }
    return same;
}

static void part_rewired_lines(Arena *arena, Lines before, Lines after) {
    Renaming renaming = {0};
    for (int i = 0; i < before.count; i++) {
        Line *old = &before.items[i];
        if (i == 0 || strncmp(old->text, "func ", strlen("func ")) == 0)
            renaming = (Renaming){map_create(arena), map_create(arena)};
        if (old->match == UNMATCHED) continue;
        Line *new = &after.items[old->match];
        if (!follow_names(arena, renaming, old, new)) old->match = new->match = UNMATCHED;
    }
}

Diff diff_lines(Arena *arena, const char *before, const char *after, DiffMode mode) {
    Arena *scratch = arena_create();
    Map *classes = map_create(scratch);
    Lines old = split(scratch, classes, before, mode), new = split(scratch, classes, after, mode);
    match_range(scratch, old.items, new.items, (Range){0, old.count, 0, new.count}, 0);
    if (mode == DIFF_IGNORE_NUMBERING) part_rewired_lines(scratch, old, new);

    Diff diff = {0};
    for (int i = 0, j = 0; i < old.count || j < new.count;) {
        bool removed = i < old.count && old.items[i].match == UNMATCHED;
        const Line *line = removed ? &old.items[i++] : &new.items[j++];
        DiffKind kind = removed ? DIFF_REMOVED : line->match == UNMATCHED ? DIFF_ADDED : DIFF_SAME;
        i += kind == DIFF_SAME;
        VEC_PUSH(arena, &diff, (DiffLine){kind, line->text, line->length});
    }
    arena_destroy(scratch);
    return diff;
}

/* ---- Printing ---- */

/* Where the hunk ends whose first change is at `at`. */
static int hunk_end(Diff diff, int at, int context) {
    int last = at;
    for (; at < diff.count && at - last <= (2 * context) + 1; at++)
        if (diff.items[at].kind != DIFF_SAME) last = at;
    return last + context < diff.count ? last + context + 1 : diff.count;
}

static int count_but(Diff diff, int start, int end, DiffKind kind) {
    int count = 0;
    for (int i = start; i < end; i++) count += diff.items[i].kind != kind;
    return count;
}

static char sign(DiffKind kind) {
    if (kind == DIFF_SAME) return ' ';
    return kind == DIFF_ADDED ? '+' : '-';
}

void diff_print(Text *out, Diff diff, int context) {
    int done = 0, old_line = 0, new_line = 0;
    for (int at = 0; at < diff.count; at++) {
        if (at < done || diff.items[at].kind == DIFF_SAME) continue;
        int start = at > context ? at - context : 0, end = hunk_end(diff, at, context);
        int old_count = count_but(diff, start, end, DIFF_ADDED);
        int new_count = count_but(diff, start, end, DIFF_REMOVED);
        old_line += start - done;
        new_line += start - done;
        text_printf(out, "@@ -%d,%d +%d,%d @@\n", old_line + (old_count > 0), old_count,
                    new_line + (new_count > 0), new_count);
        for (const DiffLine *line = diff.items + start; line < diff.items + end; line++)
            text_printf(out, "%c%.*s\n", sign(line->kind), line->length, line->text);
        old_line += old_count;
        new_line += new_count;
        done = end;
    }
}
