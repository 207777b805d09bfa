#include "tools/pgc/flags.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/support/file.h"

static const char *set_switch(Argument a) {
    *(bool *)a.field = true;
    return NULL;
}

static const char *set_string(Argument a) {
    *(const char **)a.field = a.text;
    return NULL;
}

static const char *set_path(Argument a) { return *a.text ? set_string(a) : "a path"; }

static const char *add_path(Argument a) {
    VEC_PUSH(a.arena, (Paths *)a.field, a.text);
    return *a.text ? NULL : "a path";
}

static const char *set_choice(Argument a) {
    const char *choice = a.form;
    for (int index = 0; *choice; index++) {
        size_t length = strcspn(choice, "|");
        *(int *)a.field = index;
        if (length == strlen(a.text) && strncmp(choice, a.text, length) == 0) return NULL;
        choice += length + (choice[length] == '|');
    }
    return a.form;
}

static const char *set_emit(Argument a) {
    Options *options = a.field;
    options->view = !strcmp(a.text, "dot")    ? VIEW_DOT
                    : !strcmp(a.text, "html") ? VIEW_HTML
                                              : VIEW_NONE;
    a.field = &options->emit;
    return set_choice(a);
}

static bool read_whole_number(const char *text, uint64_t *number) {
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

static const char *set_count(Argument a) {
    uint64_t count = 0;
    if (!read_whole_number(a.text, &count) || count < 1 || count > INT_MAX)
        return "a positive whole number";
    *(int *)a.field = (int)count;
    return NULL;
}

static const char *set_limit(Argument a) {
    uint64_t number = 0;
    bool is_none = strcmp(a.text, "-1") == 0;
    if (!is_none && (!read_whole_number(a.text, &number) || number > INT64_MAX))
        return "a whole number, or -1";
    *(Limit *)a.field = (Limit){true, is_none ? -1 : (int64_t)number};
    return NULL;
}

static const char *set_whole(Argument a) {
    return *a.text == '-' || set_limit(a) ? "a whole number" : NULL;
}

static const char *set_changed(Argument a) {
    *(int *)a.field = a.text ? CHANGED_DIFF : CHANGED_WHOLE;
    return !a.text || strcmp(a.text, "diff") == 0 ? NULL : "diff, or no value";
}

static const char *add_names(Argument a) {
    VEC_PUSH(a.arena, (Names *)a.field, a.text);
    return NULL;
}

static const char *set_word(Argument a) { return *a.text ? set_string(a) : "a name"; }

static const char *add_word(Argument a) { return *a.text ? add_names(a) : "a name"; }

static const char *set_positive(Argument a) {
    char *end = NULL;
    double seconds = strtod(a.text, &end);
    *(double *)a.field = seconds;
    return !*end && seconds > 0 && isfinite(seconds) ? NULL : "a positive number";
}

static const char *set_seed(Argument a) {
    LoadOptions *load = a.field;
    load->random_params = true;
    return read_whole_number(a.text, &load->seed) ? NULL : "a whole number as the seed";
}

static const char *add_fetch(Argument a) {
    LoadOptions *load = a.field;
    VEC_PUSH(a.arena, &load->fetches, a.text);
    return NULL;
}

/* Sizes apart by x or by commas, perhaps in brackets. -1 and ? leave one open. */
static bool read_shape(const char *at, Ints *shape) {
    at += strspn(at, " ");
    const char *close = *at == '[' ? "]" : *at == '(' ? ")" : "";
    at += strlen(close);
    for (bool more = true; more;) {
        at += strspn(at, " ");
        if (*close && *at == *close) break;
        char *end = NULL;
        int64_t size = strtoll(at, &end, 10);
        if (shape->count == MAX_RANK || (end == at && *at != '?')) return false;
        if (size < -1 || size > MAX_ELEMENTS) return false;
        shape->at[shape->count++] = *at == '?' ? -1 : size;
        at = *at == '?' ? at + 1 : end;
        at += strspn(at, " ");
        more = *at && strchr("xX,", *at);
        at += more;
    }
    return strcmp(at, close) == 0;
}

static const char *add_shape(Argument a) {
    const char *equals = strrchr(a.text, '=');
    InputShape shape = {equals ? arena_strndup(a.arena, a.text, (size_t)(equals - a.text)) : NULL};
    if (!read_shape(equals ? equals + 1 : a.text, &shape.shape))
        return "NAME=SHAPE, as in x=1x3x224x224, where -1 leaves a size open";
    LoadOptions *load = a.field;
    VEC_PUSH(a.arena, &load->shapes, shape);
    return NULL;
}

/* Names and paths may both hold '=', so the path is the longest ending that names a file. */
static const char *add_file(Argument a) {
    const char *path = a.text;
    while (!is_file(path) && strchr(path, '=')) path = strchr(path, '=') + 1;
    NamedFile file = {.path = path};
    if (path != a.text) file.name = arena_strndup(a.arena, a.text, (size_t)(path - 1 - a.text));
    VEC_PUSH(a.arena, (NamedFiles *)a.field, file);
    return *path ? NULL : a.form;
}

#define AT(field) offsetof(Options, field)

const Flag flags[] = {
    {"-o", "FILE", FLAGS_OUTPUT, set_path, AT(output), "where to write; text may go to stdout"},
    {"--emit", "so|obj|llvm|asm|loops|ptx|dot|html", FLAGS_EMIT, set_emit, 0,
     "what to write (default: so, a shared library)"},
    {"--emit", "pgir|dot|html", FLAGS_OPT, set_emit, 0, "text, a Graphviz graph, or the report"},
    {"--report", "FILE.html", FLAGS_PASSES, set_path, AT(report),
     "show the passes, kernels and workspace on a page"},
    {"--input", "NAME=FILE.npy", FLAGS_EXECUTE, add_file, AT(inputs), "an input's value"},
    {"--output-dir", "DIR", FLAGS_RUN, set_path, AT(output_dir), "write 0.npy, 1.npy... here"},
    {"--interpret", NULL, FLAGS_RUN | FLAGS_TRAIN, set_switch, AT(interpret),
     "use the reference interpreter"},
    {"--threads", "N", FLAGS_EXECUTE, set_count, AT(threads), "default: all that are available"},
    {"--gpu", "N", FLAGS_EXECUTE, set_whole, AT(gpu),
     "the GPU to run on (default: 0, or one for each rank)"},
    {"--runs", "N", FLAGS_BENCH, set_count, AT(runs), "time exactly this many runs"},
    {"--seconds", "S", FLAGS_BENCH, set_positive, AT(seconds), "or run for this long (default: 2)"},
    {"--profile", NULL, FLAGS_BENCH, set_switch, AT(profile), "time each kernel too"},
    {"--json", NULL, FLAGS_BENCH | FLAGS_TRAIN, set_switch, AT(json), "print one JSON object"},
    {"--tolerance", "T", FLAGS_CHECK, set_positive, AT(tolerance),
     "relative (default for f32: 0.001)"},
    {"--test", "COMMAND", FLAGS_REDUCE, set_path, AT(test),
     "run by the shell; {} is the candidate's path"},
    {"--timeout", "S", FLAGS_REDUCE, set_positive, AT(timeout),
     "seconds for each test (default: 60)"},

    {"--label", "FILE.npy", FLAGS_TRAIN, set_path, AT(train.label), "what the model should give"},
    {"--batch", "N", FLAGS_TRAIN, set_count, AT(train.batch),
     "rows a step (default: the program's own, or 32)"},
    {"--steps", "N", FLAGS_TRAIN, set_whole, AT(train.steps), "stop after step N"},
    {"--epochs", "N", FLAGS_TRAIN, set_count, AT(train.epochs),
     "or after N times through the data (default: 1)"},
    {"--no-shuffle", NULL, FLAGS_TRAIN, set_switch, AT(train.no_shuffle), "take the rows in order"},
    {"--drop-last", NULL, FLAGS_TRAIN, set_switch, AT(train.drop_last),
     "leave out an epoch's last batch if it is short"},
    {"--schedule", "constant|linear|cosine", FLAGS_TRAIN, set_choice, AT(train.schedule),
     "how the learning rate falls to 0"},
    {"--warmup", "N", FLAGS_TRAIN, set_count, AT(train.warmup), "first raise it over N steps"},
    {"--save", "FILE.safetensors", FLAGS_TRAIN, set_path, AT(train.save),
     "write a checkpoint at the end, or on Ctrl-C"},
    {"--save-every", "N", FLAGS_TRAIN, set_count, AT(train.save_every), "and every N steps"},
    {"--resume", "FILE.safetensors", FLAGS_TRAIN, set_path, AT(train.resume),
     "go on from a checkpoint"},
    {"--eval-input", "NAME=FILE.npy", FLAGS_TRAIN, add_file, AT(train.eval_inputs),
     "held-out data, evaluated at the end"},
    {"--eval-label", "FILE.npy", FLAGS_TRAIN, set_path, AT(train.eval_label), "its labels"},
    {"--eval-every", "N", FLAGS_TRAIN, set_count, AT(train.eval_every),
     "evaluate every N steps too"},
    {"--no-nccl", NULL, FLAGS_TRAIN, set_switch, AT(train.no_nccl),
     "have GPUs exchange their data over MPI"},

    {"--loss", "LOSS", FLAGS_STEP, set_word, AT(step.loss),
     "mse, cross_entropy, bce, or an output's name"},
    {"--optimizer", "'adam{lr=1e-3}'", FLAGS_STEP, add_word, AT(step.optimizers),
     "sgd, momentum, adam or adamw"},
    {"--trainable", "GLOB", FLAGS_STEP, add_word, AT(step.trainable),
     "the weights to train (default: all); may be repeated"},
    {"--train-mode", NULL, FLAGS_STEP, set_switch, AT(step.train_mode),
     "update batch-norm statistics, and drop out"},
    {"--seed", "N", FLAGS_STEP | FLAGS_TRAIN, set_whole, AT(step.seed),
     "of dropout and of shuffling (default: 0)"},
    {"--skip-nonfinite", NULL, FLAGS_STEP, set_switch, AT(step.skip_nonfinite),
     "a step whose loss is not finite changes nothing"},
    {"--no-custom-vjp", NULL, FLAGS_STEP, set_switch, AT(step.no_custom_vjp),
     "decompose every op before differentiating"},
    {"--data-parallel", NULL, FLAGS_STEP | FLAGS_TRAIN, set_switch, AT(step.data_parallel),
     "share each batch among the processes of mpirun"},
    {"--sync-batch-norm", NULL, FLAGS_STEP, set_switch, AT(step.sync_batch_norm),
     "and take batch norms' statistics over all of them"},

    {"--shape", "NAME=1x3x224x224", FLAGS_PROGRAM, add_shape, AT(load),
     "fix an input's shape; -1 leaves a size open"},
    {"--const", "NAME=FILE.npy", FLAGS_SOURCE, add_file, AT(constants), "fix an input's value"},
    {"--fetch", "NAME", FLAGS_SOURCE, add_fetch, AT(load), "choose an output; may be repeated"},
    {"--params", "FILE", FLAGS_PROGRAM, set_path, AT(load.params),
     "the weights (default: beside the program)"},
    {"--startup", "FILE", FLAGS_SOURCE, set_path, AT(load.startup),
     "a Paddle training program's start-up program"},
    {"--random-params", "SEED", FLAGS_SOURCE, set_seed, AT(load), "make up absent weights"},
    {"--load-pass-plugin", "FILE", FLAGS_SOURCE, add_path, AT(plugins),
     "add a plugin's passes and ops; may be repeated"},

    {"--passes", "'a,b{key=value}'", FLAGS_PASSES, set_string, AT(passes),
     "the pipeline; `default` names the usual one"},
    {"--print-passes", NULL, FLAGS_PASSES, set_switch, AT(print_passes),
     "list the passes and their options"},
    {"--opt-disable", "a,b", FLAGS_PASSES, set_string, AT(disabled), "leave these passes out"},
    {"--target", "cpu|cuda", FLAGS_PASSES, set_choice, AT(device),
     "where the kernels run (default: cpu)"},
    {"--gpu-arch", "sm_75|sm_80|sm_90", FLAGS_PASSES, set_string, AT(gpu_arch),
     "the oldest GPU to run on (default: sm_80)"},
    {"--precision", "fp32|tf32|bf16", FLAGS_PASSES, set_choice, AT(precision),
     "of the products in a GPU's matmuls and convs"},
    {"--cpu", "NAME", FLAGS_PASSES, set_string, AT(cpu),
     "as in x86-64-v3 (default: this one); `compile` takes a list"},
    {"--triple", "TRIPLE", FLAGS_CROSS, set_string, AT(triple), "as in aarch64-linux-gnu"},

    {"--print-before", "a,b", FLAGS_WATCH, add_names, AT(watch.before),
     "print the IR before these passes"},
    {"--print-after", "a,b", FLAGS_WATCH, add_names, AT(watch.after), "or after them"},
    {"--print-after-all", NULL, FLAGS_WATCH, set_switch, AT(watch.after_all),
     "or after every pass"},
    {"--print-changed", "[=diff]", FLAGS_WATCH, set_changed, AT(watch.changed),
     "or after each that changes it"},
    {"--ir-dump-directory", "DIR", FLAGS_WATCH, set_path, AT(watch.dump_directory),
     "write a file for every stage here"},
    {"--print-pipeline-passes", NULL, FLAGS_WATCH, set_switch, AT(watch.pipeline),
     "print the pipeline, and run nothing"},
    {"--pass-remarks", "REGEX", FLAGS_WATCH, set_string, AT(watch.remarks),
     "say what the passes that match did"},
    {"--pass-remarks-missed", "REGEX", FLAGS_WATCH, set_string, AT(watch.missed),
     "say what they did not do, and why"},
    {"--time-passes", NULL, FLAGS_WATCH, set_switch, AT(watch.time), "time each pass"},
    {"--stats", NULL, FLAGS_WATCH, set_switch, AT(watch.stats), "count what each pass did"},
    {"--verify-each", NULL, FLAGS_WATCH, set_switch, AT(watch.verify_each),
     "verify the IR after every pass"},
    {"--opt-bisect-limit", "N", FLAGS_WATCH, set_limit, AT(watch.limit),
     "apply only the first N rewrites, and list them"},
    {"--pass-reproducer", "FILE.pgir", FLAGS_WATCH, set_path, AT(watch.reproducer),
     "where to save the input of a pass that fails"},

    {"--weights", "embedded|external", FLAGS_CODEGEN, set_choice, AT(weights),
     "in the library, or in a .safetensors file"},
    {"--name", "PREFIX", FLAGS_EMIT, set_string, AT(name), "of exported symbols (default: model)"},
    {"--cc", "COMMAND", FLAGS_CODEGEN, set_path, AT(cc), "the C compiler that links"},
    {"--no-cache", NULL, FLAGS_CODEGEN, set_switch, AT(no_cache), "leave the cache alone"},
    {"--help", NULL, FLAGS_PROGRAM, set_switch, AT(help), "print this"},
    {0},
};
