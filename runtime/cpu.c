#include "runtime/cpu.h"

#include <stddef.h>
#include <string.h>
#include <time.h>

int64_t pgc_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#ifdef __x86_64__

#include <cpuid.h>

/* Where a feature is reported: three words of cpuid, and the registers that the OS saves. */
typedef enum FeatureWord { BASIC, EXTENDED, STRUCTURED, SAVED_STATE, WORD_COUNT } FeatureWord;

static const struct {
    const char *name;
    int level;
    FeatureWord word;
    unsigned bits;
} features[] = {
    {"SSE3", 2, BASIC, bit_SSE3},
    {"SSSE3", 2, BASIC, bit_SSSE3},
    {"SSE4.1", 2, BASIC, bit_SSE4_1},
    {"SSE4.2", 2, BASIC, bit_SSE4_2},
    {"POPCNT", 2, BASIC, bit_POPCNT},
    {"CMPXCHG16B", 2, BASIC, bit_CMPXCHG16B},
    {"LAHF", 2, EXTENDED, bit_LAHF_LM},
    {"AVX", 3, BASIC, bit_AVX},
    {"AVX2", 3, STRUCTURED, bit_AVX2},
    {"FMA", 3, BASIC, bit_FMA},
    {"F16C", 3, BASIC, bit_F16C},
    {"BMI1", 3, STRUCTURED, bit_BMI},
    {"BMI2", 3, STRUCTURED, bit_BMI2},
    {"LZCNT", 3, EXTENDED, bit_LZCNT},
    {"MOVBE", 3, BASIC, bit_MOVBE},
    {"the operating system's support for AVX", 3, SAVED_STATE, 0x06},
    {"AVX-512F", 4, STRUCTURED, bit_AVX512F},
    {"AVX-512BW", 4, STRUCTURED, bit_AVX512BW},
    {"AVX-512CD", 4, STRUCTURED, bit_AVX512CD},
    {"AVX-512DQ", 4, STRUCTURED, bit_AVX512DQ},
    {"AVX-512VL", 4, STRUCTURED, bit_AVX512VL},
    {"the operating system's support for AVX-512", 4, SAVED_STATE, 0xe0},
};

const char *pgc_cpu_missing_feature(const char *isa) {
    const char *version = strstr(isa, "-v");
    int level = version ? version[2] - '0' : 1;
    unsigned words[WORD_COUNT] = {0}, unused = 0;
    __get_cpuid(1, &unused, &unused, &words[BASIC], &unused);
    __get_cpuid(0x80000001, &unused, &unused, &words[EXTENDED], &unused);
    __get_cpuid_count(7, 0, &unused, &words[STRUCTURED], &unused, &unused);
    if (words[BASIC] & bit_OSXSAVE)
        __asm__ volatile("xgetbv" : "=a"(words[SAVED_STATE]), "=d"(unused) : "c"(0));
    for (size_t i = 0; i < sizeof features / sizeof features[0]; i++)
        if (features[i].level <= level && (~words[features[i].word] & features[i].bits))
            return features[i].name;
    return NULL;
}

FloatMode pgc_float_mode_enter(void) {
    enum { DENORMALS_ARE_ZERO = 0x40, TRAP_NOTHING = 0x1f80, FLUSH_TO_ZERO = 0x8000 };
    FloatMode old = __builtin_ia32_stmxcsr();
    pgc_float_mode_restore(DENORMALS_ARE_ZERO | TRAP_NOTHING | FLUSH_TO_ZERO);
    return old;
}

void pgc_float_mode_restore(FloatMode mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }

void pgc_cpu_relax(void) { __builtin_ia32_pause(); }

#elif defined(__aarch64__)

/* NEON is part of every AArch64 processor. */
const char *pgc_cpu_missing_feature(const char *isa) {
    (void)isa;
    return NULL;
}

FloatMode pgc_float_mode_enter(void) {
    enum { FLUSH_TO_ZERO = 1 << 24 };
    FloatMode old;
    __asm__ volatile("mrs %0, fpcr" : "=r"(old));
    pgc_float_mode_restore(FLUSH_TO_ZERO);
    return old;
}

void pgc_float_mode_restore(FloatMode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }

/* `yield` does nothing on most cores; `isb` waits about as long as x86's `pause`. */
void pgc_cpu_relax(void) { __asm__ volatile("isb"); }

#else
#error "the runtime supports x86-64 and AArch64"
#endif
