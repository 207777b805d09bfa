#include "tools/pgc/peak.h"

#include <math.h>
#include <pthread.h>

#include "runtime/cpu.h"
#include "runtime/cpu_count.h"

/* Enough independent chains to hide a multiply-add's latency, in at most 16 registers. */
enum { CHAINS = 12, STEPS = 1 << 21, TRIALS = 5 };

/* The body of a function that works for some milliseconds, and returns how many FLOPs it did. The
 * volatile keeps the compiler from knowing the operands or dropping the result. */
#define BURN(Vector, multiply_add)                                       \
    volatile Vector opaque = {0};                                        \
    Vector factor = opaque, sums[CHAINS];                                \
    UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] = opaque;          \
    for (int step = 0; step < STEPS; step++) {                           \
        UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] =              \
            multiply_add(sums[i], sums[i], factor);                      \
    }                                                                    \
    UNROLLED for (int i = 0; i < CHAINS; i++) opaque = opaque + sums[i]; \
    return 2 * (double)(sizeof(Vector) * STEPS * CHAINS) / sizeof(float)
#define UNROLLED _Pragma("GCC unroll 12")

#if defined(__x86_64__)
#include <immintrin.h>

static __m128 multiply_then_add(__m128 a, __m128 b, __m128 c) { return (a * b) + c; }

static double burn_sse(void) { BURN(__m128, multiply_then_add); }
__attribute__((target("fma"))) static double burn_avx2(void) { BURN(__m256, _mm256_fmadd_ps); }
__attribute__((target("avx512f"))) static double burn_avx512(void) {
    BURN(__m512, _mm512_fmadd_ps);
}

static double burn(void) {
    if (!pgc_cpu_missing_feature("x86-64-v4")) return burn_avx512();
    return pgc_cpu_missing_feature("x86-64-v3") ? burn_sse() : burn_avx2();
}
#else
#include <arm_neon.h>

static double burn(void) { BURN(float32x4_t, vfmaq_f32); }
#endif

typedef struct Worker {
    pthread_t thread;
    double flops;
} Worker;

static void *work(void *flops) {
    *(double *)flops = burn();
    return NULL;
}

static double measure_once(Worker *workers, int threads) {
    int64_t start = pgc_nanoseconds();
    int started = 0;
    while (started < threads - 1 &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started].flops) == 0)
        started++;
    double flops = burn();
    for (int i = 0; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        flops += workers[i].flops;
    }
    return flops / (1e-9 * (double)(pgc_nanoseconds() - start));
}

double measure_peak_flops(Arena *arena, int threads) {
    if (threads > pgc_available_cpus()) threads = pgc_available_cpus();
    Worker *workers = NEW_ARRAY(arena, Worker, threads);
    double best = 0;
    for (int i = 0; i < TRIALS; i++) best = fmax(best, measure_once(workers, threads));
    return best;
}
