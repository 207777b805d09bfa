/* The words and marks of .pgir text.
 *
 * The scanner always stands at the start of a token. The first error sticks: it moves the scanner
 * to the end of the text, so a parser reads straight through and only its loops check. */
#ifndef PGC_IR_FORMATS_TEXT_SCANNER_H
#define PGC_IR_FORMATS_TEXT_SCANNER_H

#include "ir/support/file.h"
#include "ir/support/text.h"

typedef struct Scanner {
    Arena *arena;
    Diag *diag;
    const char *path;
    const char *start, *end; /* of the text, which is terminated */
    const char *at;
    bool on_new_line; /* the token is the first of its line */
    bool failed;
} Scanner;

Scanner scanner_create(Arena *arena, const char *path, Bytes file, Diag *diag);

/* `place` as "path:line:column". */
const char *scan_location(const Scanner *s, const char *place);
void scan_error(Scanner *s, const char *place, const char *format, ...) PRINTF_LIKE(3, 4);
/* Ends the reading, for an error that has been reported some other way. */
void scan_stop(Scanner *s);
/* Reports "expected WHAT, found" the next token. */
void scan_expected(Scanner *s, const char *what);

static inline bool scan_at_end(const Scanner *s) { return s->at == s->end; }
/* `token` is a whole word, or punctuation. */
bool scan_sees(const Scanner *s, const char *token);
bool scan_accept(Scanner *s, const char *token);
bool scan_accept_on_line(Scanner *s, const char *token);
void scan_expect(Scanner *s, const char *token);
/* For `for (int i = 0; scan_list_goes_on(s, i, "]"); i++)`: takes the comma, or the closing mark.
 */
bool scan_list_goes_on(Scanner *s, int index, const char *close);
/* Skips a token or, if it is a '{', all up to its '}'. */
void scan_skip_group(Scanner *s);

/* Each of these returns "" after an error. `what` names the token in the message. */
const char *scan_word(Scanner *s, const char *what);
const char *scan_string(Scanner *s, const char *what);
/* As in %x, %conv.tmp_0 or @"any bytes". */
const char *scan_name(Scanner *s, char sigil, const char *what);
/* A number, or a word such as inf or true, with its sign. */
const char *scan_literal(Scanner *s, const char *what);

bool scan_sees_digit(const Scanner *s);
/* True if `name` needs no quotes after its sigil. */
bool name_is_plain(const char *name);

#endif
