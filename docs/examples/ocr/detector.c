#include "detector.h"

#include <dlfcn.h>
#include <pgc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The function model_NAME of its library. */
#define EXPORT(detector, name) ((pgc_##name##_function *)dlsym((detector)->library, "model_" #name))

static int fail(const char *message) {
    (void)fprintf(stderr, "%s\n", message);
    return 1;
}

/* Without a slash in the path, dlopen would search the system's folders. */
static void *open_library(const char *path) {
    char *whole = realpath(path, NULL);
    void *library = dlopen(whole ? whole : path, RTLD_NOW);
    if (!library) fail(dlerror());
    free(whole);
    return library;
}

static void *compile_and_open(const char *program) {
    char folder[] = "/tmp/find_text-XXXXXX", library[64], header[64];
    if (!mkdtemp(folder)) {
        perror(folder);
        return NULL;
    }
    (void)snprintf(library, sizeof library, "%s/model.so", folder);
    (void)snprintf(header, sizeof header, "%s/model.h", folder);
    Compiler *compiler = compiler_create(NULL);
    bool ok = compiler_compile(compiler, compiler_load(compiler, program), library);
    if (!ok) (void)fputs(compiler_error(compiler), stderr);
    compiler_destroy(compiler);
    void *opened = ok ? open_library(library) : NULL;
    unlink(library);
    unlink(header);
    rmdir(folder);
    return opened;
}

int detector_open(const char *path, Detector *d) {
    const char *dot = strrchr(path, '.');
    *d = (Detector){dot && strcmp(dot, ".so") == 0 ? open_library(path) : compile_and_open(path)};
    if (!d->library) return 1;
    if (!EXPORT(d, abi_version) || EXPORT(d, abi_version)() != PGC_ABI_VERSION)
        return fail("expected a library from `pgc compile`, without --name");
    const pgc_info *info = EXPORT(d, info)();
    if (info->input_count != 1 || info->inputs->rank != 4 || info->output_count != 1 ||
        info->outputs->rank != 4 || info->outputs->dtype != PGC_F32)
        return fail("expected a text detector, which takes one image and gives one map");
    d->input = info->inputs[0];
    pgc_error error;
    if (EXPORT(d, load)(NULL, &d->model, &error) ||
        EXPORT(d, context_create)(d->model, NULL, &d->context, &error))
        return fail(error.message);
    return 0;
}

int detector_run(Detector *d, const pgc_tensor *image, pgc_tensor *map) {
    pgc_error error;
    return EXPORT(d, run)(d->context, image, 1, map, 1, &error) ? fail(error.message) : 0;
}

void detector_close(Detector *d) {
    if (d->context) EXPORT(d, context_free)(d->context);
    if (d->model) EXPORT(d, free)(d->model);
    if (d->library) dlclose(d->library);
}
