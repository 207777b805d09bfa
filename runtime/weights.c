#include "runtime/weights.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "runtime/error.h"
#include "runtime/tensor_file.h"

/* The library or program that `address` lies in. For a program, dladdr knows only argv[0]. */
static bool find_own_file(const void *address, char path[PATH_MAX]) {
    Dl_info own, program;
    const void *program_headers =
        (const void *)getauxval(AT_PHDR); /* NOLINT(performance-no-int-to-ptr) */
    if (dladdr(address, &own) && dladdr(program_headers, &program) &&
        own.dli_fbase != program.dli_fbase)
        return snprintf(path, PATH_MAX, "%s", own.dli_fname) < PATH_MAX;
    return realpath("/proc/self/exe", path) != NULL;
}

static bool find_weights(const Description *description, char path[PATH_MAX]) {
    if (!find_own_file(description, path)) return false;
    char *slash = strrchr(path, '/'), *cut = slash ? slash + 1 : path;
    const char *ending = description->weights_name;
    if (!ending) {
        char *dot = strrchr(cut, '.');
        cut = dot && dot != cut ? dot : cut + strlen(cut);
        ending = ".safetensors";
    }
    size_t room = (size_t)(path + PATH_MAX - cut);
    return (size_t)snprintf(cut, room, "%s", ending) < room;
}

static pgc_status read_bound_params(TensorFile *file, const pgc_model *model) {
    const Description *description = model->description;
    for (size_t i = 0; i < description->bound_count; i++)
        TRY(pgc_file_claim(file, &description->bound[i].tensor));
    bool is_checkpoint = pgc_notes_find(file->notes, CHECKPOINT_KEY) != NULL;
    TRY(is_checkpoint ? pgc_file_check_version(file) : pgc_file_check_all_claimed(file));
    for (size_t i = 0; i < description->bound_count; i++) {
        const LoadedParam *param = &description->bound[i];
        TRY(pgc_file_upload(file, &param->tensor, model->device, model->params[param->index]));
    }
    return PGC_OK;
}

pgc_status pgc_read_weights(const pgc_model *model, const char *path, pgc_error *error) {
    char beside[PATH_MAX];
    if (!path && !find_weights(model->description, beside))
        return FAIL(error, PGC_BAD_WEIGHTS, "cannot tell where the model is: set 'weights_path'");
    TensorFile file;
    pgc_status status = pgc_file_open(&file, path ? path : beside, "the weights", error);
    if (status == PGC_OK) status = read_bound_params(&file, model);
    pgc_file_close(&file);
    return status;
}
