/* A compiled program with a state, bound to a context. Each function fails the test if it cannot do
 * its job. */
#ifndef PGC_TESTS_CODEGEN_SESSION_H
#define PGC_TESTS_CODEGEN_SESSION_H

#include "tests/codegen/compiled.h"

typedef struct Session {
    Arena *arena;
    const Library *library;
    pgc_model *model;
    pgc_state *state;
    pgc_context *context;
    pgc_tensor outputs[4];
    pgc_error error;
} Session;

/* It lives as long as the arena. */
Session *session_open(Arena *arena, const Compiled *compiled);

/* Replaces its context. */
void session_configure(Session *s, pgc_context_options options);

/* Calls an entry point of one input, which is text such as "f32[2] [1, 2]". */
pgc_status session_call(Session *s, const char *entry, const char *input);

Tensor session_output(const Session *s, int index);
/* The state's own, which may lie on a GPU; and a copy of it. */
Tensor session_tensor_in_place(Session *s, const char *name);
Tensor session_tensor(Session *s, const char *name);
void session_set_tensor(Session *s, const char *name, const void *data);
void assert_state_is(Session *s, const char *name, const char *expected);
void assert_failure(const Session *s, pgc_status found, pgc_status expected, const char *message);

#endif
