/* Runs a model that takes f32[n,3] and gives f32 values. It is both C and C++:
 *
 *   pgc compile docs/examples/affine.pgir -o model.so
 *   cc -I. docs/examples/run_model.c ./model.so -o run_model && ./run_model */
#include <stdio.h>

#include "model.h"

int main(void) {
    float data[2][3] = {{1, 2, 3}, {4, 5, 6}};
    pgc_tensor x = {PGC_F32, 2, {2, 3}, data}, y = {0};
    pgc_model *model = NULL;
    pgc_context *context = NULL;
    pgc_error error;
    int failed = model_load(NULL, &model, &error) ||
                 model_context_create(model, NULL, &context, &error) ||
                 model_run(context, &x, 1, &y, 1, &error);
    if (failed) puts(error.message);
    for (size_t i = 0; !failed && i < pgc_tensor_bytes(&y) / sizeof(float); i++)
        printf("%g\n", ((float *)y.data)[i]);
    model_context_free(context);
    model_free(model);
    return failed;
}
