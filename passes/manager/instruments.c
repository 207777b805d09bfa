/* What a pass tells the instruments: its rewrites, remarks and counts. */
#include <string.h>

#include "passes/manager/manager.h"

void instruments_observe(Instruments *instruments, Observer observer) {
    VEC_PUSH(instruments->arena, &instruments->observers, observer);
}

bool instruments_are_active(const Instruments *instruments) {
    return instruments &&
           (instruments->observers.count || instruments->verify_each || instruments->bisect);
}

/* ---- Counters ---- */

void pass_count(PassContext *context, const char *counter, int64_t amount) {
    if (!context->instruments->observers.count) return;
    PassRun *run = &context->run;
    for (int i = 0; i < run->counters.count; i++) {
        if (strcmp(run->counters.items[i].name, counter) != 0) continue;
        run->counters.items[i].value += amount;
        return;
    }
    VEC_PUSH(context->scratch, &run->counters,
             (Counter){arena_strdup(context->scratch, counter), amount});
}

/* ---- Rewrites ---- */

const char *rewrite_string(Arena *arena, const Rewrite *rewrite) {
    Text text = text_create(arena);
    text_printf(&text, "%s: %s", rewrite->pass->name,
                rewrite->rule ? rewrite->rule : "the whole pass");
    if (rewrite->op) text_printf(&text, " on %s", rewrite->op);
    const char *origin = origin_string(arena, rewrite->origin);
    if (*origin) text_printf(&text, " from %s", origin);
    return text.data;
}

bool limit_is_reached(const PassContext *context) {
    const Instruments *instruments = context->instruments;
    return !context->run.required && instruments->bisect && instruments->limit >= 0 &&
           instruments->rewrite_count >= instruments->limit;
}

static void number_rewrite(PassContext *context, const Op *op, const char *rule, bool applied) {
    Instruments *instruments = context->instruments;
    instruments->rewrite_count++;
    if (!instruments_are_active(instruments)) return;
    Rewrite rewrite = {.number = instruments->rewrite_count,
                       .pass = context->run.pass,
                       .position = context->run.position,
                       .rule = arena_strdup(program_arena(context->program), rule),
                       .op = op ? op_name(op) : NULL,
                       .origin = op ? op_origin(op) : (Origin){0},
                       .applied = applied};
    if (applied && instruments->bisect)
        VEC_PUSH(instruments->arena, &instruments->rewrites, rewrite);
    NOTIFY(instruments, rewrite, &rewrite);
}

bool pass_may_rewrite(PassContext *context, const Op *op, const char *rule) {
    bool allowed = !limit_is_reached(context);
    if (!context->run.required) number_rewrite(context, op, rule, allowed);
    if (!allowed) return false;
    context->run.rewrites++;
    if (rule) pass_count(context, rule, 1);
    return true;
}

/* ---- Remarks ---- */

bool pass_wants_remarks(const PassContext *context) {
    const Instruments *instruments = context->instruments;
    for (int i = 0; i < instruments->observers.count; i++)
        if (instruments->observers.items[i].remark) return true;
    return false;
}

/* The rule driver comes back to an op, which would make the same remark again. */
static bool is_repeated(PassContext *context, const Op *op, const char *message) {
    if (!context->rewriting || !op) return false;
    if (!context->remarks) context->remarks = map_create(context->scratch);
    const char *key = arena_printf(context->scratch, "%d %s", op_id(op), message);
    if (map_get(context->remarks, key)) return true;
    map_put(context->remarks, key, context);
    return false;
}

PRINTF_LIKE(4, 0)
static void emit(PassContext *context, bool missed, const Op *op, const char *format,
                 va_list args) {
    if (!pass_wants_remarks(context)) return;
    Remark remark = {context->run.pass, missed, op, arena_vprintf(context->scratch, format, args)};
    if (!is_repeated(context, op, remark.message)) NOTIFY(context->instruments, remark, &remark);
}

void pass_remark(PassContext *context, const Op *op, const char *format, ...) {
    va_list args;
    va_start(args, format);
    emit(context, false, op, format, args);
    va_end(args);
}

void pass_missed(PassContext *context, const Op *op, const char *format, ...) {
    va_list args;
    va_start(args, format);
    emit(context, true, op, format, args);
    va_end(args);
}
