/* Prints the importers' signatures in one format, a line each, for op_table.py. */
#include <stdio.h>
#include <string.h>

#include "ir/formats/onnx/ops/tables.h"
#include "ir/formats/paddle/import.h"

static int print_onnx(void) {
    for (int i = 0; onnx_importer_table(i); i++)
        for (const OnnxImporter *row = onnx_importer_table(i); row->import; row++)
            if (puts(row->signature) < 0) return 1;
    return 0;
}

static int print_paddle(bool is_pir) {
    for (int i = 0; importer_table(i); i++) {
        for (const Importer *row = importer_table(i); row->import; row++) {
            const char *signature = is_pir ? row->pir : row->legacy;
            if (signature && puts(signature) < 0) return 1;
        }
    }
    for (const FlowImporter *row = flow_importers; row->import; row++) {
        const char *type = is_pir ? row->pir : row->legacy;
        if (type && puts(type) < 0) return 1;
    }
    return 0;
}

int main(int count, char **arguments) {
    const char *format = count > 1 ? arguments[1] : "legacy";
    return strcmp(format, "onnx") == 0 ? print_onnx() : print_paddle(strcmp(format, "pir") == 0);
}
