/* The report's picture of the workspace: kernels in order from left to right, offsets upward, and
 * a box for each value. */
#include <inttypes.h>
#include <math.h>

#include "ir/ops/kernel_summary.h"
#include "tools/pgc/report/page.h"

/* The plot, and the margins around it. */
enum { WIDTH = 1100, HEIGHT = 340, LEFT = 84, RIGHT = 16, TOP = 38, BOTTOM = 42 };

typedef struct Picture {
    Arena *arena;
    Text *out;
    Buffers buffers; /* whose lifetimes count kernels, not ops */
    int kernel_count;
    double *live; /* the bytes alive during each kernel */
    double planned;
    int fullest; /* the kernel during which most bytes are alive */
} Picture;

/* ---- Measuring ---- */

static void count_in_kernels(Picture *p, const Function *function) {
    int *numbers = NEW_ARRAY(p->arena, int, program_op_limit(function_program(function)));
    int position = 0;
    FOR_EACH_NESTED_OP (op, function) {
        p->kernel_count += op_is_launched(op);
        numbers[position++] = p->kernel_count - 1;
    }
    for (int i = 0; i < p->buffers.count; i++) {
        Buffer *buffer = p->buffers.items[i];
        buffer->first = numbers[buffer->first];
        buffer->last = numbers[buffer->last];
    }
}

static void measure(Picture *p) {
    p->live = NEW_ARRAY(p->arena, double, p->kernel_count + 1);
    for (int i = 0; i < p->buffers.count; i++) {
        const Buffer *buffer = p->buffers.items[i];
        p->live[buffer->first] += (double)buffer->size;
        p->live[buffer->last + 1] -= (double)buffer->size;
        p->planned = fmax(p->planned, (double)(buffer->offset + buffer->size));
    }
    for (int i = 1; i < p->kernel_count; i++) {
        p->live[i] += p->live[i - 1];
        if (p->live[i] > p->live[p->fullest]) p->fullest = i;
    }
}

/* ---- Drawing ---- */

static double x_of(const Picture *p, double kernel) {
    return (double)LEFT + (double)WIDTH * kernel / p->kernel_count;
}

static double y_of(const Picture *p, double bytes) {
    return (double)TOP + (double)HEIGHT * (1 - bytes / p->planned);
}

static void draw_label(const Picture *p, double x, double y, const char *anchor, const char *text) {
    text_printf(p->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>\n", x, y, anchor,
                text);
}

static void draw_axes(const Picture *p) {
    double bytes_step = fmax(exp2(ceil(log2(p->planned / 8))), BUFFER_ALIGNMENT);
    for (int i = 0; i * bytes_step <= p->planned; i++) {
        double y = y_of(p, i * bytes_step);
        text_printf(p->out, "<line x1=\"%d\" x2=\"%d\" y1=\"%.1f\" y2=\"%.1f\"/>", LEFT - 4,
                    LEFT + WIDTH, y, y);
        draw_label(p, LEFT - 8, y + 4, "end", bytes_string(p->arena, i * bytes_step));
    }
    int step = 1; /* 1, 5, 10, 50... */
    for (int i = 0; p->kernel_count > 25 * step; i++) step *= i % 2 ? 2 : 5;
    for (int kernel = 0; kernel < p->kernel_count; kernel += step)
        draw_label(p, x_of(p, kernel + 0.5), TOP + HEIGHT + 17, "middle",
                   arena_printf(p->arena, "%d", kernel));
    draw_label(p, x_of(p, 0.5 * p->kernel_count), TOP + HEIGHT + 36, "middle", "kernel");
    draw_label(p, LEFT - 8, 16, "end", "offset");
}

static const char *const legend[] = {"conv or matmul", "depthwise, pool, reduce", "other"};

/* The place in `legend` of the kernel that writes `value`. */
static int color_of(const Value *value) {
    const Op *anchor = kernel_anchor(value_op(value));
    if (!anchor || op_class(anchor) == CLASS_SELECTION) return 2;
    return op_class(anchor) == CLASS_CONTRACTION && !op_is_depthwise_conv(anchor) ? 0 : 1;
}

