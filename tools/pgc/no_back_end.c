/* Linked only while codegen defines no generate_machine_code of its own. */
#include "codegen/machine_code.h"

bool generate_machine_code(Arena *arena, const Program *program, const Target *target, Emit emit,
                           MachineCode *code, Diag *diag) {
    (void)arena, (void)program, (void)target, (void)emit, (void)code;
    return diag_error(diag, "this build of pgc has no back end");
}
