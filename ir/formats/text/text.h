/* The .pgir text form; docs/ir.md describes it. Printing what was read from printed text gives the
 * same bytes. */
#ifndef PGC_IR_FORMATS_TEXT_TEXT_H
#define PGC_IR_FORMATS_TEXT_TEXT_H

#include "ir/formats/load.h"
#include "ir/support/file.h"

enum { PGIR_VERSION = 1 };

bool looks_like_pgir(Bytes file);

/* A verified program, or NULL. Messages start with `path`, beside which the weights are found. */
Program *read_pgir(Arena *arena, const char *path, Bytes file, const LoadOptions *options,
                   Diag *diag);

/* The data of large params is left out. */
void pgir_print(Text *text, const Program *program);

/* For printing some of a function's ops, with the names that their values have in the whole. */
typedef struct Printer Printer;

Printer *pgir_printer(Arena *arena, const Function *function);
void pgir_print_op(Text *text, Printer *printer, const Op *op);

/* As in ` {axis = 1}`; nothing if all have their defaults. */
void pgir_print_attrs(Text *out, const Op *op);

/* Stages the text and, if there are large params, their data: `path` with ".safetensors" added. */
MUST_USE bool pgir_stage(Staging *staging, const char *path, const Program *program, Diag *diag);

/* The same, after the comment lines `heading`, with the data added to the file called `weights`
 * beside `path`. Any number of texts may share that file. */
MUST_USE bool pgir_stage_sharing(Staging *staging, const char *path, const char *weights,
                                 const char *heading, const Program *program, Diag *diag);

#endif
