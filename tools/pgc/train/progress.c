#include "tools/pgc/train/progress.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ir/support/text.h"
#include "runtime/cpu.h"
#include "tools/pgc/watch/watch.h"

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80, PLAIN_LINES = 20 };

static const double seconds_between_bars = 0.1, most_seconds_between_lines = 30;
static const char erase_line[] = "\r\033[K";

Progress progress_begin(FILE *stream, int64_t last_step) {
    if (!stream) return (Progress){0};
    const char *terminal = getenv("TERM");
    bool is_dumb = terminal && strcmp(terminal, "dumb") == 0;
    return (Progress){stream, isatty(fileno(stream)) && !is_dumb, .last_step = last_step,
                      .shown_at = pgc_nanoseconds()};
}

static int columns(FILE *stream) {
    struct winsize size = {0};
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                        : USUAL_COLUMNS;
}

static void draw_bar(Progress *p, Text *line, int64_t step, double seconds) {
    double done = (double)step / (double)p->last_step;
    double left = fmin(seconds / (double)p->steps * (double)(p->last_step - step), 1e9);
    text_puts(line, "  [");
    for (int i = 1; i <= BAR_WIDTH; i++) text_puts(line, i <= done * (double)BAR_WIDTH ? "#" : "-");
    text_puts(line, "]");
    if (step < p->last_step) text_printf(line, " %d:%02d", (int)left / 60, (int)left % 60);
    /* A line that wraps could not be erased. */
    (void)fprintf(p->stream, "%s%.*s", erase_line, columns(p->stream) - 1, line->data);
    p->has_bar = true;
}

static void show(Progress *p, int64_t step, double seconds) {
    Arena *arena = arena_create();
    Text line = text_create(arena);
    text_printf(&line, "step %lld/%lld  loss %.6g  %.1f samples/s", (long long)step,
                (long long)p->last_step, p->losses ? p->loss_sum / (double)p->losses : NAN,
                (double)p->rows / seconds);
    if (p->is_terminal)
        draw_bar(p, &line, step, seconds);
    else
        (void)fprintf(p->stream, "%s\n", line.data);
    (void)fflush(p->stream);
    arena_destroy(arena);
}

static bool is_due(const Progress *p, int64_t step, double seconds) {
    if (step == p->last_step) return true;
    if (p->is_terminal) return !p->has_bar || seconds >= seconds_between_bars;
    int64_t interval = ((p->last_step - 1) / PLAIN_LINES) + 1;
    return step == 1 || step % interval == 0 || seconds >= most_seconds_between_lines;
}

void progress_step(Progress *p, int64_t step, int64_t rows, double loss) {
    if (!p->stream) return;
    p->steps++;
    p->rows += rows;
    p->losses += isfinite(loss) != 0;
    p->loss_sum += isfinite(loss) ? loss : 0;
    int64_t now = pgc_nanoseconds();
    double seconds = 1e-9 * (double)(now - p->shown_at);
    if (!is_due(p, step, seconds)) return;
    show(p, step, seconds);
    *p = (Progress){p->stream, p->is_terminal, p->has_bar, p->last_step, now};
}

void progress_print(Progress *p, const char *format, ...) {
    if (!p->stream) return;
    if (p->has_bar) (void)fputs(erase_line, p->stream);
    va_list args;
    va_start(args, format);
    write_line(p->stream, format, args);
    va_end(args);
    (void)fflush(p->stream);
    p->has_bar = false;
}

void progress_end(Progress *p) {
    if (!p->stream) return;
    if (p->has_bar) (void)fputc('\n', p->stream);
    (void)fflush(p->stream);
    p->has_bar = false;
}
