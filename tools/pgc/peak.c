#include "tools/pgc/peak.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "ir/support/arena.h"
#include "runtime/cpu.h"
#include "runtime/cpu_count.h"
#include "runtime/region.h"

/* Enough independent chains to hide a multiply-add's latency, in at most 16 registers. */
enum { CHAINS = 12, STEPS = 1 << 21, TRIALS = 5 };
enum { BYTES_PAST_THE_CACHES = 128 << 20 };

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
    const volatile char *memory; /* its share of what is read; NULL to multiply and add */
    size_t bytes;
    double done; /* FLOPs or bytes */
} Worker;

static void *work(void *argument) {
    Worker *worker = argument;
    for (size_t at = 0; at < worker->bytes; at += CACHE_LINE) (void)worker->memory[at];
    worker->done = worker->memory ? (double)worker->bytes : burn();
    return NULL;
}

static double measure_once(Worker *workers, int threads) {
    int64_t start = pgc_nanoseconds();
    int started = 1;
    while (started < threads &&
           pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0)
        started++;
    work(workers);
    double done = workers->done;
    for (int i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        done += workers[i].done;
    }
    return done / (1e-9 * (double)(pgc_nanoseconds() - start));
}

static double best_rate(Worker *workers, int threads) {
    double best = 0;
    for (int i = 0; i < TRIALS; i++) best = fmax(best, measure_once(workers, threads));
    return best;
}

Peak measure_peak(int threads) {
    if (threads > pgc_available_cpus()) threads = pgc_available_cpus();
    Arena *arena = arena_create();
    Worker *workers = NEW_ARRAY(arena, Worker, threads);
    Peak peak = {best_rate(workers, threads)};
    char *memory = arena_try_alloc(arena, BYTES_PAST_THE_CACHES);
    if (memory) {
        memset(memory, 1, BYTES_PAST_THE_CACHES); /* or all its pages would be the same one */
        size_t share = BYTES_PAST_THE_CACHES / (size_t)threads;
        for (int i = 0; i < threads; i++)
            workers[i] = (Worker){.memory = memory + (size_t)i * share, .bytes = share};
        peak.bytes = best_rate(workers, threads);
    }
    arena_destroy(arena);
    return peak;
}
