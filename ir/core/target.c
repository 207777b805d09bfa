#include "ir/core/target.h"

#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "ir/support/text.h"
#include "runtime/cpu.h"

typedef enum Isa { X86_64, X86_64_V2, X86_64_V3, X86_64_V4, NEON } Isa;

static const char x86_64_triple[] = "x86_64-linux-gnu", aarch64_triple[] = "aarch64-linux-gnu";

static const Target isas[] = {
    [X86_64] = {x86_64_triple, "x86-64", NULL, 16, 16, 10, false},
    [X86_64_V2] = {x86_64_triple, "x86-64-v2", NULL, 16, 16, 10, false},
    [X86_64_V3] = {x86_64_triple, "x86-64-v3", NULL, 32, 16, 10, true},
    [X86_64_V4] = {x86_64_triple, "x86-64-v4", NULL, 64, 32, 10, true},
    [NEON] = {aarch64_triple, "generic", NULL, 16, 32, 20, true},
};

typedef struct Cpu {
    const char *name; /* as LLVM spells it */
    Isa isa;
    int l1_kb, l2_kb; /* of data, for one core */
} Cpu;

/* Each triple's first row is its baseline. */
static const Cpu cpus[] = {
    {"x86-64", X86_64, 32, 256},
    {"x86-64-v2", X86_64_V2, 32, 256},
    {"x86-64-v3", X86_64_V3, 32, 256},
    {"x86-64-v4", X86_64_V4, 32, 1024},
    {"core2", X86_64, 32, 1024},
    {"nehalem", X86_64_V2, 32, 256},
    {"westmere", X86_64_V2, 32, 256},
    {"sandybridge", X86_64_V2, 32, 256},
    {"ivybridge", X86_64_V2, 32, 256},
    {"goldmont", X86_64_V2, 24, 512},
    {"tremont", X86_64_V2, 32, 512},
    {"haswell", X86_64_V3, 32, 256},
    {"broadwell", X86_64_V3, 32, 256},
    {"skylake", X86_64_V3, 32, 256},
    {"alderlake", X86_64_V3, 48, 1280},
    {"raptorlake", X86_64_V3, 48, 2048},
    {"meteorlake", X86_64_V3, 48, 2048},
    {"arrowlake", X86_64_V3, 48, 3072},
    {"lunarlake", X86_64_V3, 48, 2560},
    {"sierraforest", X86_64_V3, 32, 1024},
    {"skylake-avx512", X86_64_V4, 32, 1024},
    {"cascadelake", X86_64_V4, 32, 1024},
    {"cooperlake", X86_64_V4, 32, 1024},
    {"icelake-client", X86_64_V4, 48, 512},
    {"icelake-server", X86_64_V4, 48, 1280},
    {"tigerlake", X86_64_V4, 48, 1280},
    {"rocketlake", X86_64_V4, 48, 512},
    {"sapphirerapids", X86_64_V4, 48, 2048},
    {"emeraldrapids", X86_64_V4, 48, 2048},
    {"graniterapids", X86_64_V4, 48, 2048},
    {"znver1", X86_64_V3, 32, 512},
    {"znver2", X86_64_V3, 32, 512},
    {"znver3", X86_64_V3, 32, 512},
    {"znver4", X86_64_V4, 32, 1024},
    {"znver5", X86_64_V4, 48, 1024},
    {"generic", NEON, 32, 512},
    {"cortex-a53", NEON, 32, 128},
    {"cortex-a55", NEON, 32, 128},
    {"cortex-a57", NEON, 32, 512},
    {"cortex-a72", NEON, 32, 256},
    {"cortex-a76", NEON, 64, 512},
    {"cortex-a78", NEON, 64, 512},
    {"cortex-x1", NEON, 64, 1024},
    {"neoverse-n1", NEON, 64, 1024},
    {"neoverse-n2", NEON, 64, 1024},
    {"neoverse-v1", NEON, 64, 1024},
    {"neoverse-v2", NEON, 64, 1024},
};

#ifdef __x86_64__

static const char *const host_triple = x86_64_triple;

static Isa host_isa(void) {
    Isa isa = X86_64_V4;
    while (isa > X86_64 && pgc_cpu_missing_feature(isas[isa].isa)) isa--;
    return isa;
}

