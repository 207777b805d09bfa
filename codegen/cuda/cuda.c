#include "codegen/cuda/cuda.h"

#include <string.h>

#include "codegen/cuda/lower.h"
#include "codegen/llvm/unit.h"

/* PTX 8.0 allows 4 KiB of parameters, and 8.1, which needs a newer driver, almost 32 KiB. */
enum { USUAL_PARAMETERS = 512, MOST_PARAMETERS = 4095 };

/* A GPU's registers are scalars, so only loads and stores stay vectors. */
static const char passes[] =
    "always-inline,globaldce,"
    "function(sroa,scalarizer,early-cse,infer-address-spaces,instcombine<no-verify-fixpoint>,"
    "simplifycfg,loop-mssa(licm),early-cse<memssa>,adce)";

/* NULL on an error. */
static const char *ptx_version(const LoopFunctions *kernels, Diag *diag) {
    const char *version = "+ptx80";
    for (int i = 0; i < kernels->count; i++) {
        int count = kernels->items[i]->parameters.count;
        if (count > USUAL_PARAMETERS) version = "+ptx81";
        if (count <= MOST_PARAMETERS) continue;
        diag_error(diag, "%s: a GPU kernel takes at most %d tensors and open sizes, found %d",
                   kernels->items[i]->name, MOST_PARAMETERS - 1, count - 1);
        return NULL;
    }
    return version;
}

/* Modules differ only in their functions and tables, whose names are unique, so each after the
 * first loses its heading and any declaration that would be repeated. */
static Bytes join_modules(Arena *arena, const Bytes *modules, int count) {
    static const char heading_end[] = ".address_size 64\n", shared[] = ".extern .shared";
    Text text = text_create(arena);
    for (int i = 0; i < count; i++) {
        const char *rest = (const char *)modules[i].data;
        if (i) rest = strstr(rest, heading_end) + strlen(heading_end);
        const char *repeated = i && strstr(text.data, shared) ? strstr(rest, shared) : NULL;
        if (repeated) {
            text_append(&text, rest, (size_t)(repeated - rest));
            rest = strchr(repeated, '\n');
        }
        text_puts(&text, rest);
    }
    return (Bytes){(const unsigned char *)text.data, text.length};
}

bool compile_for_cuda(Arena *arena, const LoopFunctions *kernels, const Target *target, Emit emit,
                      Bytes *text, Diag *diag) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, llvm_initialise_nvptx);
    Machine machine = {"nvptx64-nvidia-cuda", target->gpu_arch, ptx_version(kernels, diag), passes};
    if (!machine.features) return false;
    Units units;
    Bytes modules[MOST_UNITS];
    units_open(&units, emit == EMIT_LLVM ? 1 : MOST_UNITS, machine, kernels, &cuda_backend, target);
    bool ok = true;
    for (int i = 0; ok && i < units.count; i++)
        ok = link_libdevice(arena, units.at[i].module, diag);
    ok = ok && units_compile(arena, &units, emit == EMIT_LLVM ? emit : EMIT_PTX, modules, diag);
    if (ok) *text = join_modules(arena, modules, units.count);
    units_close(&units);
    return ok;
}
