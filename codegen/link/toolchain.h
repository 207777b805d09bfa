/* The C compiler and its companions, and a scratch folder for their files. */
#ifndef PGC_CODEGEN_LINK_TOOLCHAIN_H
#define PGC_CODEGEN_LINK_TOOLCHAIN_H

#include "ir/support/file.h"

typedef struct Toolchain {
    Arena *arena;
    const char *cc, *triple;
    const char *folder;
    int started;
} Toolchain;

/* A NULL `cc` picks one for the triple. When the arena is destroyed, programs that are still
 * running are waited for and the folder is removed. */
MUST_USE bool toolchain_open(Arena *arena, const char *cc, const char *triple, Toolchain *toolchain,
                             Diag *diag);

const char *scratch_path(const Toolchain *toolchain, const char *name);
MUST_USE bool scratch_write(const Toolchain *toolchain, const char *name, const void *data,
                            size_t size, Diag *diag);

/* `path`, spelled so that no program takes it for an option. */
const char *path_as_argument(Arena *arena, const char *path);

/* A program and its arguments. No shell sees them. */
typedef VEC(const char *) Command;

void command_add_all(Arena *arena, Command *command, const char *const *words, int count);
#define COMMAND_ADD(arena, command, ...)                           \
    command_add_all(arena, command, (const char *[]){__VA_ARGS__}, \
                    COUNT_OF(((const char *[]){__VA_ARGS__})))

/* Compiles the scratch file `source` to the scratch file `object`, for the baseline ISA. */
Command compile_command(const Toolchain *toolchain, const char *source, const char *object,
                        const char *optimisation);

typedef struct Process Process;

/* `purpose` completes "failed to ...". NULL if the program cannot be started. */
Process *process_start(Toolchain *toolchain, Command command, const char *purpose, Diag *diag);
/* Returns what the program printed. If it failed, reports that instead and returns NULL. */
const char *process_finish(Process *process, Diag *diag);
/* Both of the above. */
const char *process_run(Toolchain *toolchain, Command command, const char *purpose, Diag *diag);

#endif
