#include "tools/pgc/reduce/shell.h"

#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ir/support/text.h"
#include "runtime/cpu.h"

/* `open_quote` is the kind of quotes that the text is within, or 0. They are closed around it. */
static void append_quoted(Text *text, const char *word, char open_quote) {
    text_append(text, &open_quote, open_quote != 0);
    text_puts(text, "'");
    for (const char *c = word; *c; c++)
        text_append(text, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    text_puts(text, "'");
    text_append(text, &open_quote, open_quote != 0);
}

const char *shell_command(Arena *arena, const char *test, const char *path) {
    if (!strstr(test, "{}")) test = arena_printf(arena, "%s {}", test);
    Text text = text_create(arena);
    char quote = 0;
    for (const char *c = test; *c;) {
        if (strncmp(c, "{}", 2) == 0) {
            append_quoted(&text, path, quote);
            c += 2;
            continue;
        }
        if (*c == quote)
            quote = 0;
        else if (!quote && (*c == '"' || *c == '\''))
            quote = *c;
        size_t length = *c == '\\' && c[1] && quote != '\'' ? 2 : 1;
        text_append(&text, c, length);
        c += length;
    }
    return text.data;
}

/* In a process group of its own, so that all of a pipeline can be stopped. Returns an errno. */
static int start(const char *command, const char *log, const sigset_t *mask, pid_t *child) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    const char *words[] = {"sh", "-c", command, NULL};
    int error = posix_spawn(child, "/bin/sh", &files, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

/* Leaves the child unreaped, so that its id still names its group. */
static Outcome await(pid_t child, const sigset_t *signals, double seconds, Diag *diag) {
    for (int64_t began = pgc_nanoseconds();;) {
        siginfo_t end = {0};
        if (waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid)
            return end.si_code == CLD_EXITED && !end.si_status ? OUTCOME_SUCCEEDED : OUTCOME_FAILED;
        double left = seconds - 1e-9 * (double)(pgc_nanoseconds() - began);
        if (left <= 0) return OUTCOME_TIMED_OUT;
        struct timespec pause = {0, (long)(1e9 * fmin(left, 0.5))};
        int caught = sigtimedwait(signals, NULL, &pause);
        if (caught < 0 || caught == SIGCHLD) continue;
        diag_error(diag, "interrupted");
        return OUTCOME_ERROR;
    }
}

Outcome shell_run(const char *command, const char *log, double seconds, Diag *diag) {
    sigset_t signals, before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    pid_t child = 0;
    int error = start(command, log, &before, &child);
    Outcome outcome = error ? OUTCOME_ERROR : await(child, &signals, seconds, diag);
    if (error) {
        diag_error(diag, "cannot run /bin/sh: %s", strerror(error));
    } else {
        kill(-child, SIGKILL);
        waitpid(child, NULL, 0);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return outcome;
}
