/* The safetensors file that holds the large params of a .pgir.
 *
 * The text does not name the file, so that it is the same bytes wherever it is saved. It holds the
 * file's fingerprint instead, so that it is never paired with another program's weights. */
#ifndef PGC_IR_FORMATS_TEXT_WEIGHTS_H
#define PGC_IR_FORMATS_TEXT_WEIGHTS_H

#include "ir/formats/load.h"
#include "ir/formats/tensors/safetensors.h"

bool param_is_inline(const Param *param);
/* State that is all zeros, as moments are at first. It is written in the text as one number. */
bool param_is_blank(const Param *param);
const char *weights_path(Arena *arena, const char *text_path);

/* The params that belong in the file; `by_name` is left out. */
Safetensors large_params(Arena *arena, const Program *program);
/* Depends on the names, types and data, and not on their order. */
uint64_t weights_fingerprint(const Safetensors *weights);

/* Several texts may share one file instead, which they name. A tensor lies there under this key,
 * a hash of its type and data, so that params of one name and different data stay apart. */
const char *shared_weights_key(Arena *arena, const Tensor *tensor);
/* Stages the file with the program's large params added, unless it has them all. */
MUST_USE bool shared_weights_stage(Staging *staging, const char *path, const Program *program,
                                   Diag *diag);

#endif
