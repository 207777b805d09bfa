#include "ir/support/diff.h"

#include "tests/ir/harness.h"

static const char *unified(Arena *arena, const char *before, const char *after, DiffMode mode) {
    Text out = text_create(arena);
    diff_print(&out, diff_lines(arena, before, after, mode), 1);
    return out.data;
}

static void hunks_are_those_of_a_unified_diff(void **state) {
    assert_string_equal(unified(*state, "a\nb\n", "a\nb\n", DIFF_EXACT), "");
    assert_string_equal(unified(*state, "", "a\n", DIFF_EXACT), "@@ -0,0 +1,1 @@\n+a\n");
    assert_string_equal(unified(*state, "a\nb\nc\nd\ne\nf\n", "a\nc\nd\ne\nF\n", DIFF_EXACT),
                        "@@ -1,3 +1,2 @@\n a\n-b\n c\n@@ -5,2 +4,2 @@\n e\n-f\n+F\n");
}

static void renumbering_is_no_change_but_rewiring_is(void **state) {
    const char *before = "%0 = exp %x\n%1 = abs %x\n%2 = neg %0\n";
    const char *renumbered = "%5 = exp %x\n%6 = abs %x\n%7 = neg %5\n";
    const char *rewired = "%0 = exp %x\n%1 = abs %x\n%2 = neg %1\n";
    assert_string_equal(unified(*state, before, renumbered, DIFF_IGNORE_NUMBERING), "");
    assert_contains(unified(*state, before, renumbered, DIFF_EXACT), "-%0 = exp %x\n");
    assert_contains(unified(*state, before, rewired, DIFF_IGNORE_NUMBERING),
                    "-%2 = neg %0\n+%2 = neg %1\n");
}

/* Of few different lines, so that most are repeated. */
static const char *sample_text(Arena *arena, int length, unsigned seed) {
    Tensor numbers = sample_tensor(arena, I32, INTS(length), seed);
    Text text = text_create(arena);
    for (int i = 0; i < length; i++) text_printf(&text, "%g\n", tensor_get_float(&numbers, i));
    return text.data;
}

static const char *all_but(Arena *arena, Diff diff, DiffKind kind) {
    Text text = text_create(arena);
    for (int i = 0; i < diff.count; i++)
        if (diff.items[i].kind != kind)
            text_printf(&text, "%.*s\n", diff.items[i].length, diff.items[i].text);
    return text.data;
}

static void a_diff_holds_both_texts(void **state) {
    for (unsigned seed = 1; seed < 300; seed++) {
        const char *before = sample_text(*state, (int)(seed % 41), seed);
        const char *after = sample_text(*state, (int)(seed % 37), seed + (seed % 2));
        Diff diff = diff_lines(*state, before, after, DIFF_EXACT);
        assert_string_equal(all_but(*state, diff, DIFF_ADDED), before);
        assert_string_equal(all_but(*state, diff, DIFF_REMOVED), after);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ARENA_TEST(hunks_are_those_of_a_unified_diff),
        ARENA_TEST(renumbering_is_no_change_but_rewiring_is),
        ARENA_TEST(a_diff_holds_both_texts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
