#include "ir/formats/identify.h"

#include <string.h>

#include "ir/formats/tensors/safetensors.h"

#define LFS_POINTER "version https://git-lfs"
#define MAGIC(bytes) bytes, sizeof(bytes) - 1

static const struct {
    const char *magic;
    size_t length;
    const char *description;
    size_t offset;
} kinds[] = {
    {MAGIC(LFS_POINTER), "a Git LFS pointer; fetch the file with `git lfs pull`"},
    {MAGIC("\0\0\0\0"), "Paddle weights (.pdiparams); name the program that they belong to"},
    {MAGIC("\x80"), "a Python pickle, such as a .pdparams checkpoint; export the model with "
                    "paddle.jit.save"},
    {MAGIC("\x93NUMPY"), "a NumPy array"},
    {MAGIC("\177ELF"), "a compiled library or executable"},
    {MAGIC("PK\3\4"), "a zip archive; unpack it"},
    {MAGIC("\x1f\x8b"), "a gzip archive; unpack it"},
    {MAGIC("ustar"), "a tar archive; unpack it", 257},
    {MAGIC("\xff\xfe"), "UTF-16 text; save it as UTF-8"},
    {MAGIC("\xfe\xff"), "UTF-16 text; save it as UTF-8"},
    {MAGIC("<"), "HTML or XML, perhaps from a download that failed"},
};

bool is_lfs_pointer(Bytes file) {
    return file.size >= strlen(LFS_POINTER) && !memcmp(file.data, LFS_POINTER, strlen(LFS_POINTER));
}

const char *identify_file(Bytes file) {
    if (file.size == 0) return "an empty file";
    if (looks_like_safetensors(file)) return "safetensors weights; give them with --params";
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (file.size >= kinds[i].offset + kinds[i].length &&
            memcmp(file.data + kinds[i].offset, kinds[i].magic, kinds[i].length) == 0)
            return kinds[i].description;
    return NULL;
}