/* The processors whose cpuid signature says more than their ISA and their caches do. */
static const struct {
    const char *name;
    unsigned family, first_model, last_model;
} signatures[] = {
    {"haswell", 6, 0x3f, 0x3f},        {"broadwell", 6, 0x4f, 0x4f},
    {"skylake", 6, 0x5e, 0x5e},        {"skylake", 6, 0x8e, 0x8e},
    {"skylake", 6, 0x9e, 0x9e},        {"skylake-avx512", 6, 0x55, 0x55},
    {"icelake-server", 6, 0x6a, 0x6c}, {"tigerlake", 6, 0x8c, 0x8d},
    {"sapphirerapids", 6, 0x8f, 0x8f}, {"alderlake", 6, 0x97, 0x9a},
    {"graniterapids", 6, 0xad, 0xae},  {"raptorlake", 6, 0xb7, 0xba},
    {"emeraldrapids", 6, 0xcf, 0xcf},  {"znver1", 0x17, 0x00, 0x2f},
    {"znver2", 0x17, 0x30, 0xff},      {"znver3", 0x19, 0x00, 0x0f},
    {"znver4", 0x19, 0x10, 0x1f},      {"znver3", 0x19, 0x20, 0x5f},
    {"znver4", 0x19, 0x60, 0xff},      {"znver5", 0x1a, 0x00, 0x7f},
};

/* NULL if the processor is not recognised. */
static const char *host_name(void) {
    unsigned signature = 0, unused = 0;
    __get_cpuid(1, &signature, &unused, &unused, &unused);
    unsigned family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff);
    unsigned model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
    for (int i = 0; i < COUNT_OF(signatures); i++)
        if (family == signatures[i].family && model >= signatures[i].first_model &&
            model <= signatures[i].last_model)
            return signatures[i].name;
    return NULL;
}

#else

static const char *const host_triple = aarch64_triple;
static Isa host_isa(void) { return NEON; }
static const char *host_name(void) { return NULL; }

#endif

static const char *find_triple(const char *triple) {
    static const char *const systems[] = {"-linux-gnu", "-unknown-linux-gnu", "-pc-linux-gnu",
                                          "-none-linux-gnu", "-linux"};
    size_t length = strcspn(triple, "-");
    for (int i = 0; i < COUNT_OF(isas); i++) {
        if (strncmp(triple, isas[i].triple, length + 1) != 0) continue;
        for (int j = 0; j < COUNT_OF(systems); j++)
            if (strcmp(triple + length, systems[j]) == 0) return isas[i].triple;
    }
    return NULL;
}

/* A NULL name finds the baseline. */
static const Cpu *find_cpu(const char *triple, const char *name) {
    for (int i = 0; i < COUNT_OF(cpus); i++)
        if (isas[cpus[i].isa].triple == triple && (!name || strcmp(cpus[i].name, name) == 0))
            return &cpus[i];
    return NULL;
}

static Target target_of(const Cpu *cpu) {
    Target target = isas[cpu->isa];
    target.cpu = cpu->name;
    target.l1_bytes = (int64_t)cpu->l1_kb << 10;
    target.l2_bytes = (int64_t)cpu->l2_kb << 10;
    return target;
}

static Target native_target(void) {
    Isa isa = host_isa();
    const Cpu *cpu = find_cpu(host_triple, host_name());
    /* A virtual machine may hide features that its processor's name would promise. */
    if (cpu->isa != isa) cpu = find_cpu(host_triple, isas[isa].isa);
    Target target = target_of(cpu);
#ifdef _SC_LEVEL1_DCACHE_SIZE
    long l1 = sysconf(_SC_LEVEL1_DCACHE_SIZE), l2 = sysconf(_SC_LEVEL2_CACHE_SIZE);
    if (l1 > 0) target.l1_bytes = l1;
    if (l2 > 0) target.l2_bytes = l2;
#endif
    return target;
}

static bool unknown_cpu(const char *triple, const char *cpu, Diag *diag) {
    Arena *arena = arena_create();
    Text names = text_create(arena);
    if (triple == host_triple) text_puts(&names, " native");
    for (int i = 0; i < COUNT_OF(cpus); i++)
        if (isas[cpus[i].isa].triple == triple) text_printf(&names, " %s", cpus[i].name);
    diag_error(diag, "unknown CPU '%s' for %s; expected one of:%s", cpu, triple, names.data);
    arena_destroy(arena);
    return false;
}

bool target_find(const char *triple, const char *cpu, Target *target, Diag *diag) {
    const char *known = triple ? find_triple(triple) : host_triple;
    if (!known)
        return diag_error(diag, "unknown triple '%s'; expected %s or %s", triple, x86_64_triple,
                          aarch64_triple);
    if (known == host_triple && (!cpu || strcmp(cpu, "native") == 0)) {
        *target = native_target();
        return true;
    }
    const Cpu *row = find_cpu(known, cpu);
    if (!row) return unknown_cpu(known, cpu, diag);
    *target = target_of(row);
    return true;
}

bool target_is_runnable(const Target *target) {
    return find_triple(target->triple) == host_triple && !pgc_cpu_missing_feature(target->isa);
}
