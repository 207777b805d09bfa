/* pgc train: steps through the data, evaluating and saving on the way. */
#include <jansson.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "runtime/cpu.h"
#include "tools/pgc/train/session.h"

static volatile sig_atomic_t is_interrupted;

static void interrupt(int number) {
    (void)number;
    is_interrupted = 1;
}

/* The step under way is finished first. A second signal ends the process at once. */
static void catch_interrupts(void) {
    struct sigaction action = {.sa_handler = interrupt,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* ---- The learning rate ---- */

static bool has_schedule(const TrainOptions *options) {
    return options->schedule != SCHEDULE_CONSTANT || options->warmup;
}

static double share_of_rate(const Session *s) {
    double step = (double)s->step, warmup = s->options->warmup;
    if (step < warmup) return (step + 1) / warmup;
    double done = (step - warmup) / ((double)s->last_step - warmup);
    if (s->options->schedule == SCHEDULE_LINEAR) return 1 - done;
    return s->options->schedule == SCHEDULE_COSINE ? (1 + cos(M_PI * done)) / 2 : 1;
}

/* The rate where the learner has it; NULL if there is none. `copy` gets its type. */
static void *find_rate(const Session *s, Tensor *copy) {
    Tensor rate = s->learner->state(s->learner, LEARNING_RATE);
    copy->dtype = rate.dtype;
    return tensor_count(&rate) == 1 ? rate.data : NULL;
}

/* Before resuming: the rate of the flags, or of the program, counts rather than a checkpoint's. */
static bool read_rate(Session *s) {
    Tensor copy = {.data = &(double){0}};
    const void *rate = find_rate(s, &copy);
    if (!rate)
        return !has_schedule(s->options) ||
               diag_error(s->job->diag,
                          "%s: has no state '" LEARNING_RATE "' for a schedule to set",
                          s->job->options.program);
    if (!s->learner->transfer(s->learner, copy.data, rate, tensor_bytes(&copy))) return false;
    s->rate = tensor_get_float(&copy, 0);
    return true;
}

static bool set_rate(const Session *s) {
    if (!has_schedule(s->options) && !s->job->options.step.optimizers.count) return true;
    Tensor copy = {.data = &(double){0}};
    void *rate = find_rate(s, &copy);
    if (!rate) return true;
    tensor_set_float(&copy, 0, s->rate * share_of_rate(s));
    return s->learner->transfer(s->learner, rate, copy.data, tensor_bytes(&copy));
}

/* ---- Steps ---- */

bool session_call(const Session *s, const char *entry, const Tensor *inputs, Tensor outputs[2],
                  double *loss) {
    Job *job = s->job;
    if (!s->learner->call(s->learner, entry, inputs, outputs)) return false;
    if (!outputs[0].data || tensor_count(&outputs[0]) != 1)
        return diag_error(
            job->diag, "%s: expected one number as the loss, found %s; name it with --fetch",
            job->options.program,
            outputs[0].data ? type_string(job->arena, tensor_type(&outputs[0])) : "no output");
    *loss = tensor_get_float(&outputs[0], 0);
    return true;
}

static bool report_nonfinite(Session *s, double loss) {
    const char *found = isnan(loss) ? "NaN" : "infinite";
    if (!s->job->options.step.skip_nonfinite)
        return diag_error(
            s->job->diag,
            "step %lld: the loss is not finite (%s), and the step is not saved; lower the "
            "learning rate, or pass over such steps with --skip-nonfinite",
            (long long)s->step, found);
    s->skipped++;
    progress_end(&s->progress);
    if (!s->ranks.rank)
        note("step %lld: the loss is not finite (%s), so the step was skipped", (long long)s->step,
             found);
    return true;
}

static bool take_step(Session *s) {
    int64_t rows = batch_rows(s->batches, s->step), start = pgc_nanoseconds();
    Tensor outputs[2];
    double loss = 0;
    /* One rank's GPU can still fail after the step's last vote. */
    if (!ranks_all(&s->ranks, set_rate(s)) ||
        !ranks_all(&s->ranks, session_call(s, s->learner->step, batch_at(s->batches, s->step),
                                           outputs, &loss)))
        return diag_context(s->job->diag, "step %lld", (long long)s->step + 1);
    s->step++;
    s->rows += rows;
    s->seconds += 1e-9 * (double)(pgc_nanoseconds() - start);
    if (s->job->options.json) VEC_PUSH(s->job->arena, &s->losses, loss);
    if (!isfinite(loss) && !report_nonfinite(s, loss)) return false;
    progress_step(&s->progress, s->step, rows, loss);
    return true;
}

/* What is due after the last step is done anyway. */
static bool is_due(const Session *s, int interval) {
    return interval && s->step % interval == 0 && s->step < s->last_step;
}

/* Rank 0's flags say whether to save, and a signal to any rank stops all of them. */
static bool take_steps(Session *s) {
    const TrainOptions *options = s->options;
    while (s->step < s->last_step && ranks_all(&s->ranks, !is_interrupted)) {
        if (!take_step(s) ||
            !ranks_all(&s->ranks, !is_due(s, options->save_every) || session_save(s)))
            return false;
        if (is_due(s, options->eval_every) && !session_evaluate(s)) return false;
    }
    progress_end(&s->progress);
    if (!ranks_all(&s->ranks, !options->save || session_save(s))) return false;
    if (options->save) progress_print(&s->progress, "saved %s", options->save);
    if (s->step < s->last_step)
        return diag_error(s->job->diag, "interrupted after step %lld; %s", (long long)s->step,
                          options->save ? "go on with --resume"
                                        : "without --save, nothing was kept");
    return !s->held_out_batches || session_evaluate(s);
}

/* ---- The command ---- */

static json_t *json_number(double number) {
    return isfinite(number) ? json_real(number) : json_null();
}

static void report_as_json(Text *out, const Session *s) {
    json_t *losses = json_array(), *scores = json_array();
    for (int i = 0; i < s->losses.count; i++)
        json_array_append_new(losses, json_number(s->losses.items[i]));
    for (int i = 0; i < s->scores.count; i++) {
        Score score = s->scores.items[i];
        json_array_append_new(scores, json_pack("{s:I, s:o, s:o}", "step", (json_int_t)score.step,
                                                "loss", json_number(score.loss), "accuracy",
                                                json_number(score.accuracy)));
    }
    json_t *object = json_pack("{s:o, s:o}", "losses", losses, "evaluations", scores);
    json_object_set_new(object, "steps", json_integer(s->step));
    json_object_set_new(object, "skipped", json_integer(s->skipped));
    json_object_set_new(object, "batch", json_integer(s->order.batch));
    json_object_set_new(object, "step_ms", json_number(1e3 * s->seconds / s->losses.count));
    json_object_set_new(object, "samples_per_s", json_number((double)s->rows / s->seconds));
    char *text = json_dumps(object, 0);
    text_printf(out, "%s\n", text);
    free(text);
    json_decref(object);
}

static bool check_flags(Job *job, int rank) {
    const TrainOptions *options = &job->options.train;
    if (options->save_every && !options->save)
        return check_usage(job, diag_error(job->diag, "--save-every needs --save"));
    if (options->eval_every && !options->eval_inputs.count)
        return check_usage(job, diag_error(job->diag, "--eval-every needs --eval-input"));
    if (options->resume && job->options.interpret)
        return check_usage(
            job,
            diag_error(
                job->diag,
                "--resume does not apply to --interpret; --params takes a checkpoint's weights"));
    if (job->options.step.data_parallel && job->options.interpret)
        return check_usage(job,
                           diag_error(job->diag, "--data-parallel does not apply to --interpret"));
    return !options->save || rank || check_can_save(job);
}

static int64_t last_step(const Session *s) {
    const TrainOptions *options = s->options;
    double by_epochs =
        (options->epochs ? options->epochs : 1) * (double)batches_in_epoch(s->batches);
    if (options->steps.is_given && (!options->epochs || (double)options->steps.value < by_epochs))
        return options->steps.value;
    return (int64_t)fmin(by_epochs, 0x1p62);
}

static bool get_ready(Session *s) {
    if (!check_flags(s->job, s->ranks.rank) || !session_prepare(s) || !read_rate(s) ||
        (s->options->resume && !session_resume(s)))
        return false;
    s->last_step = last_step(s);
    if (s->step && s->step >= s->last_step)
        note("step %lld has been taken already; --steps and --epochs count from the start",
             (long long)s->last_step);
    return true;
}

static bool run_session(Session *s) {
    Job *job = s->job;
    if (!ranks_all(&s->ranks, get_ready(s)) ||
        !ranks_all(&s->ranks, !s->ranks.host || session_join(s)))
        return false;
    FILE *stream = job->options.json ? stderr : stdout;
    s->progress = progress_begin(s->ranks.rank ? NULL : stream, s->last_step);
    catch_interrupts();
    bool ok = take_steps(s);
    progress_end(&s->progress);
    if (ok && job->options.json && !s->ranks.rank) report_as_json(&job->out, s);
    return ok;
}

static bool train(Job *job) {
    Session s = {job, &job->options.train};
    if (!ranks_open(job, &s.ranks)) return false;
    bool ok = run_session(&s);
    ranks_close(&s.ranks, !ok);
    return ok;
}

const Command command_train = {
    .name = "train",
    .synopsis = "PROGRAM --loss L --optimizer O --input NAME=FILE.npy --label FILE.npy --save FILE",
    .summary = "Trains or fine-tunes, with one compiled step for forward, backward and update",
    .flags = FLAGS_PROGRAM | FLAGS_SOURCE | FLAGS_STEP | FLAGS_PASSES | FLAGS_WATCH |
             FLAGS_CODEGEN | FLAGS_EXECUTE | FLAGS_TRAIN,
    .run = train,
};
