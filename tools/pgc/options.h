/* The command line. Every flag is one row of the table in flags.c. */
#ifndef PGC_TOOLS_PGC_OPTIONS_H
#define PGC_TOOLS_PGC_OPTIONS_H

#include "ir/formats/load.h"
#include "ir/support/folder.h"

/* A command takes the flags of some of these groups. */
typedef enum FlagGroup {
    FLAGS_PROGRAM = 1 << 0, /* which mean something for a compiled library too */
    FLAGS_SOURCE = 1 << 1,
    FLAGS_PASSES = 1 << 2,
    FLAGS_CROSS = 1 << 3,
    FLAGS_CODEGEN = 1 << 4,
    FLAGS_OUTPUT = 1 << 5,
    FLAGS_EMIT = 1 << 6,
    FLAGS_EXECUTE = 1 << 7,
    FLAGS_RUN = 1 << 8,
    FLAGS_BENCH = 1 << 9,
    FLAGS_OPT = 1 << 10,
    FLAGS_CHECK = 1 << 11,
    FLAGS_REDUCE = 1 << 12,
    FLAGS_WATCH = 1 << 13,
    FLAGS_STEP = 1 << 14, /* which make a training step of the program */
    FLAGS_TRAIN = 1 << 15,
} FlagGroup;

/* In the order of their flags' choices. The first choices of --emit are those of `Emit`. */
enum { WEIGHTS_EMBEDDED, WEIGHTS_EXTERNAL };
enum { DEVICE_CPU, DEVICE_CUDA };

/* The choices of --emit that show the program itself, not its code. */
typedef enum View { VIEW_NONE, VIEW_DOT, VIEW_HTML } View;

/* As in NAME=FILE. */
typedef struct NamedFile {
    const char *name; /* NULL if it was left out */
    const char *path;
} NamedFile;

typedef VEC(NamedFile) NamedFiles;

typedef VEC(const char *) Names;

enum { CHANGED_NONE, CHANGED_WHOLE, CHANGED_DIFF };

typedef struct Limit {
    bool is_given;
    int64_t value; /* -1 for none */
} Limit;

/* The flags of FLAGS_WATCH, which tools/pgc/watch serves. */
typedef struct WatchOptions {
    Names before, after; /* each is a list of passes, apart by commas */
    int changed;
    const char *remarks, *missed;
    const char *dump_directory, *reproducer;
    Limit limit;
    bool after_all, pipeline, verify_each, time, stats;
} WatchOptions;

/* The flags of FLAGS_STEP. */
typedef struct StepOptions {
    const char *loss;
    Names optimizers, trainable;
    Limit seed;
    bool train_mode, skip_nonfinite, no_custom_vjp, data_parallel, sync_batch_norm;
} StepOptions;

enum { SCHEDULE_CONSTANT, SCHEDULE_LINEAR, SCHEDULE_COSINE };

/* The flags of FLAGS_TRAIN. */
typedef struct TrainOptions {
    const char *label, *eval_label, *save, *resume;
    NamedFiles eval_inputs;
    Limit steps;
    int batch, epochs, save_every, eval_every, schedule, warmup;
    bool no_shuffle, drop_last, no_nccl;
} TrainOptions;

/* A flag that was not given leaves its field zero. */
typedef struct Options {
    const char *program;
    LoadOptions load; /* without `values`; a shape's name may be NULL */
    NamedFiles constants, inputs;
    Paths plugins;
    bool print_passes;
    const char *passes, *disabled;
    const char *cpu, *triple, *gpu_arch, *name, *cc;
    const char *output, *output_dir, *report;
    View view;
    WatchOptions watch;
    StepOptions step;
    TrainOptions train;
    int device, precision, emit, weights;
    int threads, runs;
    Limit gpu;
    double seconds, tolerance, timeout;
    const char *test;
    bool no_cache, interpret, json, profile, help;
    const char *compile_flag; /* a flag that was given and does not apply to a compiled library */
} Options;

/* `arguments` follow the command's name, and end in NULL. */
MUST_USE bool options_parse(Arena *arena, char *const *arguments, unsigned groups, Options *options,
                            Diag *diag);

void options_print_help(Text *out, unsigned groups);

#endif
