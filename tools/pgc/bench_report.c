#include "tools/pgc/bench_report.h"

#include <jansson.h>
#include <stdlib.h>

static double ratio(double amount, double unit) { return unit > 0 ? amount / unit : 0; }

static double giga_per_second(int64_t amount, const pgc_profile_entry *launch) {
    return 1e-9 * ratio((double)amount, launch->seconds);
}

static double share_of(double peak, int64_t amount, const pgc_profile_entry *launch) {
    return ratio((double)amount, launch->seconds * peak);
}

static void print_rate(Text *out, double peak, int64_t amount, const pgc_profile_entry *launch) {
    const char *share =
        peak > 0 ? arena_printf(out->arena, "%.1f%%", 100 * share_of(peak, amount, launch)) : "-";
    text_printf(out, " %8.1f %7s", giga_per_second(amount, launch), share);
}

static void print_launch(Text *out, const Measurement *m, const pgc_profile_entry *launch,
                         double total_seconds) {
    text_printf(out, " %9.4f %5.1f%%", 1e3 * launch->seconds,
                100 * ratio(launch->seconds, total_seconds));
    print_rate(out, m->peak.flops, launch->flops, launch);
    print_rate(out, m->peak.bytes, launch->bytes, launch);
    text_puts(out, "  ");
    text_printable(out, launch->description);
    text_puts(out, "\n");
}

static void print_profile(Text *out, const Measurement *m) {
    pgc_profile_entry total = {"all kernels"};
    for (int i = 0; i < m->kernels; i++) {
        total.seconds += m->launches[i].seconds;
        total.flops += m->launches[i].flops;
        total.bytes += m->launches[i].bytes;
    }
    if (m->peak.flops > 0)
        text_printf(out, "peak       %.1f GFLOP/s, and %.1f GB/s from memory\n",
                    1e-9 * m->peak.flops, 1e-9 * m->peak.bytes);
    text_puts(out, "\n    #        ms   time  GFLOP/s    peak     GB/s  memory  kernel\n");
    for (int i = 0; i < m->kernels; i++) {
        text_printf(out, "%5d", i);
        print_launch(out, m, &m->launches[i], total.seconds);
    }
    text_puts(out, "     ");
    print_launch(out, m, &total, total.seconds);
}

void report_as_text(Text *out, const Measurement *m) {
    for (int i = 0; i < m->inputs.count; i++) {
        text_puts(out, "input      ");
        text_quote(out, m->inputs.at[i].name);
        text_puts(out, ": ");
        type_print(out, tensor_type(&m->tensors[i]));
        text_puts(out, "\n");
    }
    text_printf(out, "median     %.4f ms\nfastest    %.4f ms\n", m->median_ms, m->min_ms);
    text_printf(out, "runs       %d\nthreads    %d\n", m->runs, m->threads);
    text_printf(out, "compile    %.0f ms%s\n", m->compile_ms, m->was_cached ? " (cached)" : "");
    text_printf(out, "kernels    %d\nworkspace  %zu bytes\n", m->kernels, m->workspace_bytes);
    text_printf(out, "moved      %lld bytes\n", (long long)m->bytes_moved);
    if (m->launches) print_profile(out, m);
}

/* JSON strings are Unicode, so in a name that is not UTF-8 the bytes over 127 are spelled out. */
static json_t *json_name(Arena *arena, const char *name) {
    json_t *string = json_string(name);
    if (string) return string;
    Text text = text_create(arena);
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        text_printf(&text, *at > 127 ? "\\x%02x" : "%c", *at);
    return json_string(text.data);
}

static json_t *json_inputs(Arena *arena, const Measurement *m) {
    json_t *list = json_array();
    for (int i = 0; i < m->inputs.count; i++)
        json_array_append_new(list, json_pack("{s:o, s:s}", "name",
                                              json_name(arena, m->inputs.at[i].name), "type",
                                              type_string(arena, tensor_type(&m->tensors[i]))));
    return list;
}

static json_t *json_profile(Arena *arena, const Measurement *m) {
    json_t *list = json_array();
    for (int i = 0; i < m->kernels; i++) {
        const pgc_profile_entry *launch = &m->launches[i];
        json_t *item = json_pack("{s:o}", "kernel", json_name(arena, launch->description));
        json_object_set_new(item, "ms", json_real(1e3 * launch->seconds));
        json_object_set_new(item, "flops", json_integer(launch->flops));
        json_object_set_new(item, "bytes", json_integer(launch->bytes));
        json_object_set_new(item, "gflops", json_real(giga_per_second(launch->flops, launch)));
        json_object_set_new(item, "gb_per_s", json_real(giga_per_second(launch->bytes, launch)));
        if (m->peak.flops > 0)
            json_object_set_new(item, "share_of_peak",
                                json_real(share_of(m->peak.flops, launch->flops, launch)));
        if (m->peak.bytes > 0)
            json_object_set_new(item, "share_of_bandwidth",
                                json_real(share_of(m->peak.bytes, launch->bytes, launch)));
        json_array_append_new(list, item);
    }
    return list;
}

void report_as_json(Text *out, const Measurement *m) {
    json_t *object = json_object();
    json_object_set_new(object, "median_ms", json_real(m->median_ms));
    json_object_set_new(object, "min_ms", json_real(m->min_ms));
    json_object_set_new(object, "compile_ms", json_real(m->compile_ms));
    json_object_set_new(object, "cached", json_boolean(m->was_cached));
    json_object_set_new(object, "kernels", json_integer(m->kernels));
    json_object_set_new(object, "workspace_bytes", json_integer((json_int_t)m->workspace_bytes));
    json_object_set_new(object, "threads", json_integer(m->threads));
    json_object_set_new(object, "runs", json_integer(m->runs));
    json_object_set_new(object, "bytes", json_integer(m->bytes_moved));
    json_object_set_new(object, "inputs", json_inputs(out->arena, m));
    if (m->peak.flops > 0)
        json_object_set_new(object, "peak_gflops", json_real(1e-9 * m->peak.flops));
    if (m->peak.bytes > 0)
        json_object_set_new(object, "peak_gb_per_s", json_real(1e-9 * m->peak.bytes));
    if (m->launches) json_object_set_new(object, "profile", json_profile(out->arena, m));
    char *text = json_dumps(object, JSON_REAL_PRECISION(6));
    text_printf(out, "%s\n", text);
    free(text);
    json_decref(object);
}
