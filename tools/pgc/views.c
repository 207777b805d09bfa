#include "tools/pgc/views.h"

#include <string.h>

#include "ir/formats/dot/dot.h"
#include "tools/pgc/report/report.h"
#include "tools/pgc/steps.h"

struct Report {
    History *history;
    Text page;
    Staging *staging;
    const char *staged; /* where --report's file is written first; NULL without that flag */
};

static Bytes bytes_of(const Text *text) {
    return (Bytes){(const unsigned char *)text->data, text->length};
}

bool begin_report(Job *job) {
    const Options *options = &job->options;
    if (!options->report && options->view != VIEW_HTML) return true;
    Report *report = job->report = NEW(job->arena, Report);
    *report = (Report){history_record(job->arena, &job->instruments), text_create(job->arena),
                       staging_create(job->arena)};
    if (!options->report) return true;
    if (options->output && strcmp(options->output, options->report) == 0)
        return check_usage(job,
                           diag_error(job->diag, "-o and --report both name %s; expected two files",
                                      options->report));
    /* Staged now, so that a path that cannot be written fails before anything else is. */
    if (check_not_a_source(job, options->report))
        report->staged = staging_add(report->staging, options->report, job->diag);
    return report->staged != NULL;
}

void fill_report(Job *job, const Program *program) {
    Report *report = job->report;
    if (report && !report->page.length && history_observes(report->history, &job->instruments))
        report_print(&report->page, job->options.program, program, &job->target, report->history);
}

bool save_report(Job *job) {
    const Report *report = job->report;
    if (!report || !report->staged) return true;
    Bytes page = bytes_of(&report->page);
    return file_write(report->staged, &page, 1, job->diag) &&
           staging_commit(report->staging, job->diag);
}

bool emit_view(Job *job, const Program *program) {
    Text text = job->options.view == VIEW_HTML ? job->report->page : text_create(job->arena);
    if (job->options.view == VIEW_DOT) dot_print(&text, program);
    const char *path = job->options.output;
    if (!path || strcmp(path, "-") == 0) {
        text_append(&job->out, text.data, text.length);
        return true;
    }
    Staging *staging = staging_create(job->arena);
    Bytes bytes = bytes_of(&text);
    return check_not_a_source(job, path) && staging_write(staging, path, &bytes, 1, job->diag) &&
           staging_commit(staging, job->diag);
}
