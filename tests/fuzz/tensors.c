/* The readers of data: .npy, .npz, Paddle's weights, safetensors in the compiler and in the
 * runtime, and a library's symbols. Each turns away the others' files at their first bytes. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "codegen/link/library.h"
#include "ir/formats/load.h"
#include "ir/formats/tensors/convert.h"
#include "ir/formats/tensors/npy.h"
#include "ir/formats/tensors/npz.h"
#include "ir/formats/tensors/safetensors.h"
#include "runtime/tensor_file.h"
#include "tests/fuzz/pipeline.h"

#ifndef DIGITS
#define DIGITS "docs/examples/digits"
#endif

/* This reads every element. */
static void use(Arena *arena, Tensor tensor, size_t variant) {
    DType dtype = (DType)(variant % DTYPE_COUNT);
    if (tensor_convert(arena, &tensor, dtype, "", NULL, NEW(arena, Diag)) && tensor.dtype != dtype)
        __builtin_trap();
}

static void read_arrays(Arena *arena, Bytes file, Diag *diag) {
    Tensor tensor;
    Npz npz;
    if (npy_parse(arena, file, &tensor, diag)) use(arena, tensor, file.size);
    if (!looks_like_npz(file) || !npz_open(arena, file, &npz, diag)) return;
    for (int i = 0; i < npz.names.count; i++)
        if (npz_read(&npz, i, &tensor, diag)) use(arena, tensor, file.size);
}

static void read_as_the_runtime(Arena *arena, const char *path, const Safetensors *tensors) {
    TensorFile file;
    pgc_error error;
    bool is_open = pgc_file_open(&file, path, "the weights", &error) == PGC_OK;
    for (int i = 0; is_open && i < tensors->count; i++) {
        Tensor tensor = tensors->items[i].tensor;
        pgc_tensor_info info = {tensors->items[i].name, (pgc_dtype)tensor.dtype, tensor.shape.count,
                                .type = ""};
        for (int axis = 0; axis < info.rank; axis++) info.shape[axis] = tensor.shape.at[axis];
        if (pgc_file_claim(&file, &info) == PGC_OK && tensor_allocate(arena, &tensor))
            pgc_file_read(&file, &info, tensor.data);
    }
    if (is_open && pgc_file_check_version(&file) == PGC_OK) pgc_file_check_all_claimed(&file);
    pgc_file_close(&file);
}

static void read_weights(Arena *arena, const char *path, Bytes file, Diag *diag) {
    Safetensors tensors = {0};
    if (!safetensors_read(arena, path, &tensors, diag)) tensors.count = 0;
    for (int i = 0; i < tensors.count; i++) use(arena, tensors.items[i].tensor, file.size);
    read_as_the_runtime(arena, path, &tensors);

    if (!tensors.count && (!file.size || file.data[0])) return;
    Program *program =
        load_program(arena, DIGITS, &(LoadOptions){.params = path}, NEW(arena, Diag));
    if (program) carry_through(program, "default", file.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena *arena = arena_create();
    Diag *diag = NEW(arena, Diag);
    Bytes file = {data, size};
    read_arrays(arena, file, diag);
    if (size && data[0] == '\177') library_find_data(file, "pgc_constants");

    int descriptor = memfd_create("weights", 0);
    const char *path = arena_printf(arena, "/proc/self/fd/%d", descriptor);
    if (!file_write(path, &file, 1, diag)) __builtin_trap();
    read_weights(arena, path, file, diag);
    arena_destroy(arena);
    close(descriptor);
    return 0;
}
