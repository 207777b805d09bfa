#include "tests/codegen/session.h"

#include <string.h>

static void close_session(void *data, size_t size) {
    (void)size;
    const Session *s = data;
    s->library->context_free(s->context);
    s->library->state_free(s->state);
}

void session_configure(Session *s, pgc_context_options options) {
    options.struct_size = sizeof options;
    s->library->context_free(s->context);
    if (s->library->context_create(s->model, &options, &s->context, &s->error) ||
        s->library->context_bind(s->context, s->state, &s->error))
        fail_msg("%s", s->error.message);
}

Session *session_open(Arena *arena, const Compiled *compiled) {
    const Library *library = &compiled->library;
    Session *s = NEW(arena, Session);
    *s = (Session){arena, library, compiled->model};
    arena_defer(arena, close_session, s, 0);
    if (library->state_create(s->model, &s->state, &s->error)) fail_msg("%s", s->error.message);
    session_configure(s, (pgc_context_options){.threads = 2, .profile = true});
    return s;
}

pgc_status session_call(Session *s, const char *entry, const char *input) {
    Tensor given = tensor_from_text(s->arena, input), aligned = given;
    assert_true(tensor_allocate(s->arena, &aligned));
    memcpy(aligned.data, given.data, tensor_bytes(&given));
    pgc_tensor x = {(pgc_dtype)aligned.dtype, aligned.shape.count, .data = aligned.data};
    memcpy(x.shape, aligned.shape.at, sizeof x.shape);
    return s->library->call(s->context, entry, &x, 1, s->outputs,
                            s->library->entry_info(entry)->output_count, &s->error);
}

static Tensor view_of(const pgc_tensor *tensor) {
    Tensor view = {(DType)tensor->dtype, {tensor->rank}, tensor->data};
    memcpy(view.shape.at, tensor->shape, sizeof tensor->shape);
    return view;
}

Tensor session_output(const Session *s, int index) { return view_of(&s->outputs[index]); }

Tensor session_tensor_in_place(Session *s, const char *name) {
    pgc_tensor tensor;
    if (s->library->state_tensor(s->state, name, &tensor, &s->error))
        fail_msg("%s", s->error.message);
    return view_of(&tensor);
}

static void transfer(Session *s, void *to, const void *from, size_t bytes) {
    if (!s->library->transfer)
        memcpy(to, from, bytes);
    else if (s->library->transfer(s->model, to, from, bytes, &s->error))
        fail_msg("%s", s->error.message);
}

Tensor session_tensor(Session *s, const char *name) {
    Tensor own = session_tensor_in_place(s, name), copy = own;
    assert_true(tensor_allocate(s->arena, &copy));
    transfer(s, copy.data, own.data, tensor_bytes(&own));
    return copy;
}

void session_set_tensor(Session *s, const char *name, const void *data) {
    Tensor own = session_tensor_in_place(s, name);
    transfer(s, own.data, data, tensor_bytes(&own));
}

void assert_state_is(Session *s, const char *name, const char *expected) {
    Tensor found = session_tensor(s, name), wanted = tensor_from_text(s->arena, expected);
    assert_tensor_near(name, &found, &wanted, 0);
}

void assert_failure(const Session *s, pgc_status found, pgc_status expected, const char *message) {
    assert_int_equal(found, expected);
    assert_contains(s->error.message, message);
}
