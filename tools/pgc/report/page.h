/* The report's page, and the sections that are written into it.
 *
 * Whatever may hold a name from the model goes through `text_markup`, and only ever into the
 * content of an element. */
#ifndef PGC_TOOLS_PGC_REPORT_PAGE_H
#define PGC_TOOLS_PGC_REPORT_PAGE_H

#include "ir/ir.h"

void page_begin(Text *out, const char *title);
void page_end(Text *out);

/* `tag` may have attributes, as in "span class=number". */
void page_element(Text *out, const char *tag, const char *content);
/* A number in large type, with what it is below. Figures stand in a `div class=figures`. */
void page_figure(Text *out, const char *value, const char *caption);
/* A number in a row, over a bar as long as `amount` is of `most`. */
void page_amount(Text *out, const char *text, double amount, double most);
/* A line of IR in a `pre`, with long lists of elements cut short. */
void page_code(Text *out, const char *line);

/* As in `1.25 MiB` and `3.4 G`. */
const char *bytes_string(Arena *arena, double bytes);
const char *count_string(Arena *arena, double count);

/* Both number the function's kernels from 0, as profiles do. Sizes are the typical ones. */
void kernels_section(Text *out, const Function *function);
void workspace_section(Text *out, const Function *function);

#endif
