#include "tests/runtime/stand_in.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SCALE, BIAS, FACTOR, PARAM_COUNT };

static void pick_kernel(void *context, const int64_t *sizes, void *const *buffers, int64_t begin,
                        int64_t end) {
    const float *x = buffers[0], *factor = buffers[2];
    const int64_t *pick = buffers[1];
    float *out = buffers[3];
    for (int64_t i = begin; i < end; i++) {
        if (pick[i] < 0 || pick[i] >= sizes[1])
            pgc_check_failed(context, 0, pick[i]);
        else
            out[i] = x[i * sizes[1] + pick[i]] * *factor;
    }
}

static void bias_kernel(void *context, const int64_t *sizes, void *const *buffers, int64_t begin,
                        int64_t end) {
    (void)context, (void)sizes;
    const float *in = buffers[0], *bias = buffers[1];
    float *out = buffers[2];
    for (int64_t i = begin; i < end; i++) out[i] = in[i] + *bias;
}

void pgc_plan_run(const int64_t *sizes, int64_t *plan) {
    plan[0] = sizes[0] * 4;
    plan[1] = sizes[0];
    plan[2] = sizes[1];
    plan[3] = 2;
}

/* The flops are overstated, so that a few tasks are worth sharing out. */
static void host_run(void *context, int64_t *sizes, int64_t *plan, void *const *params,
                     void *const *inputs, void *const *outputs, void *workspace) {
    void *first[] = {inputs[0], inputs[1], params[FACTOR], workspace};
    void *second[] = {workspace, params[BIAS], outputs[0]};
    pgc_launch(context, sizes, pick_kernel, first, 0, plan[1], plan[1] * 10000, 16, 0);
    pgc_launch(context, sizes, bias_kernel, second, 1, plan[1], plan[1] * 10000, 8, 0);
}

static void plan_prepare(const int64_t *sizes, int64_t *plan) {
    (void)sizes;
    plan[0] = 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is a HostFunction */
static void host_prepare(void *context, int64_t *sizes, int64_t *plan, void *const *params,
                         void *const *inputs, void *const *outputs, void *workspace) {
    (void)context, (void)sizes, (void)plan, (void)inputs, (void)workspace;
    const float *scale = params[SCALE];
    *(float *)outputs[0] = scale[0] * scale[1];
}

static const EntryPoint run = {
    .name = "run",
    .info = {.struct_size = sizeof(pgc_info),
             .isa = "x86-64",
             .input_count = 2,
             .output_count = 1,
             .inputs = (const pgc_tensor_info[]){{"x", PGC_F32, 2, {-1, -1}, "f32[n,m]"},
                                                 {"pick", PGC_I64, 1, {-1}, "i64[n]"}},
             .outputs = (const pgc_tensor_info[]){{"y", PGC_F32, 1, {-1}, "f32[n]"}},
             .launch_count = 2,
             .external_count = 2},
    .input_axes = (const InputAxes[]){{{0, 1}}, {{0}}},
    .rule_count = 1,
    .rules = (const SizeRule[]){{"m", "2", true, "pick 'y': there must be a choice"}},
    .sites = (const char *const[]){"pick", "bias"},
    .code = {pgc_plan_run, host_run, 4},
};

const Description stand_in = {
    .entry_count = 1,
    .entries = &run,
    .size_count = 2,
    .size_names = (const char *const[]){"n", "m"},
    .checks = (const char *const[]){"pick 'y': the index must be below m"},
    .param_count = PARAM_COUNT,
    .bound_count = 2,
    .prepared_count = 1,
    .constants = (const void *const[PARAM_COUNT]){0},
    .bound = (const LoadedParam[]){{{"scale", PGC_F32, 1, {2}, "f32[2]"}, SCALE, false},
                                   {{"bias", PGC_F32, 0, {0}, "f32[]"}, BIAS, true}},
    .prepared = (const LoadedParam[]){{{"factor", PGC_F32, 0, {0}, "f32[]"}, FACTOR, true}},
    .prepare = {plan_prepare, host_prepare, 1},
};

pgc_status load_with_header(const Description *description, const char *header, size_t cut,
                            pgc_model **model, pgc_error *error) {
    static const float data[] = {2, 3, 0};
    char path[] = "weights-XXXXXX";
    int file = mkstemp(path);
    uint64_t length = strlen(header);
    assert_int_equal(write(file, &length, sizeof length), sizeof length);
    assert_int_equal(write(file, header, length), length);
    assert_int_equal(write(file, data, sizeof data), sizeof data);
    assert_int_equal(ftruncate(file, (off_t)(sizeof length + length + sizeof data - cut)), 0);
    close(file);
    pgc_status status =
        pgc_load(description, &(pgc_load_options){sizeof(pgc_load_options), path, 1}, model, error);
    unlink(path);
    return status;
}

void assert_says(const pgc_error *error, const char *part) {
    if (!strstr(error->message, part)) fail_msg("expected \"%s\" in \"%s\"", part, error->message);
}
