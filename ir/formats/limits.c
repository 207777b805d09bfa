#include "ir/formats/limits.h"

bool check_limit(size_t found, size_t most, const char *what, Diag *diag) {
    return found <= most ||
           diag_error(diag, "too large: expected at most %zu %s, found %zu", most, what, found);
}
