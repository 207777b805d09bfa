/* Runs the model that it is linked with, whose inputs have fixed shapes. It reads them from
 * standard input, and writes the first output of each run. It stands in for `pgc run` on another
 * machine.
 *
 * usage: run_floats RUNS */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/model.h"

pgc_info_function model_info;
pgc_load_function model_load;
pgc_context_create_function model_context_create;
pgc_run_function model_run;

enum { MOST_INPUTS = 2 };

static int read_input(const pgc_tensor_info *info, pgc_tensor *x) {
    *x = (pgc_tensor){info->dtype, info->rank};
    memcpy(x->shape, info->shape, sizeof x->shape);
    x->data = malloc(pgc_tensor_bytes(x) + 1);
    return x->data && fread(x->data, pgc_tensor_bytes(x), 1, stdin);
}

int main(int argc, char **argv) {
    const pgc_info *info = model_info();
    (void)fprintf(stderr, "isa %s\n", info->isa);
    pgc_tensor inputs[MOST_INPUTS] = {0}, y = {0};
    pgc_model *model = NULL;
    pgc_context *context = NULL;
    pgc_error error = {"cannot read the inputs or write the output"};
    int failed = argc != 2 || info->input_count > MOST_INPUTS;
    for (size_t i = 0; !failed && i < info->input_count; i++)
        failed = !read_input(&info->inputs[i], &inputs[i]);
    failed = failed || model_load(NULL, &model, &error) ||
             model_context_create(model, NULL, &context, &error);
    for (long run = 0; !failed && run < strtol(argv[1], NULL, 10); run++)
        failed = model_run(context, inputs, info->input_count, &y, 1, &error) ||
                 !fwrite(y.data, pgc_tensor_bytes(&y), 1, stdout);
    if (failed) (void)fprintf(stderr, "%s\n", error.message);
    for (int i = 0; i < MOST_INPUTS; i++) free(inputs[i].data);
    return failed;
}