static void draw_legend(const Picture *p) {
    enum { SPACING = 210 };
    int x = LEFT;
    for (int i = 0; i < COUNT_OF(legend); i++, x += SPACING) {
        text_printf(p->out, "<circle class=\"c%d\" cx=\"%d\" cy=\"12\" r=\"6\"/>", i, x + 18);
        draw_label(p, x + 30, 16, "start", legend[i]);
    }
    text_printf(p->out, "<path d=\"M%d 12h24\"/>", x);
    draw_label(p, x + 30, 16, "start", "live bytes");
    text_printf(p->out, "<path class=\"planned\" d=\"M%d 12h24\"/>", x + SPACING);
    draw_label(p, x + SPACING + 30, 16, "start", "planned size");
}

static void draw_buffer(const Picture *p, const Buffer *buffer) {
    const Op *writer = value_op(buffer->value);
    double x = x_of(p, buffer->first), bottom = y_of(p, (double)buffer->offset);
    /* However small a value is, it can be seen and pointed at. */
    double height = fmax(bottom - y_of(p, (double)buffer->size + (double)buffer->offset), 2);
    text_printf(p->out,
                "<a href=\"#kernel%d\"><rect class=\"c%d\" x=\"%.2f\" y=\"%.2f\" width=\"%.2f\" "
                "height=\"%.2f\"><title>#%d %s ",
                buffer->first, color_of(buffer->value), x, bottom - height,
                x_of(p, buffer->last + 1) - x, height, buffer->first,
                kernel_kind(p->arena, writer));
    text_markup(p->out, origin_string(p->arena, op_origin(writer)));
    text_puts(p->out, "\n");
    text_markup(p->out, type_string(p->arena, value_type(buffer->value)));
    text_printf(p->out, "\n%s at offset %" PRId64 ", kernels %d to %d</title></rect></a>\n",
                bytes_string(p->arena, (double)buffer->size), buffer->offset, buffer->first,
                buffer->last);
}

static void draw(const Picture *p) {
    text_printf(p->out, "<svg viewBox=\"0 0 %d %d\">\n", LEFT + WIDTH + RIGHT,
                TOP + HEIGHT + BOTTOM);
    draw_axes(p);
    draw_legend(p);
    for (int i = 0; i < p->buffers.count; i++) draw_buffer(p, p->buffers.items[i]);
    text_printf(p->out, "<path d=\"M%d %d", LEFT, TOP + HEIGHT);
    for (int i = 0; i < p->kernel_count; i++)
        text_printf(p->out, "V%.1fH%.1f", y_of(p, p->live[i]), x_of(p, i + 1));
    text_printf(p->out, "\"/>\n<path class=\"planned\" d=\"M%d %dh%d\"/>\n</svg>\n", LEFT, TOP,
                WIDTH);
}

static void print_figures(const Picture *p) {
    double unshared = 0;
    for (int i = 0; i < p->buffers.count; i++) unshared += (double)p->buffers.items[i]->size;
    text_puts(p->out, "<div class=figures>");
    page_figure(p->out, bytes_string(p->arena, p->planned), "planned");
    page_figure(p->out, bytes_string(p->arena, p->live[p->fullest]),
                arena_printf(p->arena, "live at the peak, in <a href=#kernel%d>kernel %d</a>",
                             p->fullest, p->fullest));
    page_figure(p->out, bytes_string(p->arena, unshared), "if nothing were shared");
    text_puts(p->out, "</div>\n");
}

void workspace_section(Text *out, const Function *function) {
    Picture picture = {arena_create(), out};
    picture.buffers = function_buffers(picture.arena, function);
    count_in_kernels(&picture, function);
    if (!picture.kernel_count || !function_is_planned(function)) {
        text_puts(out, "<p>There is no plan: <code>buffer_sharing</code> makes it.</p>\n");
    } else if (!picture.buffers.count) {
        text_puts(out, "<p>None is needed: every kernel writes an output.</p>\n");
    } else {
        measure(&picture);
        print_figures(&picture);
        draw(&picture);
    }
    arena_destroy(picture.arena);
}
