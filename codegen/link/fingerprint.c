#include "codegen/link/fingerprint.h"

#include <xxhash.h>

#include "ir/formats/text/text.h"

static void describe_param(Text *text, const Param *param) {
    const Tensor *tensor = param_tensor(param);
    text_printf(text, "%d %s ", (int)param_kind(param), param_name(param));
    type_print(text, tensor_type(tensor));
    if (tensor->data && !param_is_mutable(param))
        text_printf(text, " %llx",
                    (unsigned long long)XXH3_64bits(tensor->data, tensor_bytes(tensor)));
}

uint64_t program_fingerprint(const Program *program) {
    Arena *arena = arena_create();
    Text text = text_create(arena);
    for (int i = 0; i < program_param_count(program); i++)
        describe_param(&text, program_param(program, i));
    for (int i = 0; i < program_function_count(program); i++) {
        const Function *function = program_function(program, i);
        Printer *printer = pgir_printer(arena, function);
        text_puts(&text, function_name(function));
        FOR_EACH_OP (op, function_body(function)) pgir_print_op(&text, printer, op);
    }
    uint64_t hash = XXH3_64bits(text.data, text.length);
    arena_destroy(arena);
    return hash;
}
