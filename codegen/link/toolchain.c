#include "codegen/link/toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "codegen/link/elf_machine.h"
#include "ir/support/folder.h"

enum { MAX_REPORTED_LINES = 20 };

struct Process {
    Arena *arena;
    const char *program, *purpose, *log;
    pid_t id; /* 0 once it has been waited for */
};

const char *path_as_argument(Arena *arena, const char *path) {
    return path[0] == '/' ? path : arena_printf(arena, "./%s", path);
}

bool toolchain_open(Arena *arena, const char *cc, const char *triple, Toolchain *toolchain,
                    Diag *diag) {
    if (!cc)
        cc = elf_machine(triple) == HOST_ELF_MACHINE ? "cc" : arena_printf(arena, "%s-gcc", triple);
    const char *folder = folder_create_scratch(arena, NULL, diag);
    if (!folder) return false;
    *toolchain = (Toolchain){arena, cc, triple, path_as_argument(arena, folder)};
    return true;
}

const char *scratch_path(const Toolchain *toolchain, const char *name) {
    return arena_printf(toolchain->arena, "%s/%s", toolchain->folder, name);
}

bool scratch_write(const Toolchain *toolchain, const char *name, const void *data, size_t size,
                   Diag *diag) {
    return file_write(scratch_path(toolchain, name), &(Bytes){data, size}, 1, diag);
}

void command_add_all(Arena *arena, Command *command, const char *const *words, int count) {
    for (int i = 0; i < count; i++) VEC_PUSH(arena, command, words[i]);
}

Command compile_command(const Toolchain *toolchain, const char *source, const char *object,
                        const char *optimisation) {
    /* Some distributions' compilers assume more than the baseline. */
    bool is_x86 = elf_machine(toolchain->triple) == EM_X86_64;
    Command command = {0};
    COMMAND_ADD(toolchain->arena, &command, toolchain->cc, "-std=gnu11", "-D_GNU_SOURCE",
                is_x86 ? "-march=x86-64" : "-march=armv8-a", optimisation, "-fPIC",
                "-fvisibility=hidden", "-pthread", "-pipe", "-I", toolchain->folder, "-c",
                scratch_path(toolchain, source), "-o", scratch_path(toolchain, object));
    return command;
}

/* Returns the status as waitpid gives it, or -1. */
static int wait_for(Process *process) {
    int status = -1;
    while (process->id && waitpid(process->id, &status, 0) < 0 && errno == EINTR) continue;
    process->id = 0;
    return status;
}

static void abandon(void *process, size_t size) {
    (void)size;
    wait_for(process);
}

Process *process_start(Toolchain *toolchain, Command command, const char *purpose, Diag *diag) {
    Arena *arena = toolchain->arena;
    const char *log = scratch_path(toolchain, arena_printf(arena, "%d.log", toolchain->started++));
    Process *process = NEW(arena, Process);
    *process = (Process){arena, command.items[0], purpose, log};
    VEC_PUSH(arena, &command, NULL);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int failure = posix_spawnp(&process->id, process->program, &actions, NULL,
                               (char *const *)command.items, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure) {
        diag_error(diag, "cannot run '%s' to %s: %s; install it, or name a C compiler with --cc",
                   process->program, purpose, strerror(failure));
        return NULL;
    }
    arena_defer(arena, abandon, process, 0);
    return process;
}

const char *process_finish(Process *process, Diag *diag) {
    int status = wait_for(process);
    Bytes log;
    if (!file_map(process->arena, process->log, &log, diag)) return NULL;
    char *output = arena_strndup(process->arena, (const char *)log.data, log.size);
    if (status == 0) return output;
    diag_error(diag, "'%s' failed to %s (%s %d)", process->program, process->purpose,
               WIFSIGNALED(status) ? "signal" : "exit status",
               WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    for (int i = 0; i < MAX_REPORTED_LINES && output && *output; i++)
        diag_error(diag, "  %s", strsep(&output, "\n"));
    return NULL;
}

const char *process_run(Toolchain *toolchain, Command command, const char *purpose, Diag *diag) {
    Process *process = process_start(toolchain, command, purpose, diag);
    return process ? process_finish(process, diag) : NULL;
}
