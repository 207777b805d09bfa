/* Runs the model that it is linked with, which takes one f32 tensor of a fixed shape, from standard
 * input to standard output. It stands in for `pgc run` on another machine. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/model.h"

pgc_info_function model_info;
pgc_load_function model_load;
pgc_context_create_function model_context_create;
pgc_run_function model_run;

int main(void) {
    const pgc_tensor_info *input = model_info()->inputs;
    pgc_tensor x = {input->dtype, input->rank}, y = {0};
    memcpy(x.shape, input->shape, sizeof x.shape);
    x.data = malloc(pgc_tensor_bytes(&x) + 1);
    pgc_model *model = NULL;
    pgc_context *context = NULL;
    pgc_error error = {"cannot read the input or write the output"};
    int failed = !x.data || !fread(x.data, pgc_tensor_bytes(&x), 1, stdin) ||
                 model_load(NULL, &model, &error) ||
                 model_context_create(model, NULL, &context, &error) ||
                 model_run(context, &x, 1, &y, 1, &error) ||
                 !fwrite(y.data, pgc_tensor_bytes(&y), 1, stdout);
    if (failed) (void)fprintf(stderr, "%s\n", error.message);
    free(x.data);
    return failed;
}
