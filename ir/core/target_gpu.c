/* The GPUs that code can be made for. */
#include <string.h>

#include "ir/core/target.h"

static const struct {
    const char *arch;
    int version, multiprocessors, shared_kb, pooled_kb;
} gpus[] = {
    {"sm_75", 75, 40, 64, 64},    /* T4 */
    {"sm_80", 80, 108, 99, 163},  /* A100; its code also runs on sm_86, which has less room */
    {"sm_90", 90, 132, 227, 227}, /* H100 */
};

const char *precision_name(Precision precision) {
    static const char *const names[] = {"fp32", "tf32", "bf16"};
    return names[precision];
}

bool target_add_gpu(Target *target, const char *arch, Precision precision, Diag *diag) {
    for (int i = 0; i < COUNT_OF(gpus); i++) {
        if (strcmp(gpus[i].arch, arch ? arch : "sm_80") != 0) continue;
        target->gpu_arch = gpus[i].arch;
        target->precision = precision;
        target->gpu_version = gpus[i].version;
        target->gpu_multiprocessors = gpus[i].multiprocessors;
        target->gpu_shared_bytes = (int64_t)gpus[i].shared_kb << 10;
        target->gpu_pooled_bytes = (int64_t)gpus[i].pooled_kb << 10;
        return true;
    }
    return diag_error(diag, "unknown GPU architecture '%s'; expected sm_75, sm_80 or sm_90", arch);
}
