#include "tools/pgc/command.h"

const Command *const commands[] = {&command_compile, &command_run,    &command_train,
                                   &command_bench,   &command_opt,    &command_inspect,
                                   &command_check,   &command_reduce, NULL};
