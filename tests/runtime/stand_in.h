/* A model written by hand, in place of generated code:
 *
 *   prepare: factor = scale[0] * scale[1]
 *   run(x: f32[n,m], pick: i64[n]) -> y: f32[n], y[i] = x[i, pick[i]] * factor + bias
 *
 * It requires m >= 2. `scale` and `bias` are bound; `y` passes through the workspace. */
#ifndef PGC_TESTS_RUNTIME_STAND_IN_H
#define PGC_TESTS_RUNTIME_STAND_IN_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "runtime/api.h"

extern const Description stand_in;
PlanFunction pgc_plan_run;

#define SCALE_ENTRY "\"scale\":{\"dtype\":\"F32\",\"shape\":[2],\"data_offsets\":[0,8]}"
#define BIAS_ENTRY "\"bias\":{\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[8,12]}"
#define GOOD_HEADER "{" SCALE_ENTRY "," BIAS_ENTRY "}"

/* Loads a weights file made of `header` and the floats {2, 3, 0}, less its last `cut` bytes. */
pgc_status load_with_header(const Description *description, const char *header, size_t cut,
                            pgc_model **model, pgc_error *error);

void assert_says(const pgc_error *error, const char *part);

#endif
