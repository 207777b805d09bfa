/* The compiler as a library: what the commands do, from C. Link with -lpgc.
 *
 * A call that fails returns NULL or false, and `compiler_error` then says why. The error stays,
 * and fails every later call, until it is cleared; so a sequence needs checking only at its end.
 * A compiler and its programs belong to one thread at a time. */
#ifndef PGC_TOOLS_LIBRARY_API_H
#define PGC_TOOLS_LIBRARY_API_H

#include "passes/plugin.h"

typedef struct Compiler Compiler;

/* `flags` are those of `pgc compile`, such as "--cpu=x86-64-v3", "--shape=x=1x3x224x224" or
 * "--load-pass-plugin=my.so", in a list that ends in NULL; or NULL for none. Never returns NULL. */
Compiler *compiler_create(const char *const *flags);
/* Frees its programs too. */
void compiler_destroy(Compiler *compiler);

/* One error a line; NULL if there is none. */
const char *compiler_error(const Compiler *compiler);
/* A program on which a pass has failed must not be used again. */
void compiler_clear_error(Compiler *compiler);

/* For adding passes and ops without a plugin. */
Registry *compiler_registry(const Compiler *compiler);

/* Reads any PROGRAM that the commands take. */
Program *compiler_load(Compiler *compiler, const char *path);
/* An empty program, and a builder for it whose errors are the compiler's. */
Program *compiler_new_program(Compiler *compiler);
Builder *compiler_builder(Compiler *compiler, Program *program);

/* `passes` is written as for --passes. */
bool compiler_run_passes(Compiler *compiler, Program *program, const char *passes);
/* Runs the default pipeline, or that of --passes, and writes what --emit asks for: by default a
 * library, and its header beside it. */
bool compiler_compile(Compiler *compiler, Program *program, const char *path);

/* As .pgir text, without large tensors. It lives as long as the compiler. */
const char *compiler_print(Compiler *compiler, Program *program);
/* As a .pgir file, with large tensors beside it. */
bool compiler_save(Compiler *compiler, Program *program, const char *path);

#endif
