#include "tools/pgc/report/page.h"

#include <string.h>

static const char colors[] =
    ":root{color-scheme:light dark;--page:#fff;--text:#1d232b;--faint:#5d6875;--rule:#dde2e8;"
    "--panel:#f5f7f9;--accent:#1f62c4;--added:#dcf7e3;--removed:#fde4e2;"
    "--line:#c2410c;--c0:#8db8f0;--c1:#8fd3a6;--c2:#f0cf7a}\n"
    "@media (prefers-color-scheme:dark){:root{--page:#14181d;--text:#dde3ea;--faint:#93a0af;"
    "--rule:#2e3640;--panel:#1c2229;--accent:#79b0ff;--added:#173a24;"
    "--removed:#472023;--line:#ff9a62;--c0:#3f73b8;--c1:#3b8557;--c2:#9a7a26}}\n";

static const char layout[] =
    "body{margin:0 auto;padding:1.5em;max-width:86em;background:var(--page);color:var(--text);"
    "font:14px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}\n"
    "h1{font-size:1.5em;margin:0}h2{font-size:1.2em;margin:1.8em 0 .5em}\n"
    "a{color:var(--accent)}p,.faint,dt{color:var(--faint)}\n"
    "code,pre{font:12px/1.5 ui-monospace,monospace}\n"
    "pre{margin:.3em 0 .8em;padding:.6em;background:var(--panel);max-height:42em;overflow:auto}\n"
    "ins,del{display:inline-block;min-width:100%;text-decoration:none}\n"
    "ins{background:var(--added)}del{background:var(--removed)}\n"
    "dl{display:grid;grid-template-columns:6em 1fr;gap:.15em 1em}dd{margin:0}\n"
    ".figures{display:flex;flex-wrap:wrap;gap:.7em;margin:1em 0}\n"
    ".figures div{padding:.5em 1em;border-radius:6px;background:var(--panel);color:var(--faint)}\n"
    ".figures b{display:block;font-size:1.4em;color:var(--text)}\n";

/* A table whose rows open: each is a `summary`, or a `div` if it has nothing to show. */
static const char rows[] =
    ".rows{overflow-x:auto}.rows>*{min-width:62em;border-bottom:1px solid var(--rule)}\n"
    ".rows>div,summary{display:grid;grid-template-columns:1em var(--columns);gap:0 .8em;"
    "padding:.25em 0;align-items:baseline}\n"
    ".rows>div::before{content:''}summary::before{content:'\\25b8';color:var(--accent)}\n"
    "[open]>summary::before{content:'\\25be'}summary{cursor:pointer}\n"
    "summary:hover,:target>summary{background:var(--panel)}.head{font-weight:600}\n"
    ".number{text-align:right;font-variant-numeric:tabular-nums;"
    "background:linear-gradient(var(--c0) 0 0) right bottom/var(--share,0) 2px no-repeat}\n"
    "#passes{--columns:2.5em 1fr 10em 9em 9em 6em}\n"
    "#kernels{--columns:2.5em 10.5em 3fr 3fr 4.5em 6em 6em}\n";

static const char picture[] =
    "svg{width:100%;font-size:12px}svg text{fill:var(--faint)}svg line{stroke:var(--rule)}\n"
    "svg rect{stroke:var(--page);stroke-width:.6}svg rect:hover{stroke:var(--text)}\n"
    "svg path{fill:none;stroke:var(--line);stroke-width:1.5;pointer-events:none}\n"
    "svg .planned{stroke:var(--text);stroke-width:1;stroke-dasharray:5 4}\n"
    ".c0{fill:var(--c0)}.c1{fill:var(--c1)}.c2{fill:var(--c2)}\n";

void page_begin(Text *out, const char *title) {
    text_puts(out, "<!DOCTYPE html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n"
                   "<meta name=viewport content=\"width=device-width\">\n"
                   "<meta http-equiv=Content-Security-Policy "
                   "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n");
    page_element(out, "title", title);
    text_printf(out, "\n<style>\n%s%s%s%s</style>\n</head>\n<body>\n", colors, layout, rows,
                picture);
    page_element(out, "h1", title);
}

void page_end(Text *out) { text_puts(out, "</body>\n</html>\n"); }

void page_element(Text *out, const char *tag, const char *content) {
    text_printf(out, "<%s>", tag);
    text_markup(out, content);
    text_printf(out, "</%.*s>", (int)strcspn(tag, " "), tag);
}

void page_figure(Text *out, const char *value, const char *caption) {
    text_printf(out, "<div><b>%s</b>%s</div>\n", value, caption);
}

void page_amount(Text *out, const char *text, double amount, double most) {
    text_printf(out, "<span class=number style=\"--share:%.0f%%\">%s</span>",
                most > 0 ? 100 * amount / most : 0, text);
}

void page_code(Text *out, const char *line) {
    enum { LONGEST_LIST = 80, KEPT = 30 };
    Arena *arena = arena_create();
    Text brief = text_create(arena);
    for (const char *at = line; *at;) {
        size_t length = strspn(at, "0123456789.e+-, ");
        bool is_long = length > LONGEST_LIST && at[length] == ']';
        size_t kept = is_long ? KEPT + strcspn(at + KEPT, " ]") : length;
        text_append(&brief, at, kept);
        if (kept < length) text_puts(&brief, " ...");
        if (at[length]) text_append(&brief, at + length++, 1);
        at += length;
    }
    text_markup(out, brief.data);
    arena_destroy(arena);
}

/* `units` ends in NULL, and each is `step` times the one before. */
static const char *scaled(Arena *arena, double amount, double step, const char *const *units) {
    for (; amount >= step && units[1]; units++) amount /= step;
    return arena_printf(arena, amount < 999.5 ? "%.3g%s" : "%.0f%s", amount, *units);
}

const char *bytes_string(Arena *arena, double bytes) {
    return scaled(arena, bytes, 1024, (const char *[]){" B", " KiB", " MiB", " GiB", " TiB", NULL});
}

const char *count_string(Arena *arena, double count) {
    return scaled(arena, count, 1000, (const char *[]){"", " k", " M", " G", " T", NULL});
}
