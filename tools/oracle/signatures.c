/* Prints the importers' signatures in one format, a line each, for op_table.py. */
#include <stdio.h>
#include <string.h>

#include "ir/formats/paddle/import.h"

int main(int count, char **arguments) {
    bool is_pir = count > 1 && strcmp(arguments[1], "pir") == 0;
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
