/* Saving and loading the state of a compiled library. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ir/formats/tensors/safetensors.h"
#include "ir/support/folder.h"
#include "tests/codegen/session.h"

#define ODD_NAME "a\"\\\n\xc3\xa9"

static const char program_text[] = "param frozen @f: i8[3] = [7, 8, 9]\n"
                                   "param trainable @w: f32[3] = [1, 2, 3]\n"
                                   "param state @\"a\\\"\\\\\\x0a\\xc3\\xa9\": i64[] = 0\n"
                                   "param state @empty: f16[0] = []\n"
                                   "param state @large: u8[5000] = 1\n"
                                   "func @step(%x: f32[3]) {\n"
                                   "  %w = mul @w, %x\n"
                                   "  store %w {name = \"w\"}\n"
                                   "  return %w\n"
                                   "}\n";

/* Each test has two new sessions, and a checkpoint of the first after one step. */
static struct {
    Arena *arena;
    const Compiled *compiled;
    Session *first, *second;
    const char *folder, *path, *partial;
} t;

static int compile(void **state) {
    (void)state;
    t.arena = arena_create();
    t.compiled = compile_or_fail(t.arena, program_from_text(t.arena, program_text), (Build){0});
    return 0;
}

static int clean_up(void **state) {
    (void)state;
    arena_destroy(t.arena);
    return 0;
}

static pgc_status save(Session *s, const char *path) {
    return s->library->state_save(s->state, path, &s->error);
}

static pgc_status load(Session *s, const char *path) {
    return s->library->state_load(s->state, path, &s->error);
}

static pgc_status set_note(Session *s, const char *key, const char *text) {
    return s->library->set_note(s->state, key, text, &s->error);
}

static const char *note(const Session *s, const char *key) {
    return s->library->note(s->state, key);
}

static int set_up(void **state) {
    (void)state;
    t.folder = folder_create_scratch(t.arena, NULL, &(Diag){0});
    t.path = arena_printf(t.arena, "%s/state.safetensors", t.folder);
    t.partial = arena_printf(t.arena, "%s.partial", t.path);
    t.first = session_open(t.arena, t.compiled);
    t.second = session_open(t.arena, t.compiled);
    session_set_tensor(t.first, ODD_NAME, &(int64_t){42});
    return session_call(t.first, "step", "f32[3] [2, 2, 2]") || set_note(t.first, "row", "17") ||
           set_note(t.first, ODD_NAME, ODD_NAME) || set_note(t.second, "mine", "kept") ||
           save(t.first, t.path);
}

static Bytes contents(const char *path) {
    Bytes file;
    assert_true(file_map(t.arena, path, &file, &(Diag){0}));
    return (Bytes){arena_copy(t.arena, file.data, file.size), file.size};
}

static void assert_file_is(const char *path, Bytes expected) {
    Bytes found = contents(path);
    assert_int_equal(found.size, expected.size);
    assert_memory_equal(found.data, expected.data, expected.size);
}

static void resumes_with_the_same_bits(void **state) {
    (void)state;
    const void *place = session_tensor_in_place(t.second, "w").data;
    assert_int_equal(load(t.second, t.path), PGC_OK);
    assert_ptr_equal(session_tensor_in_place(t.second, "w").data, place);
    assert_state_is(t.second, "w", "f32[3] [2, 4, 6]");
    assert_state_is(t.second, ODD_NAME, "i64[] 42");
    assert_string_equal(note(t.second, "row"), "17");
    assert_string_equal(note(t.second, ODD_NAME), ODD_NAME);
    assert_null(note(t.second, "mine"));

    Bytes saved = contents(t.path);
    assert_int_equal(save(t.second, t.path), PGC_OK);
    assert_file_is(t.path, saved);
    assert_int_not_equal(access(t.partial, F_OK), 0);
}

static void another_reader_takes_the_file(void **state) {
    (void)state;
    Safetensors file;
    Diag diag = {0};
    if (!safetensors_read(t.arena, t.path, &file, &diag)) fail_msg("%s", diag.text);
    for (size_t i = 0; t.first->library->state_info(i); i++) {
        const char *name = t.first->library->state_info(i)->tensor.name;
        Tensor expected = session_tensor(t.first, name);
        const Tensor *found = safetensors_find(&file, name);
        assert_non_null(found);
        assert_tensor_near(name, found, &expected, 0);
        assert_int_equal((uintptr_t)found->data % (size_t)dtype_size(found->dtype), 0);
    }
}

