/* What every call goes through: the lock, the counters, injected failures and error messages. */
#include <pthread.h>
#include <stdio.h>

#include "tests/cuda/stand_in/driver/driver.h"

StandInCounters counters;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *current_call;

static struct {
    int64_t call;
    CUresult result;
    const char *name;
} injected;

static _Thread_local struct {
    CUresult result;
    char message[1024];
} last;

CUresult begin_call(const char *name, Needs needs) {
    pthread_mutex_lock(&lock);
    current_call = name;
    last.result = CUDA_SUCCESS;
    if (++counters.calls != injected.call) return check_needs(needs);
    injected.name = name;
    return injected.result;
}

void end_call(const CUresult *result) {
    (void)result;
    pthread_mutex_unlock(&lock);
}

void note_mistake(CUresult result, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(last.message, sizeof last.message, format, arguments);
    va_end(arguments);
    counters.mistakes++;
    /* The caller may be cleaning up, and ignore the result. */
    (void)fprintf(stderr, "stand-in: %s: %s\n", current_call, last.message);
    last.result = result;
}

static const char *name_of(CUresult result) {
#define NAME_CASE(name, value) \
    case value: return "CUDA_ERROR_" #name;
    switch (result) {
        CUDA_ERRORS(NAME_CASE)
    case CUDA_SUCCESS: return "CUDA_SUCCESS";
    default: return NULL;
    }
}

CUresult cuGetErrorName(CUresult result, const char **name) {
    *name = name_of(result);
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult result, const char **text) {
    TRY(cuGetErrorName(result, text));
    *text = !result ? "no error" : result == last.result ? last.message : "the stand-in says so";
    return CUDA_SUCCESS;
}

StandInCounters stand_in_counters(void) {
    pthread_mutex_lock(&lock);
    StandInCounters now = counters;
    pthread_mutex_unlock(&lock);
    return now;
}

void stand_in_fail_call(int64_t nth, unsigned result) {
    pthread_mutex_lock(&lock);
    injected.call = counters.calls + nth;
    injected.result = result;
    injected.name = NULL;
    pthread_mutex_unlock(&lock);
}

const char *stand_in_failed_call(void) { return injected.name; }