static void assert_refused(Bytes file, const char *message) {
    const char *path = arena_printf(t.arena, "%s/bad.safetensors", t.folder);
    unlink(path);
    assert_true(file_write(path, &file, 1, &(Diag){0}));
    assert_failure(t.second, load(t.second, path), PGC_BAD_WEIGHTS, message);
    assert_state_is(t.second, "w", "f32[3] [1, 2, 3]");
    assert_state_is(t.second, ODD_NAME, "i64[] 0");
    assert_string_equal(note(t.second, "mine"), "kept");
}

/* The checkpoint, with one piece replaced by another of the same length. */
static Bytes edited(const char *old, const char *replacement) {
    Bytes file = contents(t.path);
    void *place = memmem(file.data, file.size, old, strlen(old));
    assert_non_null(place);
    memcpy(place, replacement, strlen(old));
    return file;
}

static void a_refused_file_changes_nothing(void **state) {
    (void)state;
    assert_refused(edited("point\":\"1", "point\":\"2"), "version 1 of the checkpoint format");
    assert_refused(edited("pgc_check", "any_check"), "expected a checkpoint");
    assert_refused(edited("\"large\"", "\"small\""), "expected tensor 'large' (u8[5000])");
    assert_refused(edited("\"F32\"", "\"I32\""), "'w': expected f32[3], found i32[3]");
    assert_refused(edited("[5000]", "[4000]"), "'large': expected u8[5000], found u8[4000]");
    assert_refused(edited("\7\10\11", "\7\10\12"),
                   "'f' is frozen in this model, with other values");
    Bytes file = contents(t.path);
    for (size_t size = 0; size < file.size; size += 97)
        assert_refused((Bytes){file.data, size}, "truncated");
    assert_failure(t.second, load(t.second, t.partial), PGC_BAD_WEIGHTS, "cannot open");
}

/* Saves the second session in a child whose files cannot grow past 1000 bytes. */
static int save_on_a_full_disk(void (*on_signal)(int)) {
    pid_t child = fork();
    if (child == 0) {
        (void)signal(SIGXFSZ, on_signal);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000});
        _exit(save(t.second, t.path));
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void a_failed_or_killed_save_leaves_the_old_file(void **state) {
    (void)state;
    Bytes saved = contents(t.path);
    int failed = save_on_a_full_disk(SIG_IGN);
    assert_int_equal(WEXITSTATUS(failed), PGC_CANNOT_SAVE);
    assert_file_is(t.path, saved);
    assert_int_not_equal(access(t.partial, F_OK), 0);

    int killed = save_on_a_full_disk(SIG_DFL);
    assert_true(WIFSIGNALED(killed));
    assert_file_is(t.path, saved);

    int other_writer = open(t.partial, O_WRONLY);
    assert_int_equal(flock(other_writer, LOCK_EX), 0);
    assert_failure(t.second, save(t.second, t.path), PGC_CANNOT_SAVE, "another save");
    close(other_writer);
    assert_int_equal(save(t.first, t.path), PGC_OK);
    assert_file_is(t.path, saved);
    assert_int_not_equal(access(t.partial, F_OK), 0);
}

static void refuses_what_a_file_cannot_be_or_hold(void **state) {
    (void)state;
    Session *s = t.first;
    assert_failure(s, save(s, t.folder), PGC_CANNOT_SAVE, "it is a folder");
    assert_failure(s, save(s, arena_printf(t.arena, "%s/no/file", t.folder)), PGC_CANNOT_SAVE,
                   "no/file: cannot save: No such file");
    assert_failure(s, set_note(s, "pgc_checkpoint", "2"), PGC_BAD_ARGUMENT, "is kept");
    static const char *const broken[] = {"\x80", "\xc3", "\xc0\x80", "\xed\xa0\x80", "\xff"};
    for (int i = 0; i < COUNT_OF(broken); i++)
        assert_failure(s, set_note(s, "row", broken[i]), PGC_BAD_ARGUMENT, "UTF-8");
    assert_string_equal(note(s, "row"), "17");
    assert_int_equal(set_note(s, "row", NULL), PGC_OK);
    assert_null(note(s, "row"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(resumes_with_the_same_bits, set_up),
        cmocka_unit_test_setup(another_reader_takes_the_file, set_up),
        cmocka_unit_test_setup(a_refused_file_changes_nothing, set_up),
        cmocka_unit_test_setup(a_failed_or_killed_save_leaves_the_old_file, set_up),
        cmocka_unit_test_setup(refuses_what_a_file_cannot_be_or_hold, set_up),
    };
    return cmocka_run_group_tests(tests, compile, clean_up);
}
